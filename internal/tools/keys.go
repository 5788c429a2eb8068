package tools

import (
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/need"
)

const (
	// plainPrograms run no code but what the analysis follows. So do those that only read.
	plainPrograms = "export unset local declare readonly read return shift wait trap kill umask break continue getopts mapfile " +
		"mkdir rmdir rm cp mv ln touch chmod chown mktemp install tee sed awk gawk mawk sort uniq find base64 xxd yq envsubst tput less more " +
		"tar gzip gunzip zcat xz zstd zip unzip openssl ssh-agent ssh-keyscan"
	// packageTools run what a project or its dependencies supply.
	packageTools = "npm npx pnpm pnpx yarn bun bunx pip pip3 pipx uv uvx poetry hatch flit gem composer " +
		"vercel vc netlify ntl wrangler firebase railway supabase databricks qwen opencode cursor-agent copilot"
	// loaders are variables that choose what a program runs.
	loaders = "PATH LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT BASH_ENV PYTHONPATH NODE_OPTIONS GIT_EXEC_PATH"
)

// stranger is code in a command that herma cannot read.
type stranger struct {
	program string   // or "" if it has no name
	own     []string // the stores that it keeps
}

func strangersIn(reports []*shell.Report, places *paths.Policy) (all []stranger) {
	for _, report := range reports {
		followed := map[*shell.Call]bool{}
		for _, call := range report.Calls {
			followed[call.Via] = true
		}
		for _, call := range report.Calls {
			if runsHere(call) && !isPlain(call, places) && (!followed[call] || !onlyStartsOthers(call, places)) {
				all = append(all, stranger{call.Argv[0].Text, ownStores(call, places)})
			}
		}
		for i := range report.Effects {
			if e := &report.Effects[i]; e.Host == "" && !e.Dormant && (e.Kind == programs.UnknownCode || e.Kind == programs.InlineCode && (e.Call == nil || !isPlain(e.Call, places))) {
				all = append(all, stranger{own: ownStores(e.Call, places)})
			}
		}
		for _, gap := range report.Gaps {
			var own []string
			if gap.Script != nil && getopt.Listed("gradlew mvnw", path.Base(gap.Script.Path)) {
				own = places.MixedSettings(path.Base(gap.Script.Path))
			}
			all = append(all, stranger{own: own})
		}
	}
	return all
}

// withholdKeys takes back the stores that a program would open to a stranger beside it, since a command has one view.
func withholdKeys(needs *need.Set, strangers []stranger) {
	for _, s := range strangers {
		needs.Keys = slices.DeleteFunc(needs.Keys, func(store string) bool {
			if !slices.Contains(s.own, store) {
				needs.Withheld = append(needs.Withheld, need.Withheld{Store: store, Stranger: s.program})
			}
			return !slices.Contains(s.own, store)
		})
	}
}

func runsHere(call *shell.Call) bool { return call.Host == "" && !call.Dormant && len(call.Argv) > 0 }

func isPlain(call *shell.Call, places *paths.Policy) bool {
	if call.Name == shell.Assign || getopt.Listed("export env declare", call.Name) {
		for _, arg := range call.Argv {
			if name, _, _ := strings.Cut(arg.Text, "="); getopt.Listed(loaders, name) {
				return false
			}
		}
		return true
	}
	verb, _ := subcommand(call)
	return isInstalled(call, places) && !getopt.Listed(packageTools, call.Name) && (programs.OnlyReads(call.Name, call.Args()) ||
		getopt.Listed(plainPrograms, call.Name) || call.Name == "git" && programs.IsGitsOwn(verb) || len(sandbox.KeysOf(places.Home, call.Name, verb)) > 0)
}

// onlyStartsOthers reports whether the calls that were found under a call are all that it runs, as they are for make or a shell script.
func onlyStartsOthers(call *shell.Call, places *paths.Policy) bool {
	if verb, _ := subcommand(call); getopt.Listed(packageTools, call.Name) {
		return len(sandbox.KeysOf(places.Home, call.Name, verb)) == 0
	}
	if !isInstalled(call, places) {
		first, _, _ := strings.Cut(paths.ReadSettings(word.Abs(call.Dir, call.Argv[0].Text)), "\n")
		return !strings.HasPrefix(first, "#!") || strings.Contains(first+" ", "sh ")
	}
	code, _ := programs.Interpreter(call.Name)
	return code.Language == 0 && !getopt.Listed("export env declare", call.Name)
}

// ownStores are those of the package tool that a call is, or runs under. Its install steps could read them anyway.
func ownStores(call *shell.Call, places *paths.Policy) (stores []string) {
	for ; call != nil; call = call.Via {
		if stores = append(stores, settingsOf(call, places)...); getopt.Listed(packageTools, call.Name) {
			return append(stores, sandbox.KeysOf(places.Home, call.Name, "")...)
		}
	}
	return stores
}

// settingsOf counts a project's ./gradlew as Gradle, which runs the project's code anyway.
func settingsOf(call *shell.Call, places *paths.Policy) []string {
	if args := call.Args(); strings.HasPrefix(call.Name, "python") && len(args) > 1 && args[0].Text == "-m" && args[1].Text == "pip" {
		return places.MixedSettings("pip")
	}
	if call.Name == "" || !isInstalled(call, places) && !getopt.Listed("gradlew mvnw pip pip3", call.Name) {
		return nil
	}
	return places.MixedSettings(call.Name)
}
