package supervisor

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/secrets"
)

// scripts are where people export keys, besides the start-up files themselves. The first has their backups, and what they load.
const scripts = ".* .bashrc.d/* .zsh/*sh .oh-my-zsh/custom/*.zsh .config/zsh/.z* .config/environment.d/* .config/fish/fish_variables"

// maskStartup covers the shells' start-up files, and the small files in the home that those name.
func (m *masker) maskStartup() {
	const mostFiles, largest = 500, 64 << 10
	home, names := path.Clean(m.config.Home.User), []string{"/etc/environment"}
	for _, entry := range m.gate.Paths.Protected() {
		if entry.Class == paths.Startup && entry.Dir {
			names = append(names, matches(entry.Path+"/*")...)
		} else if entry.Class == paths.Startup && isFile(entry.Path) {
			names = append(names, entry.Path)
		}
	}
	isMet, project := map[string]bool{}, paths.Resolve(m.project, true)
	add := func(pattern string) {
		if isMet[pattern] || !word.Below(pattern, home) {
			return
		}
		isMet[pattern] = true
		for _, name := range matches(pattern) {
			info, err := os.Stat(name)
			isSmall := err == nil && info.Mode().IsRegular() && info.Size() <= largest
			if isSmall && len(names) < mostFiles && !slices.Contains(names, name) && name != home+"/.env" && !word.Within(paths.Resolve(name, true), project) {
				names = append(names, name)
			}
		}
	}
	for pattern := range strings.FieldsSeq(scripts) {
		add(home + "/" + pattern)
	}
	removed := slices.DeleteFunc(secrets.InEnvironment(m.Environ), func(value secrets.Value) bool { return couldBeWord(value.Text) })
	variables := map[string]string{"HOME": home}
	for i := 0; i < len(names); i++ {
		file := m.open(names[i])
		if file.text == "" || sandbox.IsInHistory(m.gate.Paths, names[i]) {
			continue
		}
		file.isNear = file.isNear || word.Within(names[i], home)
		m.empty(file, append(secrets.InScript(file.text), removed...))
		if isHistory := strings.Contains(path.Base(names[i]), "hist") || strings.Contains(names[i], "viminfo"); !isHistory {
			m.eachPath(file.text, variables, add)
		}
	}
}

// eachPath visits the words of a script that may be paths, with their variables expanded. It notes those that the script sets to one.
func (m *masker) eachPath(script string, variables map[string]string, visit func(string)) {
	expand := func(name string) string {
		name, otherwise, _ := strings.Cut(name, ":-")
		return cmp.Or(variables[name], m.getenv(name), strings.Replace(otherwise, "$HOME", "~", 1))
	}
	for text := range strings.FieldsSeq(strings.NewReplacer(`"`, "", "'", "", ";", " ", ")", " ").Replace(script)) {
		if !strings.Contains(text, "/") {
			continue
		}
		variable, value, assigns := strings.Cut(text, "=")
		if assigns {
			text = value
		}
		if text = os.Expand(text, expand); strings.HasPrefix(text, "~/") {
			text = variables["HOME"] + text[1:]
		}
		if visit(path.Clean(text)); assigns && variable != "HOME" && len(text) < 1024 {
			variables[variable] = text
		}
	}
}
