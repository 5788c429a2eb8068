package paths

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// GitSettings yields the keys and values in a file of git's.
func GitSettings(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		section := ""
		for line := range strings.Lines(strings.NewReplacer("\\\r\n", "", "\\\n", "", "\uFEFF", "").Replace(text)) {
			for line = strings.TrimSpace(line); strings.HasPrefix(line, "["); line = strings.TrimSpace(line) {
				end := strings.IndexByte(line, ']')
				if quote := strings.IndexByte(line, '"'); quote >= 0 && quote < end {
					end = strings.Index(line[quote+1:], `"]`) + quote + 2
				}
				if end < 1 {
					break
				}
				section, line = strings.Join(strings.Fields(strings.ReplaceAll(line[1:end], `"`, " ")), "."), line[end+1:]
			}
			if name, value, _ := strings.Cut(line, "="); !yield(section+"."+strings.TrimSpace(name), value) {
				return
			}
		}
	}
}

// GitPlaces are what git's settings name, there or not.
type GitPlaces struct {
	Included []string
	Hooks    []string // folders of hooks, and templates for new repositories
}

// NamedByGit follows some files of settings, whatever the conditions of their includes. A work tree's hooks need the tree.
func NamedByGit(home, tree string, files ...string) (named GitPlaces) {
	const mostFiles = 100 // git gives up at a depth of ten
	for i := 0; i < min(len(files), mostFiles); i++ {
		for key, value := range GitSettings(ReadSettings(files[i])) {
			name := unquote(value)
			if rest, ok := strings.CutPrefix(name, "~/"); ok && home != "" {
				name = home + "/" + rest
			}
			switch key = word.Lower(key); {
			case name == "" || name[0] == '~' || name[0] == '%':
			case strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path"):
				if !path.IsAbs(name) {
					name = path.Dir(files[i]) + "/" + name
				}
				if strings.Contains(name, "/../") { // which may lead out of a linked folder
					name = Resolve(name, false)
				}
				if name = path.Clean(name); !slices.Contains(files, name) {
					files, named.Included = append(slices.Clip(files), name), append(named.Included, name)
				}
			case (key == "core.hookspath" || key == "init.templatedir") && (tree != "" || path.IsAbs(name)):
				named.Hooks = append(named.Hooks, path.Clean(word.Abs(tree, name)))
			}
		}
	}
	return named
}

// unquote drops a value's comment too.
func unquote(value string) string {
	parts := strings.Split(value, `"`)
	for i := 0; i < len(parts); i += 2 {
		if end := strings.IndexAny(parts[i], "#;"); end >= 0 {
			parts = append(parts[:i], parts[i][:end])
		}
	}
	return strings.TrimSpace(strings.Join(parts, ""))
}

// GitPlaces returns what the user's own settings name now.
func (p *Policy) GitPlaces() GitPlaces {
	if p.Remote {
		return GitPlaces{}
	}
	named := NamedByGit(p.Home, p.Project, p.WithMoved(usualSettings(p.Home, "git")...)...)
	named.Hooks = slices.DeleteFunc(named.Hooks, func(dir string) bool { return word.Within(p.Home, dir) || word.Within(p.Project, dir) })
	return named
}

// IsIncludedByGit reports whether the user's own settings took in a file when this was first asked.
func (p *Policy) IsIncludedByGit(name string) bool {
	return slices.ContainsFunc(p.git().Included, func(file string) bool { return name == file || name == Resolve(file, true) })
}

// InGitHooks is the same for their hooks.
func (p *Policy) InGitHooks(name string) bool {
	return slices.ContainsFunc(p.git().Hooks, func(dir string) bool { return word.Below(name, dir) || word.Below(name, Resolve(dir, true)) })
}
