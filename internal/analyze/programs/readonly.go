package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// OnlyReads reports whether a program is known to change no file besides those that [Describe]
// names. The list is short on purpose: leaving a program out costs only a checkpoint.
func OnlyReads(name string, args []word.Word) bool {
	switch name {
	case ":", "[", "test", "true", "false", "cd", "pushd", "popd", "pwd", "echo", "printf", "exit", "set", "sleep", "type", "which", "whereis",
		"cat", "head", "tail", "nl", "cut", "tac", "rev", "tr", "wc", "od", "hexdump", "strings", "fold", "paste", "join", "comm", "column", "expand",
		"grep", "egrep", "fgrep", "diff", "cmp", "jq", "ls", "stat", "du", "df", "dirname", "basename", "realpath", "readlink", "seq", "expr",
		"md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "cksum", "date", "id", "whoami", "uname", "hostname", "nproc", "ps", "pgrep", "printenv":
		return true
	}
	// What follows depends on its options, so all of them have to be known.
	if slices.ContainsFunc(args, func(arg word.Word) bool { return word.HasHole(arg.Text) || word.IndexMark(arg.Text) == 0 }) {
		return false
	}
	given := func(options string) bool {
		return slices.ContainsFunc(args, func(arg word.Word) bool {
			option, _, _ := strings.Cut(arg.Text, "=")
			return len(option) > 2 && strings.HasPrefix(option, "--") && strings.Contains(options, option) || getopt.Listed(options, option)
		})
	}
	switch parsed := (getopt.Spec{}).Parse(args); name {
	case "env", "xargs", "timeout", "nice", "command": // what they start is a call of its own
		return true
	case "find":
		return !given("-delete -fprint -fprint0 -fprintf -fls")
	case "rg":
		return !given("--pre --hostname-bin")
	case "sort", "tree":
		return !parsed.Has("-o -R --output --compress-program")
	case "uniq":
		return len(parsed.Operands) < 2
	case "file":
		return !parsed.Has("-C --compile")
	case "sed":
		return len(args) > 1 && args[0].Text == "-n" && strings.Trim(args[1].Text, "0123456789,;$p ") == "" && len(parsed.Options) == 1
	case "git":
		return !given("--output --open-files-in-pager -O") && gitOnlyReads(args)
	}
	return false
}

func gitOnlyReads(args []word.Word) bool {
	global := GitOptions(args)
	if global.Has("-c --config-env --exec-path") {
		return false
	}
	rest := getopt.Spec{}.Parse(global.From(1))
	switch subcommand := global.Operand(0); subcommand {
	case "branch", "tag", "remote":
		return !slices.ContainsFunc(global.From(1), func(arg word.Word) bool {
			return !getopt.Listed("-a -r -v -vv -l --all --list --show-current", arg.Text)
		})
	case "stash", "worktree":
		return getopt.Listed("list show", rest.Operand(0))
	case "grep":
		return !rest.Has("-O")
	default:
		return getopt.Listed("status log diff show blame rev-parse rev-list ls-files ls-tree describe shortlog cat-file for-each-ref show-ref "+
			"merge-base check-ignore version", subcommand)
	}
}
