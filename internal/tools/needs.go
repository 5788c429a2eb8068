package tools

import (
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// Git's subcommands, by what they need.
const (
	gitConfigures = "config remote branch push pull fetch checkout switch worktree submodule init clone sparse-checkout lfs maintenance gc"
	gitReplaces   = "checkout switch pull merge rebase reset restore stash cherry-pick revert am apply clean rm mv bisect clone sparse-checkout submodule worktree"
	gitSigns      = "commit tag merge rebase cherry-pick revert am pull"
)

// needsOf tells the sandbox what a command has been seen to do, and judged for.
func needsOf(c *guard.Case) need.Set {
	needs, places := need.Set{Lasting: c.Call.Lingers}, c.Gate.Paths
	strangers := strangersIn(c.Call.Reports, places)
	hasStrangers := len(strangers) > 0 || slices.ContainsFunc(c.Call.Reports, hasExcused)
	needs.HasStrangers = len(strangers) > 0
	for _, report := range c.Call.Reports {
		for _, call := range report.Calls {
			if runsHere(call) {
				needs.Keys = append(needs.Keys, settingsOf(call, places)...)
			}
			if runsHere(call) && isInstalled(call, places) {
				addProgram(&needs, call, places, hasStrangers)
			}
		}
		for i := range report.Effects {
			if e := &report.Effects[i]; e.Host == "" && !e.Dormant && !e.Excused && e.Kind.Changes() {
				addChange(&needs, e, places, hasStrangers)
			}
		}
	}
	withholdKeys(&needs, strangers)
	needs.Keys = append(needs.Keys, c.Gate.SharedKeys()...)
	for _, f := range c.Consented() {
		if f.Traits.Has(action.OpensProtected) && f.Harm == action.Reads {
			for _, pattern := range f.Patterns {
				if name := word.FixedPart(pattern); path.IsAbs(name) {
					needs.Keys = append(needs.Keys, name)
				}
			}
		}
	}
	return needs
}

// hasExcused reports whether a step passes only because its script is trusted. An agent can commit a script, so that opens nothing.
func hasExcused(report *shell.Report) bool {
	return slices.ContainsFunc(report.Calls, func(c *shell.Call) bool { return c.Excused }) ||
		slices.ContainsFunc(report.Effects, func(e shell.Effect) bool { return e.Excused })
}

func addChange(needs *need.Set, e *shell.Effect, places *paths.Policy, hasStrangers bool) {
	for _, name := range [...]string{e.Path, e.Real} {
		isOneFile := word.IsLiteral(name) && !e.Tree && (e.Kind == programs.Overwrite || e.Kind == programs.Append || e.Kind == programs.Edit)
		switch fixed := word.FixedPart(name); {
		case !path.IsAbs(fixed) || places.HoldsHome(fixed):
		case !hasStrangers || isOneFile:
			needs.Changes = append(needs.Changes, fixed)
		case e.Call != nil:
			needs.Loans = append(needs.Loans, need.Loan{Pattern: name, Program: e.Call.Name})
		}
	}
}

// isInstalled keeps ./aws from passing for aws.
func isInstalled(call *shell.Call, places *paths.Policy) bool {
	name := call.Argv[0].Text
	return !strings.Contains(name, "/") || path.IsAbs(name) && !places.InProject(path.Clean(name)) && !places.InTemp(path.Clean(name))
}

func addProgram(needs *need.Set, call *shell.Call, places *paths.Policy, hasStrangers bool) {
	verb, dir := subcommand(call)
	needs.Keys = append(needs.Keys, sandbox.KeysOf(places.Home, call.Name, verb)...)
	has := func(words string) bool {
		return slices.ContainsFunc(call.Args(), func(arg word.Word) bool { return getopt.Listed(words, arg.Text) })
	}
	switch {
	case call.Name == "gh" && has("checkout clone sync merge"):
		verb = "checkout"
	case call.Name == "gh":
		verb = "remote"
	case getopt.Listed("pre-commit lefthook husky", call.Name) && has("install uninstall init"):
		needs.GitSettings, needs.GitHooks = true, true
		return
	case call.Name != "git" || verb == "", verb == "config" && has("--get --get-all --get-regexp --get-urlmatch --list -l"):
		return
	}
	setsAny := !hasStrangers || namesProgram(call) && !call.Excused
	if getopt.Listed(gitConfigures, verb) {
		needs.PlainGitSettings, needs.GitSettings = true, needs.GitSettings || setsAny
	}
	if verb == "init" && !hasStrangers || verb == "lfs" && has("install uninstall update") {
		needs.GitSettings, needs.GitHooks = true, true
	}
	if verb == "lfs" && has("install uninstall update") {
		for _, hooks := range places.GitPlaces().Hooks {
			needs.Loans = append(needs.Loans, need.Loan{Pattern: word.Literal(hooks).Text, Program: "git-lfs"})
		}
	}
	if tree := paths.FindProject(places.Resolve(dir, true), places.Home); tree != "" && getopt.Listed(gitReplaces, verb) {
		needs.Loans = append(needs.Loans, need.Loan{Pattern: tree, Program: "git"})
	}
	var saved []string // of the user's own settings
	if verb == "config" && has("--global") || getopt.Listed("lfs maintenance", verb) && has("install uninstall start register unregister") {
		saved = places.WithMoved(places.Home+"/.gitconfig", places.Home+"/.config/git/config")
	} else if file := fileOption(call); verb == "config" && file != "" {
		saved = slices.DeleteFunc(places.MixedSettings("git"), func(name string) bool { return name != path.Clean(word.Abs(dir, file)) })
	}
	for _, name := range saved {
		needs.Loans = append(needs.Loans, need.Loan{Pattern: word.Literal(name).Text, Program: "git", OnlyPlain: !setsAny && verb == "config"})
	}
	if getopt.Listed(gitSigns, verb) && maySign(call, places) {
		needs.Keys = append(needs.Keys, places.Home+"/.ssh", places.Home+"/.gnupg")
	}
}

// fileOption returns the file that git config is to use, if that is known.
func fileOption(call *shell.Call) (file string) {
	for i, arg := range call.Args() {
		if name, ok := strings.CutPrefix(arg.Text, "--file="); ok {
			file = name
		} else if i > 0 && getopt.Listed("--file -f", call.Args()[i-1].Text) {
			file = arg.Text
		}
	}
	if !word.IsLiteral(file) {
		return ""
	}
	return file
}

// namesProgram reports whether git is given a setting that runs one, for which it has been judged.
func namesProgram(call *shell.Call) bool {
	args := call.Args()
	for i, arg := range args {
		key, value, hasValue := strings.Cut(arg.Text, "=")
		if !hasValue && i+1 < len(args) {
			value = args[i+1].Text
		}
		if !word.HasHole(key) && gitrepo.RunsProgram(key, value) {
			return true
		}
	}
	return false
}

// subcommand returns a call's first operand, and the folder that it works in.
func subcommand(call *shell.Call) (verb, dir string) {
	dir = call.Dir
	for args := call.Args(); len(args) > 0; args = args[1:] {
		switch arg := args[0].Text; {
		case getopt.Listed("-C -c --git-dir --work-tree --namespace --context", arg) && len(args) > 1:
			if args = args[1:]; arg == "-C" {
				dir = path.Clean(word.Abs(dir, args[0].Text))
			}
		case !strings.HasPrefix(arg, "-"):
			return arg, dir
		}
	}
	return "", dir
}

// maySign spares the keys where git has no use for them, since a commit runs the project's hooks.
func maySign(call *shell.Call, places *paths.Policy) bool {
	for _, arg := range call.Args() {
		isShort := strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "--")
		if isShort && strings.ContainsAny(arg.Text, "Ssu") || arg.Text == "--sign" || strings.Contains(strings.ReplaceAll(word.Lower(arg.Text), "-", ""), "gpgsign") {
			return true
		}
	}
	files := places.MixedSettings("git")
	if places.Project != "" {
		files = append(files, slices.DeleteFunc(repos.Controls(places.Project), func(name string) bool { return path.Base(name) != "config" })...)
	}
	return slices.ContainsFunc(files, func(name string) bool {
		text := word.Lower(paths.ReadSettings(name))
		return strings.Contains(text, "gpgsign") || strings.Contains(text, "[include")
	})
}
