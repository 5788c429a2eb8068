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
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/textfile"
)

// masks says what is shown in place of each secret.
type masks map[string]string

// maskFiles keeps out of files the keys that the program's environment has lost.
func (r *run) maskFiles(agentsKeys []string) {
	bound := masks{}
	for _, variable := range agentsKeys {
		if value := cmp.Or(r.getenv(variable), r.config.Env.Get(variable)); secrets.WorthMasking(variable, value) {
			bound[value] = lookUp(r.outlet.Environ, variable)
		}
	}
	r.maskDotenv(bound)
	r.maskStartup(bound)
	r.maskStrays(bound)
	for _, home := range r.gate.Paths.AllHermesHomes() { // a provider's key, or an MCP server's
		for _, name := range matches(home + "/config.yaml*") {
			r.mask(name, secrets.WithoutLogins, true)
		}
	}
}

// mask shows a file as edit leaves it, if that differs.
func (r *run) mask(name string, edit func(string) string, isStray bool) {
	text := readText(name)
	if text == "" {
		return
	}
	if shown := edit(text); shown != text && !sandbox.IsInHistory(r.gate.Paths, name) {
		r.tree.Masks = append(r.tree.Masks, sandbox.Mask{Path: name, Text: shown, IsStray: isStray})
	}
}

// readText returns "" for what is no text.
func readText(name string) string {
	text, err := textfile.Decode([]byte(paths.ReadSettings(name)))
	if err != nil {
		return ""
	}
	return text
}

// without returns the masks with some values left empty too, bar those of the variables that are passed on.
func (r *run) without(bound masks, values []secrets.Value) masks {
	all, passed := masks{}, []string{}
	for _, value := range values {
		if slices.Contains(r.config.Terminal.EnvPassthrough, value.Name) {
			passed = append(passed, value.Text)
		}
	}
	for _, value := range values {
		if !slices.Contains(passed, value.Text) {
			all[value.Lead+value.Text] = value.Lead + bound[value.Text]
		}
	}
	maps.Copy(all, bound)
	return all
}

func (m masks) apply(text string) string {
	var pairs []string
	for _, value := range slices.Backward(slices.Sorted(maps.Keys(m))) { // before any that it starts with
		if strings.Contains(text, value) {
			pairs = append(pairs, value, m[value])
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// maskDotenv shows the project's secret files with the placeholders of the variables that are bound. It adds their values there to the masks.
func (r *run) maskDotenv(bound masks) {
	variables := slices.Collect(maps.Keys(r.config.Security.Egress.Credentials))
	if len(variables)+len(bound) == 0 {
		return
	}
	main := r.project + "/.env"
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(matches(main+"*"), secrets.FilesBelow(r.project)))))
	awaitsKey := false
	for _, variable := range variables {
		placeholder := lookUp(r.outlet.Environ, variable)
		if value := r.config.Env.Get(variable); secrets.WorthMasking(variable, value) {
			bound[value] = placeholder
		}
		for _, name := range names {
			value, _ := config.DotenvValue(name, variable)                                                                       // a sibling may be a script; binding has reported a bad .env
			if value != "" && (name == main || secrets.IsSecretFile(path.Base(name)) && secrets.WorthMasking(variable, value)) { // not the "test" of .env.test
				bound[value] = placeholder
			}
			awaitsKey = awaitsKey || placeholder == "" && secrets.Assigns(readText(name), variable) // as .env.example does
		}
	}
	if _, err := os.Lstat(main); err != nil && awaitsKey {
		r.tree.Hidden, r.keyed = append(r.tree.Hidden, main), append(r.keyed, main)
		r.protect(main)
	}
	for _, name := range names {
		text := readText(name)
		if shown := bound.apply(text); shown != text || name == main && awaitsKey && isFile(name) {
			r.tree.Masks, r.keyed = append(r.tree.Masks, sandbox.Mask{Path: name, Text: shown}), append(r.keyed, name)
		}
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// maskStartup covers the shells' start-up files, and those that they load by a plain name.
func (r *run) maskStartup(bound masks) {
	const mostFiles = 200
	home := r.config.Home.User
	names := matches(home+"/.config/environment.d/*", home+"/.config/fish/fish_variables", "/etc/environment")
	for _, entry := range r.gate.Paths.Protected() {
		if entry.Class == paths.Startup && entry.Dir {
			names = append(names, matches(entry.Path+"/*")...)
		} else if entry.Class == paths.Startup {
			names = append(names, entry.Path)
		}
	}
	removed := secrets.InEnvironment(r.Environ)
	for i := 0; i < len(names); i++ {
		r.mask(names[i], func(text string) string {
			for _, name := range loadedBy(text, home) {
				if len(names) < mostFiles && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
			return r.without(bound, append(secrets.InScript(text), removed...)).apply(text)
		}, !word.Within(names[i], home))
	}
}

// loadedBy returns the files in the home that a script names after source or a dot.
func loadedBy(script, home string) (names []string) {
	words := strings.Fields(strings.NewReplacer(`"`, "", "'", "", ";", " ", "${HOME}", "~", "$HOME", "~", home+"/", "~/").Replace(script))
	for i, name := range words {
		if i > 0 && (words[i-1] == "source" || words[i-1] == "." || words[i-1] == "in") && strings.HasPrefix(name, "~/") { // the last is a loop's
			names = append(names, matches(home+name[1:])...)
		}
	}
	return names
}

// maskStrays covers the secret files of the home, and of the other projects that are near.
func (r *run) maskStrays(bound masks) {
	const mostFolders, deepest = 1000, 6
	home := path.Clean(r.config.Home.User)
	names := secrets.FilesAmong(home, mostFolders, deepest)
	if parent := path.Dir(r.project); parent != home && parent != "/" {
		names = append(names, secrets.FilesAmong(parent, mostFolders, deepest)...)
	}
	for _, name := range names {
		dir := path.Dir(name)
		isLogin := func(value secrets.Value) bool {
			return r.agent.KeysAbove && path.Base(name) == ".env" && (dir == home || word.Within(r.project, dir)) &&
				slices.ContainsFunc(r.agent.Keys, func(k key) bool { return slices.Contains(k.Names, value.Name) })
		}
		if !word.Within(name, r.project) {
			r.mask(name, func(text string) string {
				return r.without(bound, slices.DeleteFunc(secrets.InFile(text), isLogin)).apply(text)
			}, dir != home)
		}
	}
}
