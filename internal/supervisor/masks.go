package supervisor

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/textfile"
)

// masker keeps out of files the keys that the program's environment has lost.
type masker struct {
	*run
	bound map[string]string      // placeholders, by their values
	files map[string]*maskedFile // by their paths, with links resolved
}

// maskedFile gathers all that is to be left out of one file, by whatever names it is met.
type maskedFile struct {
	text     string
	values   []secrets.Value
	isNear   bool // it is no stray
	isFrozen bool // it is shown as it is now, even without a secret
}

func (r *run) maskFiles(program string, agentsKeys []string) {
	m := masker{r, map[string]string{}, map[string]*maskedFile{}}
	for _, variable := range agentsKeys {
		m.bind(variable, cmp.Or(r.getenv(variable), r.config.Env.Get(variable)))
	}
	for _, home := range r.gate.Paths.AllHermesHomes() { // a provider's key, or an MCP server's
		for _, name := range matches(home + "/config.yaml*") {
			m.maskLogins(name)
		}
	}
	m.maskProject()
	m.maskStartup()
	m.maskStrays()
	for _, name := range slices.Sorted(maps.Keys(m.files)) {
		file := m.files[name]
		if shown := m.apply(file); (shown != file.text || file.isFrozen) && !m.isAgents(name, program) {
			r.tree.Masks = append(r.tree.Masks, sandbox.Mask{Path: name, Text: shown, IsStray: !file.isNear})
		}
	}
}

// isAgents reports a file that may hold the agent's own login: its program, its state, its settings, or a helper that those name.
func (m *masker) isAgents(name, program string) bool {
	own := append([]string{program}, m.agent.State...)
	for _, private := range m.agent.Private {
		if dir := path.Dir(path.Clean(private)); !word.Within(m.config.Home.User, dir) {
			own = append(own, dir)
		}
	}
	isInProject := word.Within(name, paths.Resolve(m.project, true)) // some keep work trees among their state
	holds := func(dir string) bool { return word.Within(name, paths.Resolve(dir, true)) && !isInProject }
	names := func(settings string) bool { return strings.Contains(readText(settings), "/"+path.Base(name)) }
	info, err := os.Stat(name)
	isHelper := err == nil && info.Mode()&0o100 != 0 && m.gate.Paths.ClassifyResolved(name) == paths.Ordinary
	return slices.ContainsFunc(own, holds) || isHelper && slices.ContainsFunc(m.agent.Protect, names)
}

// maskLogins is for settings outside the project. Their masks come first, and so outrank any for a link to them.
func (m *masker) maskLogins(name string) {
	text := readText(name)
	if shown := secrets.WithoutLogins(text); shown != text {
		m.tree.Masks = append(m.tree.Masks, sandbox.Mask{Path: name, Text: shown, IsStray: true})
	}
}

func (m *masker) bind(variable, value string) {
	if secrets.WorthMasking(variable, value) {
		m.bound[value] = lookUp(m.outlet.Environ, variable)
	}
}

// open returns a file's entry, whose text is empty if it is missing or binary.
func (m *masker) open(name string) *maskedFile {
	name = paths.Resolve(name, true)
	if m.files[name] == nil {
		m.files[name] = &maskedFile{text: readText(name)}
	}
	return m.files[name]
}

func readText(name string) string {
	text, err := textfile.Decode([]byte(paths.ReadSettings(name)))
	if err != nil {
		return ""
	}
	return text
}

// empty leaves some values out of a file, bar those of the variables that are passed on.
func (m *masker) empty(file *maskedFile, values []secrets.Value) {
	isPassed := map[string]bool{}
	for _, value := range values {
		isPassed[value.Text] = isPassed[value.Text] || slices.Contains(m.config.Terminal.EnvPassthrough, value.Name)
	}
	file.values = append(file.values, slices.DeleteFunc(values, func(value secrets.Value) bool { return isPassed[value.Text] })...)
}

// couldBeWord reports a secret that is not to be replaced wherever it stands, as a password that is also a folder's name.
func couldBeWord(value string) bool {
	return len(value) < 12 || len(value) < 20 && !strings.ContainsAny(value, "0123456789")
}

// apply takes secrets that overlap for one, since the program can choose a bound value for the next run.
func (m *masker) apply(file *maskedFile) string {
	const mostValues = 2000 // each costs a search
	values := file.values
	for value := range m.bound {
		if !couldBeWord(value) {
			values = append(values, secrets.Value{Text: value})
		}
	}
	slices.SortFunc(values, func(a, b secrets.Value) int { return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Lead, b.Lead)) })
	if values = slices.Compact(values); len(values) > mostValues {
		return ""
	}
	var spans [][2]int
	for _, value := range values {
		for at := 0; value.Text != ""; {
			found := strings.Index(file.text[at:], value.Lead+value.Text)
			if found < 0 {
				break
			}
			start := at + found + len(value.Lead)
			spans, at = append(spans, [2]int{start, start + len(value.Text)}), at+found+1
		}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return cmp.Or(a[0]-b[0], b[1]-a[1]) })
	var shown strings.Builder
	done := 0
	for _, span := range spans {
		if span[0] >= done {
			shown.WriteString(file.text[done:span[0]] + m.bound[file.text[span[0]:span[1]]])
		}
		done = max(done, span[1])
	}
	return shown.String() + file.text[done:]
}
