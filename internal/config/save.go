package config

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/textfile"
)

// Set stores a value, read as YAML, under a dotted key of config.yaml. A key
// in UPPER_CASE is a variable, and goes to [SetEnv]. Set refuses a value that
// would not load, or that loading would warn about or not use.
func Set(home Home, key, value string) error {
	if isVariableName(key) {
		return SetEnv(home, key, value)
	}
	path, at := strings.Split(key, "."), position{file: home.ConfigFile()}
	if slices.Contains(path, "") || strings.ContainsAny(key, " =:[]") {
		return at.errorf("%q is not a key; write it like approvals.mode", key)
	}
	n, err := parseValue(value)
	if err != nil {
		return at.errorf("%s: %s", key, err.Cause)
	}
	return update(home, userConfig, func(text string) (string, error) {
		d, err := parseDocument(at.file, text)
		if err != nil {
			return "", err
		}
		if _, err := lookup(d.root, key); err != nil {
			return "", err
		}
		if text, err = d.set(key, n); err != nil {
			return "", err
		}
		return text, takesEffect(home, userConfig, key, text)
	})
}

func isVariableName(name string) bool { return validVariable(name) && name == strings.ToUpper(name) }

func validVariable(name string) bool {
	return strings.IndexAny(name, letters+"_") == 0 && strings.Trim(name, letters+"_0123456789") == ""
}

func parseValue(value string) (*node, *Error) {
	if value == "" {
		return quoted(""), nil
	}
	syntax, n, err := parseYAML("", value)
	if fault, failed := errors.AsType[*Error](err); failed {
		return nil, fault
	}
	if syntax == nil || n.kind == plainKind && strings.Count(value, "#") != strings.Count(n.text, "#") {
		return nil, &Error{Cause: "YAML would drop part of this value as a comment or as blank; put quotes inside the argument"}
	}
	return n, nil
}

// SetEnv stores a variable in the home's .env so that it loads back as given.
func SetEnv(home Home, name, value string) error {
	at := position{file: home.EnvFile()}
	if !validVariable(name) {
		return at.errorf("%q is not a variable's name", name)
	}
	return update(home, userEnv, func(text string) (string, error) {
		all, _, err := parseDotenv(at.file, text)
		if err != nil {
			return "", err
		}
		text = withAssignment(text, all, name, dotenvText(value))
		env := Env{files: map[string]variable{}}
		if _, err := env.apply(file{at.file, []byte(text)}, true); err != nil {
			return "", err
		}
		if got, set := env.Lookup(name); !set || got != value {
			return "", at.errorf("%s would not read back as given; close the open quote in the file first", name)
		}
		return text, takesEffect(home, userEnv, name, text)
	})
}

// withAssignment changes the last assignment to name, which is the one in
// effect, or adds one.
func withAssignment(text string, all []assignment, name, written string) string {
	for _, a := range slices.Backward(all) {
		if a.name == name {
			if strings.HasPrefix(text[a.to:], "#") {
				written += " " // Only after a quote can a comment do without one.
			}
			return text[:a.from] + written + text[a.to:]
		}
	}
	return withLine(text, name+"="+written)
}

func dotenvText(value string) string {
	if strings.Trim(value, letters+"0123456789_-+./:,@=%") == "" {
		return value
	}
	// No quoting stops python-dotenv from expanding ${...}, but a reference
	// with no name gives its default, and that is not looked at again.
	text := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "${", "${:-$}{").Replace(value)
	if strings.HasSuffix(text, `\`) {
		text += "${:-}" // It would take the closing quote for an escaped one.
	}
	return `"` + text + `"`
}

// Replace stores after as config.yaml, provided that it loads and that the
// file still holds before. A missing file holds nothing.
func Replace(home Home, environ []string, before, after []byte) error {
	if _, _, err := loadWith(home, environ, userConfig, after); err != nil {
		return err
	}
	return updateBytes(home, home.ConfigFile(), func(f file) ([]byte, error) {
		if !bytes.Equal(f.data, before) {
			return nil, &Error{File: f.path, Cause: "it was changed by something else during the edit, so the edit was not saved"}
		}
		return after, nil
	})
}

// loadWith loads the configuration as if one of its files held data.
func loadWith(home Home, environ []string, which int, data []byte) (*Config, []warning, error) {
	all, err := readFiles(home, environ)
	if err != nil {
		return nil, nil, err
	}
	all[which].data = data
	// The administrator's settings must not hide a fault in the user's.
	own := all
	own[teamConfig].data, own[namedConfig].data, own[systemConfig].data = nil, nil, nil
	if _, _, err := decode(home, environ, own); err != nil {
		return nil, nil, err
	}
	return decode(home, environ, all)
}

// takesEffect checks that, with text in one file, the key or variable is used.
func takesEffect(home Home, which int, name, text string) error {
	config, warnings, err := loadWith(home, os.Environ(), which, []byte(text))
	if err != nil {
		return err
	}
	for _, w := range warnings {
		if w.key != "" && (covers(w.key, name) || covers(name, w.key)) {
			return &Error{File: w.err.File, Cause: w.err.Cause}
		}
	}
	fixed := position{}
	if v, _ := config.Env.find(name); which == userEnv && v.file != home.EnvFile() {
		fixed = v.position
	} else if at, overruled := config.overruled[name]; overruled {
		fixed = at
	}
	for _, l := range config.Layers {
		if pinned := l.tree.at(name); !pinned.isNull() && orderOf(name) == nil && section(name) != "platform_toolsets" {
			fixed = pinned.position
		}
	}
	if fixed.file != "" {
		owner := "the administrator"
		if strings.HasPrefix(fixed.file, home.TeamDir()) {
			owner = "the team"
		}
		return fixed.errorf("%s is set here by %s, so a change would have no effect", name, owner)
	}
	return nil
}

// covers reports whether name is outer or a key inside it.
func covers(outer, name string) bool { return strings.HasPrefix(name+".", outer+".") }

// update changes the text of one of the home's files.
func update(home Home, which int, change func(text string) (string, error)) error {
	return updateBytes(home, filePaths(home, nil)[which], func(f file) ([]byte, error) { return f.edited(change) })
}

// edited keeps the file's encoding.
func (f file) edited(change func(text string) (string, error)) ([]byte, error) {
	text, err := f.text()
	if err != nil {
		return nil, err
	}
	changed, err := change(text)
	if err != nil || changed == text {
		return f.data, err
	}
	return textfile.EncodeLike(f.data, changed)
}

func updateBytes(home Home, path string, change func(file) ([]byte, error)) error {
	if err := home.Ensure(); err != nil {
		return err
	}
	unlock, err := atomicfile.Lock(path)
	if err != nil {
		return err
	}
	defer unlock()
	f, err := readFile(path)
	if err != nil {
		return err
	}
	data, err := change(f)
	switch {
	case err != nil || bytes.Equal(data, f.data):
		return err
	case len(data) > maxFileBytes:
		return &Error{File: path, Cause: "the change would make it larger than 1 MiB"}
	}
	if err := atomicfile.Write(path, data, 0o600); err != nil {
		return err
	}
	return noteChange(home, f, data)
}
