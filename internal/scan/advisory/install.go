package advisory

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules"
)

// installerOf returns the ecosystem that a program installs from, and the lock files that it reads by itself.
func installerOf(name string) (ecosystem, locks string) {
	switch name {
	case "pip", "pipx", "uvx", "conda", "mamba", "micromamba":
		return PyPI, ""
	case "uv":
		return PyPI, "uv.lock pyproject.toml"
	case "poetry", "pdm":
		return PyPI, name + ".lock pyproject.toml"
	case "pipenv":
		return PyPI, "Pipfile.lock"
	case "npx", "pnpx", "bunx":
		return NPM, ""
	case "npm", "pnpm", "yarn", "bun":
		return NPM, "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock"
	}
	return "", ""
}

// Findings returns one of the rule for each compromised version that a command would
// install. It reads the home's advisories only if something is installed.
func Findings(report *shell.Report, home string, rule *rules.Rule) []action.Finding {
	var catalogue Catalogue
	var findings []action.Finding
	for _, call := range report.Calls {
		ecosystem, locks := installerOf(call.Name)
		if ecosystem == "" || !installs(call) {
			continue
		}
		if catalogue == nil {
			catalogue, _ = Load(home) // herma doctor names a file that cannot be read
		}
		for _, p := range catalogue.requested(call, ecosystem, locks) {
			a := catalogue.Match(p)
			if a == nil {
				continue
			}
			target := strings.TrimSpace(a.Package + " " + p.Version)
			f := rule.Finding(strings.TrimSpace(call.Name + " installs " + target + ": " + a.Summary + " (" + a.ID + ") " + a.URL))
			f.Span, f.Targets = call.Span, []string{target}
			if !slices.ContainsFunc(findings, func(other action.Finding) bool { return other.Detail == f.Detail }) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

func installs(call *shell.Call) bool {
	has := func(words string) bool {
		return slices.ContainsFunc(call.Args(), func(arg word.Word) bool { return getopt.Listed(words, arg.Text) })
	}
	runs := has("run") && (call.Name == "uv" || call.Name == "pipx")
	return (strings.HasSuffix(call.Name, "x") && call.Name != "pipx" || call.Name == "yarn" && len(call.Argv) == 1 || runs ||
		has("install i add sync ci create inject exec dlx x update upgrade up wheel")) && !has("uninstall remove")
}

func (c Catalogue) requested(call *shell.Call, ecosystem, locks string) []Package {
	args := getopt.Spec{Values: "-r -c -p --requirement --requirements --constraint --with --with-requirements --from --spec --package"}.Parse(call.Args())
	var packages []Package
	files := args.Values("-r -c --requirement --requirements --constraint --with-requirements")
	for _, spec := range append(args.Values("-p --with --from --spec --package"), args.Operands...) {
		switch text := word.Unglob(spec.Text); {
		case ecosystem == NPM:
			packages = append(packages, npmSpec(text))
		case strings.HasSuffix(text, ".txt"):
			files = append(files, spec)
		default:
			packages = append(packages, pythonSpec(text))
		}
	}
	for name := range strings.FieldsSeq(locks) {
		if args.Operand(0) != "pip" && args.Operand(0) != "tool" {
			files = append(files, word.Word{Text: name})
		}
	}
	for _, file := range files {
		if path := word.Abs(call.Dir, file.Text); call.Place == programs.Here && !call.Paths.Remote && word.IsLiteral(path) {
			packages = append(packages, c.locked(path, ecosystem)...)
		}
	}
	return packages
}
