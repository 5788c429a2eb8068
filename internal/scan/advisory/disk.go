package advisory

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/textfile"
)

// Hit is a compromised package that was found.
type Hit struct {
	Advisory
	Version   string `json:"version"`
	Where     string `json:"where"`
	Installed bool   `json:"installed"` // as opposed to named in a lock file
}

// Places says where to look.
type Places struct {
	Project, Home, HermesHome string
	Getenv                    func(string) string
}

// Find looks in the active Python environment, and in the project's environments and lock files.
func (c Catalogue) Find(places Places) []Hit {
	var hits []Hit
	add := func(where string, installed bool, packages []Package) {
		for _, p := range packages {
			if a := c.Match(p); a != nil && !slices.ContainsFunc(hits, func(h Hit) bool { return h.ID == a.ID && h.Where == where && h.Version == p.Version }) {
				hits = append(hits, Hit{Advisory: *a, Version: p.Version, Where: where, Installed: installed})
			}
		}
	}
	for _, dir := range places.sitePackages() {
		add(dir, true, distributions(dir))
	}
	if places.Project == "" {
		return hits
	}
	modules := filepath.Join(places.Project, "node_modules")
	add(modules, true, c.nodeModules(modules))
	for _, name := range namesIn(places.Project) {
		if ecosystem := lockEcosystem(name); ecosystem != "" {
			path := filepath.Join(places.Project, name)
			add(path, false, c.locked(path, ecosystem))
		}
	}
	return hits
}

func namesIn(dir string) []string {
	folder, err := os.Open(dir + string(filepath.Separator) + ".")
	if err != nil {
		return nil // most of the places that are tried do not exist
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	slices.Sort(names)
	return names
}

// sitePackages works out from the layout alone where Python would look.
func (p *Places) sitePackages() []string {
	prefixes := []string{p.Getenv("VIRTUAL_ENV"), p.Getenv("CONDA_PREFIX"), filepath.Join(p.HermesHome, "hermes-agent", "venv")}
	if p.Project != "" {
		prefixes = append(prefixes, filepath.Join(p.Project, ".venv"), filepath.Join(p.Project, "venv"))
	}
	prefixes = append(append(prefixes, p.pythonOnPath()...), filepath.Join(p.Home, ".local"))
	dirs := filepath.SplitList(p.Getenv("PYTHONPATH"))
	for _, prefix := range prefixes {
		if prefix == "" {
			continue
		}
		dirs = append(dirs, filepath.Join(prefix, "Lib", "site-packages"))
		for _, name := range namesIn(filepath.Join(prefix, "lib")) {
			if strings.HasPrefix(name, "python") || strings.HasPrefix(name, "pypy") {
				dirs = append(dirs, filepath.Join(prefix, "lib", name, "site-packages"), filepath.Join(prefix, "lib", name, "dist-packages"))
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (p *Places) pythonOnPath() []string {
	for _, dir := range filepath.SplitList(p.Getenv("PATH")) {
		resolved, err := filepath.EvalSymlinks(filepath.Join(dir, "python3"))
		if err != nil {
			continue
		}
		prefix := filepath.Dir(dir)
		prefixes := []string{prefix, filepath.Join(prefix, "local"), filepath.Dir(filepath.Dir(resolved))}
		if filepath.Base(dir) == "shims" { // pyenv picks one of these
			for _, version := range namesIn(filepath.Join(prefix, "versions")) {
				prefixes = append(prefixes, filepath.Join(prefix, "versions", version))
			}
		}
		return prefixes
	}
	return nil
}

func distributions(dir string) []Package {
	var packages []Package
	for _, name := range namesIn(dir) {
		if extension := filepath.Ext(name); extension == ".dist-info" || extension == ".egg-info" {
			name, version, _ := strings.Cut(strings.TrimSuffix(name, extension), "-")
			version, _, _ = strings.Cut(version, "-")
			packages = append(packages, Package{PyPI, name, version})
		}
	}
	return packages
}

// nodeModules reads the top level, npm's record of what is nested, and the names in pnpm's store.
func (c Catalogue) nodeModules(dir string) []Package {
	if !slices.ContainsFunc(c, func(a Advisory) bool { return a.Ecosystem == NPM }) {
		return nil
	}
	packages := c.locked(filepath.Join(dir, ".package-lock.json"), NPM)
	present := namesIn(dir)
	for _, a := range c {
		top, _, _ := strings.Cut(a.Package, "/")
		if _, ok := slices.BinarySearch(present, top); !ok || a.Ecosystem != NPM {
			continue
		}
		var manifest struct{ Version string }
		if text, err := readText(filepath.Join(dir, a.Package, "package.json")); err == nil && json.Unmarshal([]byte(text), &manifest) == nil {
			packages = append(packages, Package{NPM, a.Package, manifest.Version})
		}
	}
	for _, name := range namesIn(filepath.Join(dir, ".pnpm")) {
		p := npmSpec(strings.Replace(name, "+", "/", 1))
		p.Version, _, _ = strings.Cut(p.Version, "_")
		packages = append(packages, p)
	}
	return packages
}

// readText also reads the UTF-16 that PowerShell's pip freeze > file gives.
func readText(path string) (string, error) {
	const largest = 64 << 20
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() || info.Size() > largest {
		return "", errors.New("it is not a regular file of at most 64 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return textfile.Decode(data)
}
