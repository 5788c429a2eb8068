package advisory

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

func lockEcosystem(name string) string {
	switch name {
	case "poetry.lock", "uv.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "pyproject.toml", "constraints.txt":
		return PyPI
	case "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock":
		return NPM
	}
	if strings.Contains(name, "requirements") && strings.HasSuffix(name, ".txt") {
		return PyPI
	}
	return ""
}

// locked returns the packages that a file pins. It parses only a file that could name one of the catalogue's.
func (c Catalogue) locked(path, ecosystem string) []Package {
	if !slices.ContainsFunc(c, func(a Advisory) bool { return a.Ecosystem == ecosystem }) {
		return nil
	}
	text, err := readText(path)
	if err != nil {
		return nil // nor could a package manager read it
	}
	const fewEnoughToSearch = 32
	if lower := strings.ToLower(text); len(c) < fewEnoughToSearch && !slices.ContainsFunc(c, func(a Advisory) bool {
		stem, _, _ := strings.Cut(strings.ToLower(a.Package), "-")
		return strings.Contains(lower, stem)
	}) {
		return nil
	}
	if name := filepath.Base(path); strings.HasSuffix(name, ".json") || name == "Pipfile.lock" {
		return jsonLock(text)
	}
	if ecosystem == PyPI {
		return pythonLines(text)
	}
	return nodeLines(text)
}

type lockedPackage struct {
	Name, Version string
	Dependencies  json.RawMessage
}

// jsonLock reads npm's lock files of every version, and Pipenv's.
func jsonLock(text string) []Package {
	var lock struct{ Packages, Dependencies, Default, Develop map[string]lockedPackage }
	_ = json.Unmarshal([]byte(text), &lock) // what did parse still counts
	var packages []Package
	for _, section := range []map[string]lockedPackage{lock.Default, lock.Develop} {
		for name, p := range section {
			packages = append(packages, Package{PyPI, name, strings.TrimLeft(p.Version, "=")})
		}
	}
	for path, p := range lock.Packages {
		if i := strings.LastIndex(path, "node_modules/"); p.Name == "" && i >= 0 {
			p.Name = path[i+len("node_modules/"):]
		}
		packages = append(packages, Package{NPM, p.Name, p.Version})
	}
	for levels := []map[string]lockedPackage{lock.Dependencies}; len(levels) > 0; levels = levels[1:] {
		for name, p := range levels[0] {
			var nested map[string]lockedPackage
			if packages = append(packages, Package{NPM, name, p.Version}); json.Unmarshal(p.Dependencies, &nested) == nil {
				levels = append(levels, nested)
			}
		}
	}
	return packages
}

// pythonLines reads requirements, the quoted ones of pyproject.toml, and TOML's name and version pairs.
func pythonLines(text string) []Package {
	var packages []Package
	name := ""
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), "#")
		key, value, _ := strings.Cut(line, " = ")
		switch value = strings.Trim(value, `"' `); {
		case key == "name":
			name = value
		case key == "version" && name != "":
			packages, name = append(packages, Package{PyPI, name, value}), ""
		case value != "" && value[0] >= '0' && value[0] <= '9':
			packages = append(packages, Package{PyPI, key, value})
		default:
			for spec := range strings.SplitSeq(line, `"`) {
				packages = append(packages, pythonSpec(spec))
			}
		}
	}
	return packages
}

// nodeLines reads the name@version keys of pnpm and bun, and the entries of yarn.
func nodeLines(text string) []Package {
	var packages []Package
	entry := ""
	for line := range strings.Lines(text) {
		fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',:[(", r) })
		switch {
		case len(fields) == 0:
		case line[0] != ' ':
			entry = npmSpec(fields[0]).Name
		case fields[0] == "version" && len(fields) == 2 && entry != "":
			packages = append(packages, Package{NPM, entry, fields[1]})
		default:
			for _, field := range fields[:min(2, len(fields))] {
				if p := npmSpec(strings.TrimPrefix(field, "/")); p.Version != "" {
					packages = append(packages, p)
				}
			}
		}
	}
	return packages
}

// pythonSpec reads name[extra]==version, uv's name@version, and a wheel's file name.
func pythonSpec(spec string) Package {
	spec, _, _ = strings.Cut(strings.TrimSpace(spec), ";")
	if base := spec[strings.LastIndexByte(spec, '/')+1:]; strings.HasSuffix(base, ".whl") || strings.HasSuffix(base, ".tar.gz") {
		name, rest, _ := strings.Cut(strings.TrimSuffix(base, ".tar.gz"), "-")
		version, _, _ := strings.Cut(rest, "-")
		return Package{PyPI, name, version}
	}
	end := strings.IndexAny(spec+" ", "[=<>!~@ (")
	p, rest := Package{Ecosystem: PyPI, Name: spec[:end]}, spec[end:]
	if _, after, ok := strings.Cut(rest, "]"); ok {
		rest = after
	}
	if rest = strings.TrimLeft(rest, " ("); strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "@") {
		version := strings.TrimLeft(rest, "=@ ")
		p.Version = version[:strings.IndexAny(version+" ", " ,)\\")]
	}
	return p
}

// npmSpec reads name@version, with a scope or an alias.
func npmSpec(spec string) Package {
	if _, resolved, ok := strings.Cut(spec, "@npm:"); ok && strings.Contains(resolved[min(1, len(resolved)):], "@") {
		spec = resolved
	}
	p := Package{Ecosystem: NPM, Name: spec}
	if at := strings.IndexByte(spec[min(1, len(spec)):], '@'); at >= 0 {
		p.Name, p.Version = spec[:at+1], strings.TrimLeft(spec[at+2:], "=v")
	}
	if p.Version != "" && (p.Version[0] < '0' || p.Version[0] > '9') {
		p.Version = "" // a range or a tag
	}
	return p
}
