package config

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// Parsing a config.yaml of 30 KB would take the hook over its budget, so it keeps an extract:
// the sections that the hook reads and the secrets in the others, without comments.
const largestUncached = 256

// extractFile needs the protection that config.yaml has, since whoever can write it sets the policy.
func (h Home) extractFile() string { return filepath.Join(h.Dir, "run", "config-extract") }

// LoadCached returns the settings that [Load] does, sooner, and without warnings or what only herma's own agent needs.
// It may write in the home.
func LoadCached(home Home, environ []string) (*Config, error) {
	d, paths := newDecoder(home), filePaths(home, environ)
	if d.own = d.storedExtract(); d.own != nil {
		paths[userConfig] = ""
	}
	all, err := readAll(paths)
	if err != nil {
		return nil, err
	}
	if len(all[userConfig].data) > largestUncached {
		d.storeExtract(all[userConfig])
	}
	if err := d.decodeKeys(environ, all, agentOnly); err != nil {
		return nil, err
	}
	return d.Config, nil
}

const stampStart = "\n# "

// stamp ends an extract. It changes with the extract, with the file that it is from, and with the keys that this program reads.
func (d *decoder) stamp(body []byte, from uint64) []byte {
	digest := xxhash.New()
	_, _ = digest.Write(body) // it never fails
	for _, k := range d.table {
		if k.traits&agentOnly == 0 {
			_, _ = digest.WriteString(k.name)
		}
	}
	stamp := strconv.AppendUint([]byte(stampStart), digest.Sum64(), 16)
	return append(strconv.AppendUint(append(stamp, " from "...), from, 16), '\n')
}

// storedExtract returns the extract if it was made from config.yaml as it is now.
func (d *decoder) storedExtract() *node {
	data, err := readBounded(d.Home.extractFile())
	if err != nil {
		return nil
	}
	from, err := hashFile(d.Home.ConfigFile())
	body := data[:max(0, bytes.LastIndex(data, []byte(stampStart)))]
	if err != nil || !bytes.Equal(data[len(body):], d.stamp(body, from)) {
		return nil
	}
	return unflatten(d.Home.ConfigFile(), string(body))
}

// hashFile reads a page at a time, since fresh memory costs more than the reads do.
func hashFile(path string) (uint64, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	digest := xxhash.New()
	_, err = io.CopyBuffer(digest, io.LimitReader(f, maxFileBytes+1), make([]byte, 4<<10))
	return digest.Sum64(), err
}

func (d *decoder) storeExtract(whole file) {
	tree, err := parseConfig(whole)
	if err != nil {
		return
	}
	var sections []string
	for _, k := range d.table {
		if k.traits&agentOnly == 0 {
			sections = append(sections, section(k.name), section(k.olderName()))
		}
	}
	extract := mapping()
	for _, entry := range tree.children {
		if !slices.Contains(sections, entry.key) {
			entry = entry.secretsOnly()
		}
		if entry != nil {
			extract.children = append(extract.children, entry)
		}
	}
	data := flatten(nil, extract, 0)
	data = append(data, d.stamp(data, xxhash.Sum64(whole.data))...)
	path := d.Home.extractFile()
	_, notLink := os.Readlink(path) // a link must not turn this into a write to some other file
	if notLink != nil && atomicfile.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = atomicfile.Write(path, data, 0o600) // without it, the next load is only slower
	}
}

// secretsOnly returns the parts of n that hold a secret, or nil.
func (n *node) secretsOnly() *node {
	if appendSecrets(nil, list(n)) == nil {
		return nil
	}
	out := *n
	out.children = slices.DeleteFunc(listOf(n.children, (*node).secretsOnly).children, func(child *node) bool { return child == nil })
	return &out
}

// flatten writes each node on a line, since merely starting the YAML parser costs the hook a tenth of an empty process.
func flatten(out []byte, n *node, depth int) []byte {
	out = fmt.Appendf(out, "%d\t%d\t%d\t%q\t%q\n", depth, n.kind, n.line, n.key, n.text)
	for _, child := range n.children {
		out = flatten(out, child, depth+1)
	}
	return out
}

// unflatten returns nil for a text that flatten has not written.
func unflatten(file, text string) *node {
	var open []*node // by depth
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 5 {
			return nil
		}
		depth, errDepth := strconv.Atoi(fields[0])
		sort, errKind := strconv.Atoi(fields[1])
		number, errLine := strconv.Atoi(fields[2])
		key, errKey := strconv.Unquote(fields[3])
		value, errValue := strconv.Unquote(fields[4])
		if cmp.Or(errDepth, errKind, errLine, errKey, errValue) != nil || depth < 0 || depth > len(open) {
			return nil
		}
		n := &node{position: position{file, number}, kind: kind(sort), key: key, text: value}
		if open = append(open[:depth], n); depth > 0 {
			open[depth-1].children = append(open[depth-1].children, n)
		}
	}
	if len(open) == 0 {
		return nil
	}
	return open[0]
}
