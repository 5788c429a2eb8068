package rules

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/secrets"
)

// lookout finds out, from the disk and the environment, whether what a call shows really is a secret.
type lookout struct {
	Known
	policy    *paths.Policy // nil on another machine
	mayAppear func() bool   // the call may make a file that is missing now
	below     map[string][]string
}

// leak is a secret that would be shown.
type leak struct {
	name   string
	masked bool
}

func (l leak) match() *match {
	return &match{detail: "shows ", targets: []string{l.name}, masked: l.masked}
}

func (l *lookout) isHere() bool { return l.policy != nil && !l.policy.Remote }

func (l *lookout) leaks(secret *programs.Secret, form word.Form, encoded bool) []leak {
	var found []leak
	switch secret.Keeper {
	case programs.InFile, programs.InTree:
		found = l.inFiles(secret, form, encoded)
	case programs.InEnvironment:
		found = l.inEnvironment(secret, form)
	case programs.InVariable:
		found = l.inVariable(secret.Name)
	case programs.InSettings:
		found = unseen(secret.Name, secret, form)
	case programs.InStore:
		if !picksHarmless(secret.Lines) {
			found = []leak{{name: secret.Name}}
		}
	}
	for i := range found {
		found[i].masked = found[i].masked && form != word.Altered
	}
	return found
}

// unseen judges names with values that cannot be looked at.
func unseen(name string, secret *programs.Secret, form word.Form) []leak {
	if form == word.Names || picksHarmless(secret.Lines) {
		return nil
	}
	return []leak{{name: name}}
}

// pickedNames returns the alternatives of a filter that picks lines by what they hold.
func pickedNames(filter *programs.LineFilter) []string {
	if filter.Inverted {
		return nil
	}
	return strings.FieldsFunc(strings.ToUpper(filter.Expression()), func(r rune) bool { return strings.ContainsRune(`|()^=:"`, r) })
}

// picksHarmless reports whether a filter lets through only settings whose names say that they are no secret.
func picksHarmless(filters []*programs.LineFilter) bool {
	return slices.ContainsFunc(filters, func(filter *programs.LineFilter) bool {
		names := pickedNames(filter)
		return len(names) > 0 && !filter.Context && !slices.ContainsFunc(names, func(name string) bool {
			last := name[strings.LastIndexByte(name, '_')+1:]
			return !getopt.Listed("PATH PYTHONPATH HOME HOST HOSTNAME PORT PORTS ENV LANG TZ SHELL USER VERSION LEVEL DEBUG REGION MODE OPTS OPTIONS IPADDRESS STATUS IMAGE", last)
		})
	})
}

// inVariable takes a variable that is not set here for a secret, since a shell's start-up files may set it.
func (l *lookout) inVariable(name string) []leak {
	if !l.isHere() || l.Environ == nil {
		return []leak{{name: "$" + name}}
	}
	environ := l.Environ()
	i := slices.IndexFunc(environ, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	if i >= 0 && len(secrets.InEnvironment(environ[i:i+1])) == 0 {
		return nil
	}
	return []leak{{"$" + name, l.MasksVariable(name)}}
}

func (l *lookout) inEnvironment(secret *programs.Secret, form word.Form) []leak {
	switch {
	case secret.Place == programs.Disposable:
		return nil
	case !l.isHere():
		return unseen("the environment", secret, form)
	}
	var found []leak
	var environ []string
	if l.Environ != nil {
		environ = l.Environ()
	}
	for _, variable := range environ {
		if values := secrets.InEnvironment([]string{variable}); len(values) > 0 && holdsAny(shownOf(variable, secret, form), values) {
			name, _, _ := strings.Cut(variable, "=")
			found = append(found, leak{"$" + name, l.MasksVariable(name)})
		}
	}
	// To pick variables by such a word is to name them, and a shell's start-up files can set some that are not seen here.
	for _, filter := range secret.Lines {
		if i := slices.IndexFunc(pickedNames(filter), namesSecret); i >= 0 && found == nil && form != word.Names {
			found = []leak{{name: "the variables named like " + pickedNames(filter)[i]}}
		}
	}
	return found
}

func namesSecret(part string) bool { return secrets.NamesSecret("A_" + strings.Trim(part, "_")) }

// shownOf returns what is left of a text once it has been filtered.
func shownOf(text string, secret *programs.Secret, form word.Form) string {
	lines := strings.Split(text, "\n")
	for _, filter := range secret.Lines {
		lines = filter.Keep(lines)
	}
	if form == word.Names {
		for i := range lines {
			lines[i], _, _ = strings.Cut(lines[i], "=")
		}
	}
	return strings.Join(lines, "\n")
}

func holdsAny(text string, values []secrets.Value) bool {
	return secrets.New().With(values...).In(secrets.Source).Redact(text) != text
}

func (l *lookout) inFiles(secret *programs.Secret, form word.Form, encoded bool) (found []leak) {
	files, isSure := l.filesOf(secret)
	if len(files) == 0 && !isSure && namesSecretFile(secret) && !l.hasOwnRule(secret.Name) {
		return unseen(secret.Name, secret, form)
	}
	for _, file := range files {
		if secret.Keeper == programs.InTree && !secrets.IsSecretFile(word.Base(file)) && !secret.Files.NoHidden && secret.Files.Only == nil {
			found = append(found, unseen(file, secret, form)...)
		}
		if l.hasOwnRule(file) || !showsSecretOf(file, secret, form) || secret.Files != nil && secret.Files.Ignores && gitrepo.IsIgnored(file) {
			continue
		}
		masked := l.MasksFile != nil && secrets.IsSecretFile(word.Base(file)) && l.MasksFile(file)
		if masked && encoded {
			values, _ := secrets.ReadFile(file)
			masked = !slices.ContainsFunc(values, func(v secrets.Value) bool { return v.Lead != "" })
		}
		found = append(found, leak{file, masked})
	}
	return found
}

// hasOwnRule knows the files that may not be read unasked, whatever becomes of their content.
func (l *lookout) hasOwnRule(file string) bool {
	return l.policy != nil && (l.policy.Classify(file) >= paths.Credential || isPrivateKeyName(file) && !l.policy.InTemp(file))
}

// filesOf returns the files on the disk that may hold a secret, and whether there can be no others.
func (l *lookout) filesOf(secret *programs.Secret) (files []string, isSure bool) {
	if !l.isHere() || word.HasHole(secret.Name) {
		return nil, false
	}
	matches := []string{secret.Name}
	if word.HasGlob(secret.Name) {
		matches, _ = filepath.Glob(word.Unglob(secret.Name)) // a bad pattern names no file
		matches = slices.DeleteFunc(matches, func(match string) bool { return !word.MatchName(word.Base(secret.Name), word.Base(match)) })
	}
	for _, match := range matches {
		if secret.Keeper == programs.InTree {
			files = append(files, l.searched(match, secret.Files)...)
		} else if paths.MayHoldSecret(word.Base(match)) && exists(match) {
			files = append(files, match)
		}
	}
	return files, len(files) > 0 || !namesSecretFile(secret) || canTell(l.policy, secret.Name) && !l.mayAppear()
}

// canTell reports whether a missing file says anything: on a machine without the project, it does not.
func canTell(policy *paths.Policy, name string) bool {
	return !policy.Remote && (word.Within(name, policy.Project) && exists(policy.Project) || !word.Within(name, policy.Project) && exists(path.Dir(name)))
}

// searched returns the secret files that a search reads. In a project too large to look through, that is the root itself.
func (l *lookout) searched(root string, filter *programs.FileFilter) []string {
	files, isListed := l.below[root]
	if !isListed {
		files = l.listBelow(root)
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return file != root && !filter.Takes(strings.TrimPrefix(file[len(root):], "/"))
	})
}

func (l *lookout) listBelow(root string) []string {
	files, isWhole := secrets.AllFilesBelow(root)
	switch project := l.policy.Project; {
	case isWhole || project == "":
	case word.Within(root, project):
		files = append(files, root)
	case word.Below(project, root) || root == "/":
		files = append(files, l.listBelow(project)...)
	}
	if l.below == nil {
		l.below = map[string][]string{}
	}
	l.below[root] = files
	return files
}

// namesSecretFile reports whether a call picks secret files by their name.
func namesSecretFile(secret *programs.Secret) bool {
	names := []string{word.Unglob(word.Base(secret.Name))}
	if secret.Keeper == programs.InTree {
		names = secret.Files.Only
	}
	return slices.ContainsFunc(names, isSecretPattern)
}

func isSecretPattern(pattern string) bool {
	return paths.IsNamedSecret(strings.Trim(pattern, "*")) || paths.IsNamedSecret(strings.ReplaceAll(pattern, "*", "a"))
}

// showsSecretOf reports whether a secret is left of a file once it has been filtered.
func showsSecretOf(file string, secret *programs.Secret, form word.Form) bool {
	info, err := os.Stat(file)
	switch {
	case err != nil || info.IsDir():
		return false
	case !info.Mode().IsRegular() || info.Size() > secrets.MaxFileSize:
		return true
	}
	data, err := os.ReadFile(file)
	text := string(data)
	switch shown := shownOf(text, secret, form); {
	case err != nil || strings.Contains(text, "\x00"):
		return true
	case secrets.IsSecretFile(word.Base(file)):
		return holdsAny(shown, secrets.InFile(text))
	default:
		isBareKey := path.Ext(file) == ".key" && !strings.Contains(text, "-----BEGIN")
		return strings.TrimSpace(shown) != "" && (isBareKey || secrets.New().In(secrets.EnvFile).Redact(text) != text)
	}
}

// neverReadBelow returns a file that a search of a folder would reach, though the user has put it out of reach.
func neverReadBelow(policy *paths.Policy, root string, filter *programs.FileFilter) string {
	for _, name := range policy.NeverReadNow() {
		if !word.Below(name, root) {
			continue
		}
		chosen := *filter
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			chosen.Only = nil // it may hold any name
		}
		if chosen.Takes(strings.TrimPrefix(name[len(root):], "/")) && (!filter.Ignores || !gitrepo.IsIgnored(name)) {
			return name
		}
	}
	return ""
}
