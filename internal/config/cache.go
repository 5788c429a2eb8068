package config

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// Parsing a config.yaml of 30 KB would take the hook over its budget, so it keeps an extract:
// the sections that herma reads or that hold a secret, without comments.
const largestUncached = 2 << 10

// extractFile needs the protection that config.yaml has, since whoever can write it sets the policy.
func (h Home) extractFile() string { return filepath.Join(h.Dir, "run", "config-extract.yaml") }

// LoadCached returns the settings that [Load] does, sooner, and without warnings or what only herma's own agent needs.
// It may write in the home.
func LoadCached(home Home, environ []string) (*Config, error) {
	all, err := readFiles(home, environ)
	if err != nil {
		return nil, err
	}
	if len(all[userConfig].data) > largestUncached {
		all[userConfig].data = extract(home, all[userConfig])
	}
	d, err := decodeKeys(home, environ, all, agentOnly)
	if err != nil {
		return Load(home, environ) // for the fault's real line
	}
	return d.Config, nil
}

// extract returns the stored extract if it was made from this file. Otherwise it stores one, and returns the whole file.
func extract(home Home, whole file) []byte {
	var sections []string
	for _, k := range new(Config).keys() {
		if k.traits&agentOnly != 0 {
			continue
		}
		sections = appendNew(sections, section(k.name))
		if older := k.olderName(); older != "" {
			sections = append(sections, section(older))
		}
	}
	path := home.extractFile()
	stamp := func(body []byte) []byte {
		return fmt.Appendf(nil, "\n# %016x from %016x for %016x\n", xxhash.Sum64(body), xxhash.Sum64(whole.data), xxhash.Sum64String(strings.Join(sections, " ")))
	}
	if data, err := readBounded(path); err == nil && bytes.HasSuffix(data, stamp(data[:max(0, bytes.LastIndex(data, []byte("\n# ")))])) {
		return data
	}
	tree, err := parseConfig(whole)
	if err != nil {
		return whole.data
	}
	tree = mapping(slices.DeleteFunc(tree.children, func(entry *node) bool {
		return !slices.Contains(sections, entry.key) && appendSecrets(nil, entry) == nil
	})...)
	data := []byte(strings.Join(block(tree, " "), "\n")) // within braces the parser would hold every token at once
	data = append(data, stamp(data)...)
	again, err := parseConfig(file{data: data})
	_, notLink := os.Readlink(path) // a link must not turn this into a write to some other file
	if err == nil && again.equal(tree) && notLink != nil && atomicfile.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = atomicfile.Write(path, data, 0o600) // without it, the next load is only slower
	}
	return whole.data
}
