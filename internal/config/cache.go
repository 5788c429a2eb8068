package config

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// cacheVersion must change when the same YAML comes to give another tree, or
// a tree other bytes.
const cacheVersion = "herma config 1"

// CacheFile is where [LoadCached] keeps its copy of the settings. Whoever can
// write it sets the policy, so it needs the protection that config.yaml has.
func (h Home) CacheFile() string { return filepath.Join(h.Dir, "cache", "herma-config.bin") }

// LoadCached returns what [Load] does, sooner and without warnings: it parses YAML only when the
// files' bytes differ from last time. It may write [Home.CacheFile]; a cache
// that is stale, damaged or out of reach is ignored. Variables are not cached.
func LoadCached(home Home, environ []string) (*Config, error) {
	all, err := readFiles(home, environ)
	if err != nil {
		return nil, err
	}
	d, err := decodeKeys(home, environ, all, func(all files, keys []key) (*node, error) {
		if len(all[userConfig].data)+len(all[managedConfig].data) == 0 {
			return mapping(), nil
		}
		sections := usedSections(keys)
		stamp := fingerprint(all, sections)
		if data, err := readBounded(home.CacheFile()); err == nil {
			if tree := decodeCache(data, stamp, all); tree != nil {
				return tree, nil
			}
		}
		tree, err := parseConfigs(all, keys)
		if err == nil {
			writeCache(home, encodeCache(pruned(tree, sections), stamp, all))
		}
		return tree, err
	})
	if err != nil {
		return nil, err
	}
	return d.Config, nil
}

func writeCache(home Home, data []byte) {
	path := home.CacheFile()
	// A link here must not turn the cache into a write to some other file.
	if _, err := os.Readlink(path); err == nil || len(data) > maxFileBytes {
		return
	}
	if atomicfile.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = atomicfile.Write(path, data, 0o600)
	}
}

func usedSections(keys []key) []string {
	sections := make([]string, 0, len(keys)/2)
	for _, k := range keys {
		sections = appendNew(sections, section(k.name))
		if older := k.olderName(); older != "" {
			sections = appendNew(sections, section(older))
		}
	}
	return sections
}

// pruned leaves out the sections that herma does not read.
func pruned(tree *node, sections []string) *node {
	kept := mapping()
	for _, entry := range tree.children {
		if slices.Contains(sections, entry.key) {
			kept.children = append(kept.children, entry)
		}
	}
	return kept
}

// fingerprint need not resist an attacker, who could as well edit the files.
func fingerprint(all files, sections []string) uint64 {
	basis := []byte(cacheVersion)
	for _, name := range sections {
		basis = appendString(basis, name)
	}
	basis = binary.LittleEndian.AppendUint64(basis, xxhash.Sum64(all[userConfig].data))
	basis = binary.LittleEndian.AppendUint64(basis, xxhash.Sum64(all[managedConfig].data))
	return xxhash.Sum64(basis)
}

// The cache is eight bytes that check both the fingerprint and the rest, then
// the tree, each node before its children.
func encodeCache(tree *node, stamp uint64, all files) []byte {
	body := appendNode(nil, tree, all)
	return append(binary.LittleEndian.AppendUint64(nil, stamp^xxhash.Sum64(body)), body...)
}

func appendNode(out []byte, n *node, all files) []byte {
	origin := userConfig
	if n.file == all[managedConfig].path {
		origin = managedConfig
	}
	for _, number := range []int{int(n.kind), origin, n.line, len(n.children)} {
		out = binary.AppendUvarint(out, uint64(number))
	}
	out = appendString(appendString(out, n.key), n.text)
	for _, child := range n.children {
		out = appendNode(out, child, all)
	}
	return out
}

func appendString(out []byte, s string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(s))), s...)
}

// decodeCache returns nil unless data is whole and made from these files.
func decodeCache(data []byte, stamp uint64, all files) *node {
	const header = 8
	if len(data) < header || binary.LittleEndian.Uint64(data) != stamp^xxhash.Sum64(data[header:]) {
		return nil
	}
	r := cacheReader{files: &all, data: data, text: string(data), at: header}
	tree := r.node(0)
	if r.failed || r.at != len(data) || !tree.isMap() {
		return nil
	}
	return tree
}

type cacheReader struct {
	files  *files
	data   []byte
	text   string // data again, for strings to share
	at     int
	failed bool
}

func (r *cacheReader) node(depth int) *node {
	n := &node{kind: kind(r.number(int(mapKind)))}
	n.file, n.line = r.files[r.number(managedConfig)].path, r.number(maxFileBytes)
	children := r.number(maxNodes)
	n.key, n.text = r.string(), r.string()
	r.failed = r.failed || depth > maxDepth
	for ; children > 0 && !r.failed; children-- {
		n.children = append(n.children, r.node(depth+1))
	}
	return n
}

func (r *cacheReader) number(most int) int {
	number, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 || number > uint64(most) {
		r.failed = true
		return 0
	}
	r.at += size
	return int(number)
}

func (r *cacheReader) string() string {
	length := r.number(maxFileBytes)
	if length > len(r.text)-r.at {
		r.failed = true
		return ""
	}
	r.at += length
	return r.text[r.at-length : r.at]
}
