// Package advisory knows which versions of which packages are compromised, and
// finds them on disk and in commands. It runs no interpreter.
package advisory

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The ecosystems, as OSV names them.
const (
	PyPI = "PyPI"
	NPM  = "npm"
)

// Advisory is one compromised package.
type Advisory struct {
	ID        string `json:"id"`
	Ecosystem string `json:"ecosystem"`
	Package   string `json:"package"`
	Summary   string `json:"summary"`
	URL       string `json:"url,omitempty"`

	versions []string
	ranges   []span // with neither, every version is affected
}

// span is the versions from first up to last, or up to but without fixed.
type span struct{ first, fixed, last string }

// Catalogue is a set of advisories.
type Catalogue []Advisory

func builtIn() Catalogue {
	return Catalogue{
		{ID: "shai-hulud-2026-05", Ecosystem: PyPI, Package: "mistralai", versions: []string{"2.4.6"},
			Summary: "a worm that steals credentials", URL: "https://socket.dev/blog/mini-shai-hulud-worm-pypi"},
		{ID: "MAL-2026-2144", Ecosystem: PyPI, Package: "litellm", versions: []string{"1.82.7", "1.82.8"},
			Summary: "malicious code", URL: "https://osv.dev/vulnerability/MAL-2026-2144"},
	}
}

// Folder is where a home keeps more advisories, as OSV files.
func Folder(home string) string { return filepath.Join(home, "advisories") }

// Load returns the built-in advisories and the home's. With an error, it still returns all that could be read.
func Load(home string) (Catalogue, error) {
	catalogue := builtIn()
	entries, err := os.ReadDir(Folder(home))
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	for _, entry := range entries {
		if path := filepath.Join(Folder(home), entry.Name()); strings.EqualFold(filepath.Ext(path), ".json") {
			added, readErr := readOSV(path)
			if catalogue = append(catalogue, added...); readErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", path, readErr))
			}
		}
	}
	return catalogue, err
}

type osvRecord struct {
	ID, Summary, Withdrawn string
	References             []struct{ URL string }
	Affected               []struct {
		Package  struct{ Ecosystem, Name string }
		Versions []string
		Ranges   []struct {
			Type   string
			Events []struct {
				Introduced, Fixed string
				Last              string `json:"last_affected"`
			}
		}
	}
}

// readOSV reads one record, or a list of them.
func readOSV(path string) (Catalogue, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		text = "[" + text + "]"
	}
	var records []osvRecord
	if err := json.Unmarshal([]byte(text), &records); err != nil {
		return nil, fmt.Errorf("it is not OSV JSON: %w", err)
	}
	var catalogue Catalogue
	for _, record := range records {
		if record.ID == "" || len(record.Affected) == 0 {
			return catalogue, errors.New(`an OSV record needs "id" and "affected"`)
		}
		if record.Withdrawn == "" {
			catalogue = append(catalogue, record.advisories()...)
		}
	}
	return catalogue, nil
}

func (r *osvRecord) advisories() Catalogue {
	var catalogue Catalogue
	for _, affected := range r.Affected {
		a := Advisory{ID: r.ID, Ecosystem: affected.Package.Ecosystem, Summary: cmp.Or(r.Summary, "compromised"), versions: affected.Versions}
		if a.Package = canonical(a.Ecosystem, affected.Package.Name); len(r.References) > 0 {
			a.URL = r.References[0].URL
		}
		for _, versions := range affected.Ranges {
			for _, event := range versions.Events {
				if last := len(a.ranges) - 1; versions.Type == "GIT" {
					break
				} else if event.Introduced != "" {
					a.ranges = append(a.ranges, span{first: event.Introduced})
				} else if last >= 0 {
					a.ranges[last].fixed, a.ranges[last].last = event.Fixed, event.Last
				}
			}
		}
		if a.Package != "" && (len(affected.Ranges) == 0 || len(a.ranges)+len(a.versions) > 0) {
			catalogue = append(catalogue, a)
		}
	}
	return catalogue
}

// canonical gives one spelling to the names that an index treats as the same.
func canonical(ecosystem, name string) string {
	if ecosystem != PyPI {
		return name
	}
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' }), "-")
}

// Package is one version of a package. An empty version is not known.
type Package struct{ Ecosystem, Name, Version string }

// Match returns the advisory that covers a package, or nil.
func (c Catalogue) Match(p Package) *Advisory {
	name := canonical(p.Ecosystem, p.Name)
	for i := range c {
		if a := &c[i]; a.Ecosystem == p.Ecosystem && a.Package == name && a.covers(p.Version) {
			return a
		}
	}
	return nil
}

func (a *Advisory) covers(version string) bool {
	if len(a.versions)+len(a.ranges) == 0 || slices.Contains(a.ranges, span{first: "0"}) {
		return true
	}
	return version != "" && (slices.ContainsFunc(a.versions, func(listed string) bool { return compare(listed, version) == 0 }) ||
		slices.ContainsFunc(a.ranges, func(s span) bool {
			return compare(version, s.first) >= 0 && (s.fixed == "" || compare(version, s.fixed) < 0) && (s.last == "" || compare(version, s.last) <= 0)
		}))
}

// compare orders versions by their numbers. A pre-release comes before its release.
func compare(a, b string) int {
	split := func(version string) ([]string, string) {
		version, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), "+")
		suffix := strings.TrimLeft(version, "0123456789.")
		return strings.Split(strings.TrimSuffix(version, suffix), "."), suffix
	}
	one, oneSuffix := split(a)
	other, otherSuffix := split(b)
	number := func(parts []string, i int) (n int) {
		if i < len(parts) {
			n, _ = strconv.Atoi(parts[i]) // an empty part counts as 0
		}
		return n
	}
	for i := range max(len(one), len(other)) {
		if order := cmp.Compare(number(one, i), number(other, i)); order != 0 {
			return order
		}
	}
	stage := func(suffix string) int {
		switch {
		case suffix == "":
			return 0
		case strings.HasPrefix(suffix, "post"):
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(stage(oneSuffix), stage(otherSuffix)), cmp.Compare(oneSuffix, otherSuffix))
}
