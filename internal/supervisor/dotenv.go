package supervisor

import (
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/secrets"
)

// maskProject shows the project's secret files with the placeholders of the variables that are bound. It binds their values there too.
func (m *masker) maskProject() {
	variables := m.config.Security.Egress.Credentials
	if len(variables)+len(m.bound) == 0 {
		return
	}
	main := m.project + "/.env"
	names, _ := secrets.AllFilesBelow(m.project)
	names = slices.Compact(slices.Sorted(slices.Values(append(names, matches(main+"*")...))))
	awaitsKey := false
	for variable := range variables {
		m.bind(variable, m.config.Env.Get(variable))
		placeholder := lookUp(m.outlet.Environ, variable)
		for _, name := range names {
			value, _ := config.DotenvValue(name, variable) // a sibling may be a script; binding has reported a bad .env
			if name == main && value != "" {
				m.bound[value] = placeholder
			} else if secrets.IsSecretFile(path.Base(name)) {
				m.bind(variable, value) // not the "test" of .env.test
			}
			awaitsKey = awaitsKey || placeholder == "" && path.Dir(name) == m.project && secrets.Assigns(m.open(name).text, variable) // as .env.example does
		}
	}
	for _, name := range names {
		file := m.open(name)
		for value := range m.bound {
			file.values = append(file.values, secrets.Value{Text: value})
		}
		file.isNear, m.keyed = true, append(m.keyed, name)
	}
	if _, err := os.Lstat(main); err != nil && awaitsKey {
		m.tree.Hidden, m.keyed = append(m.tree.Hidden, main), append(m.keyed, main)
		m.protect(main)
	} else if awaitsKey && isFile(main) {
		m.open(main).isFrozen = true
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// maskStrays covers the secret files of the home and of the other projects that are near, and those projects' remotes.
func (m *masker) maskStrays() {
	const mostFolders = 1000
	home := path.Clean(m.config.Home.User)
	names, folders := secrets.FilesAround(home, m.project, mostFolders)
	if parent := path.Dir(m.project); parent != home && parent != "/" {
		near, searched := secrets.FilesAround(parent, m.project, mostFolders)
		names, folders = append(names, near...), append(folders, searched...)
	}
	own, main := m.ownFolders(), paths.Resolve(m.project+"/.env", true)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		file, dir := m.open(name), path.Dir(name)
		isAbove := word.Within(m.project, dir) && !word.Within(home, dir)
		if file.isNear = file.isNear || dir == home; isAbove || slices.ContainsFunc(own, func(own string) bool { return word.Within(name, own) }) {
			continue // it is shared with the project, or is its main work tree's
		}
		values := slices.DeleteFunc(secrets.InFile(file.text), func(value secrets.Value) bool {
			return name == home+"/.env" && m.agent.KeysAtHome && slices.ContainsFunc(m.agent.Keys, func(k key) bool { return slices.Contains(k.Names, value.Name) })
		})
		if m.empty(file, values); file == m.files[main] && slices.ContainsFunc(file.values, func(v secrets.Value) bool { return m.bound[v.Text] == "" }) {
			fmt.Fprintln(m.Notices, "herma: .env leads out of the project, so its unbound secrets are empty: bind them, or copy the file in")
		}
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if !slices.Contains(own, dir) {
			m.maskLogins(dir + "/.git/config")
		}
	}
}
