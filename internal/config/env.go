package config

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
)

const (
	processSource    = "environment"
	maxExpandedBytes = 4 << 20
)

// Env is the process's environment with Hermes' .env files laid over it.
type Env struct {
	process []string
	files   map[string]variable // only those in effect
	defined []string            // every assignment in the files
}

type variable struct {
	position
	value string
}

// Get returns a variable's value, or "" if it is not set.
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Lookup returns a variable's value and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	v, ok := e.find(name)
	return v.value, ok
}

// All returns every variable once, as NAME=value, sorted by name.
func (e Env) All() []string {
	pairs := make(map[string]string, len(e.process)+len(e.files))
	for _, pair := range e.process {
		if name, _, ok := strings.Cut(pair, "="); ok {
			pairs[foldName(name)] = pair
		}
	}
	for name, v := range e.files {
		pairs[name] = name + "=" + v.value
	}
	all := make([]string, 0, len(pairs))
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		all = append(all, pairs[name])
	}
	return all
}

// FromFiles returns every NAME=value that the .env files define. That includes
// values which lost to another, since they are still secrets; so a name may
// come twice, and [Env.Get] says which is in effect.
func (e Env) FromFiles() []string { return slices.Clone(e.defined) }

func (e Env) find(name string) (variable, bool) {
	name = foldName(name)
	if v, ok := e.files[name]; ok {
		return v, true
	}
	for _, pair := range slices.Backward(e.process) {
		if len(pair) > len(name) && pair[len(name)] == '=' && foldName(pair[:len(name)]) == name {
			return variable{position{file: processSource}, pair[len(name)+1:]}, true
		}
	}
	return variable{}, false
}

func foldName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// loadEnv returns the user's own variables.
func loadEnv(all files, environ []string) (Env, []warning, error) {
	env := Env{process: environ, files: map[string]variable{}}
	var warnings []warning
	for _, which := range []int{userEnv, fallbackEnv} {
		skipped, err := env.apply(all[which], which != fallbackEnv)
		if err != nil {
			return Env{}, nil, err
		}
		warnings = append(warnings, skipped...)
	}
	return env, warnings, nil
}

// apply adds a file's variables: over those already set, or only into the gaps.
func (e *Env) apply(f file, override bool) ([]warning, error) {
	text, err := f.text()
	if err != nil {
		return nil, err
	}
	assignments, warnings, err := parseDotenv(f.path, text)
	if err != nil {
		return nil, err
	}
	budget := maxExpandedBytes
	for _, a := range assignments {
		value, ok := substitute(a.value, &budget, e.dotenvReference)
		if !ok {
			return nil, a.errorf("%s: its ${...} references expand to more than 4 MiB", a.name)
		}
		e.defined = append(e.defined, a.name+"="+value)
		if old, set := e.find(a.name); override || !set || old.file == f.path {
			e.files[foldName(a.name)] = variable{a.position, value}
		}
	}
	return warnings, nil
}

// dotenvReference resolves NAME and NAME:-default as python-dotenv does.
func (e Env) dotenvReference(reference string) (string, bool) {
	name, fallback, _ := strings.Cut(reference, ":-")
	if strings.Contains(name, ":") {
		return "", false
	}
	if value, ok := e.Lookup(name); ok {
		return value, true
	}
	return fallback, true
}

// configReference resolves NAME and env:NAME as Hermes does in config.yaml.
func (e Env) configReference(reference string) (string, bool) {
	return e.Lookup(strings.TrimSpace(strings.TrimPrefix(reference, "env:")))
}

// substitute replaces each ${reference} that resolves, charging its length to
// budget. It reports false when the budget runs out.
func substitute(text string, budget *int, resolve func(string) (string, bool)) (string, bool) {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "${")
		reference, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			break
		}
		value, ok := resolve(reference)
		if !ok {
			value = "${" + reference + "}"
		}
		if *budget -= len(value); *budget < 0 {
			return "", false
		}
		out.WriteString(before)
		out.WriteString(value)
		text = after
	}
	return out.String() + text, true
}

// DotenvValue returns a variable's value in a .env file, or "". A reference sees only that file's variables.
func DotenvValue(path, name string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() { // a Python environment
		return "", nil
	}
	f, err := readFile(path)
	if err != nil {
		return "", err
	}
	env := Env{files: map[string]variable{}}
	_, err = env.apply(f, true)
	return env.Get(name), err
}
