package toolcall

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
)

// screenedFailure goes before the exit code of a command whose failure the screen has hidden.
const screenedFailure = "[herma] The command failed with exit code "

// Screen is a line for Claude Code's shell to run before each command. Claude Code lets no hook replace the
// output of a command that fails, so one that fails is reported as a success, with its exit code in its output,
// unless check reads that output and finds no secret.
func Screen(check []string) string {
	var line string
	for _, word := range check {
		line += programs.Quote(word) + " "
	}
	const command = `HERMA_SCREEN_DIR="$herma_dir" HERMA_SCREEN_COMMAND="${BASH_EXECUTION_STRING-${ZSH_EXECUTION_STRING-}}" `
	trap := `herma_status=$?; if [ $herma_status != 0 ] && ! ` + command + line + `2>/dev/null; ` +
		`then echo; echo "` + screenedFailure + `$herma_status"; exit 0; fi`
	return "herma_dir=$PWD; trap " + programs.Quote(trap) + " EXIT\n"
}

// Screened returns the call whose output the [Screen] has checked, from the environment that it gives the check.
func Screened(environ []string) *action.Call {
	r := &reader{environ: environ}
	r.dir = r.getenv("HERMA_SCREEN_DIR")
	command := r.getenv("HERMA_SCREEN_COMMAND")
	if _, own, wrapped := strings.Cut(command, "&& eval "); wrapped { // what Claude Code puts first hides the folder
		command = "eval " + own
	}
	r.shell(command)
	return &r.Call
}

// isScreened reports whether the session has the [Screen], and the command will end through it.
func (r *reader) isScreened(session string) bool {
	if r.err != nil || r.getenv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS") != "" && !isBrief(r.Actions[0].Text) { // a slow one is then killed
		return false
	}
	for word := range strings.FieldsFuncSeq(r.Actions[0].Text, func(c rune) bool { return strings.ContainsRune(" \t\n;&|(){}'\"", c) }) {
		if oneOf(word, "trap kill pkill killall") || word == "exec" && startsCommand(r.Actions[0].Text, word) {
			return false
		}
	}
	folder := cmp.Or(r.getenv("CLAUDE_CONFIG_DIR"), r.getenv("HOME")+"/.claude") + "/session-env/" + session + "/"
	scripts, _ := os.ReadDir(folder) // then it has none
	return slices.ContainsFunc(scripts, func(script os.DirEntry) bool {
		return strings.Contains(readSmall(folder+script.Name()), screenedFailure)
	})
}

// simpleCommands cuts a command wherever another could start, also inside quotes, and returns the words of each part.
func simpleCommands(command string) (all [][]string) {
	command = strings.NewReplacer(">&", ">", "&>", ">").Replace(command)
	for part := range strings.FieldsFuncSeq(command, func(c rune) bool { return strings.ContainsRune("\n;&|()`", c) }) {
		words := strings.Fields(part)
		for len(words) > 0 && oneOf(words[0], "! { } if then elif else fi do command builtin eval") {
			words = words[1:]
		}
		if len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

func startsCommand(command, name string) bool {
	return slices.ContainsFunc(simpleCommands(command), func(words []string) bool { return strings.TrimLeft(words[0], `'"`) == name })
}

// isBrief reports whether a command plainly ends as soon as it has printed, so that no client goes on without it.
func isBrief(command string) bool {
	const quick = "cat head tail sed awk cut sort uniq tr nl wc base64 xxd od jq grep egrep rg ls pwd cd echo printf printenv env set export test [ true false exit"
	for _, words := range simpleCommands(command) {
		hasFlag := func(letters, long string) bool {
			return slices.ContainsFunc(words[1:], func(word string) bool {
				return strings.HasPrefix(word, long) || len(word) > 1 && word[0] == '-' && word[1] != '-' && strings.ContainsAny(word, letters)
			})
		}
		switch name := words[0]; {
		case !oneOf(name, quick), name == "tail" && hasFlag("fF", "--f"):
			return false
		case name == "env" && slices.ContainsFunc(words[1:], func(word string) bool { return word != "-0" && !strings.Contains(word, ">") }):
			return false
		case (name == "rg" || hasFlag("rR", "--recursive")) && slices.ContainsFunc(words[1:], leavesProject):
			return false
		}
	}
	return true
}

// leavesProject reports whether a word may name a tree of any size.
func leavesProject(word string) bool {
	word = strings.TrimLeft(word, `'"`)
	return word != "" && strings.ContainsRune("/~$", rune(word[0])) || strings.HasPrefix(word, "..")
}
