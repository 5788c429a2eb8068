package urls

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/herma-guard/herma/internal/textfile"
)

const maxBlocklistFile = 64 << 20

// blocklist maps each rule to where it came from.
type blocklist struct {
	domains map[string]string // "example.com" and "*.example.com"
	globs   []glob            // rules with further wildcards, such as "*.ads*.com"
}

type glob struct{ pattern, source string }

// Blocklisted returns a refusal if the website blocklist covers host.
func (p *Policy) Blocklisted(host string) *Refusal {
	host = Host(host)
	rule, source := p.blocked.match(host)
	if rule == "" {
		return nil
	}
	return &Refusal{Blocklisted, host, fmt.Sprintf("Blocked by website policy: '%s' matched rule '%s' from %s", host, rule, source)}
}

func (l blocklist) match(host string) (rule, source string) {
	for rest := host; rest != ""; {
		if source, ok := l.domains[rest]; ok {
			return rest, source
		}
		_, rest, _ = strings.Cut(rest, ".")
		if source, ok := l.domains["*."+rest]; ok {
			return "*." + rest, source
		}
	}
	for _, g := range l.globs {
		if matched, _ := path.Match(g.pattern, host); matched {
			return g.pattern, g.source
		}
	}
	return "", ""
}

func newBlocklist(rules, files []string) (blocklist, error) {
	list := blocklist{domains: map[string]string{}}
	for _, rule := range rules {
		if err := list.add(rule, "config"); err != nil {
			return list, fmt.Errorf("website blocklist: %w", err)
		}
	}
	for _, file := range files {
		if err := list.addFile(file); err != nil {
			return list, fmt.Errorf("website blocklist %q: %w", file, err)
		}
	}
	return list, nil
}

func (l *blocklist) add(rule, source string) error {
	text, _, _ := strings.Cut(rule, "#")
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	text, _ = cutScheme(text)
	text, _, _ = strings.Cut(text, "/")
	name, wildcard := strings.CutPrefix(text, "*.")
	host := Host(name)
	switch {
	case strings.Contains(name, "*"):
		// As in Hermes, a star is a wildcard only in a rule that begins with one and a dot.
		if wildcard {
			l.globs = append(l.globs, glob{strings.TrimRight(strings.ToLower(text), "."), source})
		}
	case host == "":
		return fmt.Errorf("%.100q is not a domain", rule)
	case wildcard:
		l.domains["*."+host] = source
	case strings.Count(host, ".") > 1:
		l.domains[strings.TrimPrefix(host, "www.")] = source
	default:
		l.domains[host] = source
	}
	return nil
}

func (l *blocklist) addFile(name string) error {
	if !filepath.IsAbs(name) {
		return errors.New("the path is not absolute")
	}
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the file does not exist")
	} else if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > maxBlocklistFile {
		return fmt.Errorf("not a regular file of at most %d MiB", maxBlocklistFile>>20)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(strings.NewReader(text))
	for number := 1; lines.Scan(); number++ {
		if err := l.add(strings.TrimPrefix(lines.Text(), "\ufeff"), name); err != nil { // joined lists keep their marks
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return lines.Err()
}
