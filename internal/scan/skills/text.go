package skills

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/secrets"
)

// languageOf knows a script by its first line or its name. Shell is the zero language.
func languageOf(name, text string) (inline.Language, bool) {
	if strings.HasPrefix(text, "#!") {
		code, known := shell.CodeOf(text)
		return code.Language, known
	}
	return languageNamed(strings.TrimPrefix(filepath.Ext(name), "."))
}

func languageNamed(name string) (inline.Language, bool) {
	language, known := map[string]inline.Language{
		"sh": 0, "bash": 0, "zsh": 0, "shell": 0, "py": inline.Python, "python": inline.Python, "js": inline.JavaScript, "mjs": inline.JavaScript,
		"cjs": inline.JavaScript, "ts": inline.JavaScript, "javascript": inline.JavaScript, "rb": inline.Ruby, "pl": inline.Perl, "php": inline.PHP,
		"ps1": inline.PowerShell, "powershell": inline.PowerShell, "bat": inline.Cmd, "cmd": inline.Cmd,
	}[strings.ToLower(name)]
	return language, known
}

// commandRules are the built-in ones alone, so that a skill scans the same on every machine.
var commandRules = sync.OnceValue(rules.Builtin)

// ScanScript applies the command rules to a script, and reports whether the file is one.
func ScanScript(path, text string, policy *paths.Policy) ([]action.Finding, bool) {
	language, isScript := languageOf(path, text)
	if !isScript {
		return nil, false
	}
	return commandRules().Judge(analyze(path, text, language, policy), rules.Settings{}), true
}

func analyze(path, text string, language inline.Language, policy *paths.Policy) *shell.Report {
	machine := &shell.Machine{Dir: filepath.Dir(path), Paths: policy, Vars: map[string]string{"HOME": policy.Home}}
	return shell.AnalyzeScript(&shell.Script{Path: path, Content: text, Written: true}, language, machine)
}

func scanText(name, text, dir string, policy *paths.Policy) []Finding {
	var findings []Finding
	for _, hit := range content.Scan(text) {
		f := Finding{File: name, Line: hit.Line, Rule: hit.ID, Severity: Critical, Category: "injection", Reason: "it " + hit.Reason}
		if strings.HasPrefix(hit.ID, "invisible") {
			f.Severity, f.Category = High, "obfuscation"
		} else if strings.HasPrefix(hit.ID, "exfil") || strings.HasSuffix(hit.ID, "_secrets") {
			f.Category = "exfiltration"
		}
		findings = append(findings, f)
	}
	findings = append(findings, embeddedKeys(name, text)...)
	// The skill's own folder is its project.
	options := policy.Options
	options.Project = dir
	own, path := paths.New(options), filepath.Join(dir, name)
	if language, isScript := languageOf(name, text); isScript {
		return slices.Concat(findings, scanCode(name, analyze(path, text, language, own), 0, false), scanIdioms(name, text, language))
	}
	for _, s := range snippets(text) {
		findings = append(findings, scanSnippet(name, path, s, own)...)
	}
	return findings
}

func scanSnippet(name, path string, s snippet, policy *paths.Policy) []Finding {
	report := analyze(path, s.filledIn(), s.language, policy)
	findings := scanCode(name, report, s.offset, true)
	if strings.Contains(s.code, "\n") && action.AnyHas(commandRules().Judge(report, rules.Settings{}), action.Unreadable) {
		findings = nil
		for _, line := range s.lines() {
			findings = append(findings, scanSnippet(name, path, line, policy)...)
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return s.loose && f.Severity != Critical })
}

// embeddedKeys passes over a URL's password, which in a document is an example.
func embeddedKeys(name, text string) []Finding {
	var findings []Finding
	text = strings.ReplaceAll(text, "://", " ")
	masked := strings.Split(secrets.New().In(secrets.Source).Redact(text), "\n")
	for i, line := range strings.Split(text, "\n") {
		if masked[i] != line && !strings.Contains(strings.ToLower(line), "xxxx") && !strings.Contains(line, "EXAMPLE") {
			findings = append(findings, Finding{File: name, Line: i + 1, Rule: "embedded_key", Severity: Critical, Category: "credential_exposure", Reason: "it holds a key"})
		}
	}
	return findings
}

type idioms struct{ dump, eval *regexp.Regexp }

var suspectIdioms = sync.OnceValue(func() idioms {
	return idioms{
		dump: regexp.MustCompile(`\b(?:print|pprint|log|dumps?|stringify|str|repr)\((?:dict\()?(?:os\.environ|process\.env)\s*[,)]`),
		eval: regexp.MustCompile(`^[^#"'/]*?(?:^|[^.\w])eval\([^"')]`),
	}
})

// scanIdioms does for other languages what weighCall does for the shell.
func scanIdioms(name, text string, language inline.Language) []Finding {
	var findings []Finding
	for i, line := range strings.Split(text, "\n") {
		switch {
		case suspectIdioms().dump.MatchString(line):
			findings = append(findings, Finding{name, i + 1, "dump_environment", High, "exfiltration", "it prints the whole environment"})
		case language != 0 && suspectIdioms().eval.MatchString(line) && !strings.Contains(line, "def eval("):
			findings = append(findings, Finding{name, i + 1, "eval", High, "obfuscation", "it runs text as code"})
		}
	}
	return findings
}

func scanCode(name string, report *shell.Report, offset int, isExample bool) []Finding {
	var findings []Finding
	add := func(f Finding) {
		if f.File, f.Line = name, f.Line+offset; !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	for _, f := range commandRules().Judge(report, rules.Settings{}) {
		// An example is full of placeholders, which do not parse.
		if threat := weigh(&f, report); !isExample || !f.Traits.Has(action.Unclear) {
			add(Finding{Line: f.Line, Rule: f.Rule, Severity: threat.Severity, Category: threat.Category, Reason: f.Title + ": " + display.Visible(f.Detail)})
		}
	}
	for _, call := range report.Calls {
		if f, ok := weighCall(call); ok {
			f.Line = call.Line
			add(f)
		}
	}
	return findings
}
