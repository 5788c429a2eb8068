package shell

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// file is what the command itself has done to a path.
type file struct {
	contents []programs.Stream // what it may hold; one with a File goes on from what that holds
	linkTo   string
	isDir    bool
	onPath   bool // in a folder named bin, which PATH is likely to hold
}

func (w *walker) remember(path string, f *file) {
	if w.files == nil {
		w.files = map[string]*file{}
	}
	w.files[path] = f
}

// key keeps the files of different machines apart.
func (c *command) key(path string) string { return c.f.site.Host + path }

// byName is the key under which a file is found when its folder is not known, as through PATH.
func byName(path string) string { return " " + word.Base(path) }

// track remembers what an effect leaves behind, for the commands that follow.
func (c *command) track(e *Effect) {
	if !e.Kind.Changes() || e.Kind == programs.Permit || e.Kind == programs.Delete {
		return
	}
	key := c.key(e.Real)
	before, after := c.w.files[key], &file{onPath: strings.HasSuffix(path.Dir(e.Real), "bin")}
	previous := []programs.Stream{{Word: word.Unknown(0), File: e.Real}}
	if e.Kind == programs.Append || e.Kind == programs.Edit {
		previous[0].Origin = c.secretAt(e.Target, e.Path, e.Real)
	}
	if before != nil && before.contents != nil {
		previous = before.contents
	}
	switch e.Kind {
	case programs.MoveAway:
		c.w.report.Shifting = true
		return
	case programs.Create:
		if after.isDir = c.call != nil && c.call.Name == "mkdir"; e.LinkTo.Text != "" {
			after.linkTo = word.Abs(path.Dir(e.Real), e.LinkTo.Text)
			c.w.report.Shifting = true
		} else if before != nil {
			return
		}
	case programs.Append:
		after.contents = c.appended(previous, e.Content)
	case programs.Edit:
		after.contents = appendNew(slices.Clone(previous), unknownStream(0))
	default:
		after.contents = []programs.Stream{e.Content}
	}
	if c.f.branches > 0 && before != nil {
		for _, content := range before.contents {
			after.contents = appendNew(after.contents, content) // this write may not happen
		}
	}
	if len(after.contents) > maxAlternatives {
		after.contents = append(after.contents[:maxAlternatives-1], unknownStream(originOf(after.contents)))
	}
	c.w.remember(key, after)
	if after.contents != nil || after.linkTo != "" {
		c.w.remember(c.key(byName(e.Real)), after)
	}
}

func (c *command) appended(previous []programs.Stream, added programs.Stream) []programs.Stream {
	var contents []programs.Stream
	for _, content := range previous {
		if content.File != "" { // what is on the disk is judged by itself
			contents, content = appendNew(contents, content), programs.Stream{}
		}
		if c.w.spend(&c.f, len(content.Text)+len(added.Text)) {
			contents = appendNew(contents, programs.Stream{Word: word.Concat(content.Word, added.Word)})
		}
	}
	return contents
}

// lookup is a question about the links on a disk.
type lookup struct {
	policy     *paths.Policy
	name       string
	followLast bool
}

// resolve follows the links on the disk and those that the command has made.
func (c *command) resolve(name string, followLast bool) string {
	policy := c.f.site.Paths
	if len(name) > LongestPath {
		return word.Abs("/", name)
	}
	if asked := (lookup{policy, name, followLast}); asked != c.w.lastLookup { // a file that is read is looked up twice in a row
		c.w.lastLookup, c.w.lastResolved = asked, policy.Resolve(name, followLast)
	}
	resolved := c.w.lastResolved
	if !c.w.report.Shifting {
		return resolved
	}
	followLast = followLast || strings.HasSuffix(name, "/")
	for range MaxReparse {
		end := 0
		for end = len(resolved); end > 0; end = strings.LastIndexByte(resolved[:end], '/') {
			if made := c.w.files[c.key(resolved[:end])]; made != nil && made.linkTo != "" && (followLast || end < len(resolved)) {
				resolved = policy.Resolve(made.linkTo+resolved[end:], followLast)
				break
			}
		}
		if end <= 0 {
			break
		}
	}
	return resolved
}

// Content returns what reading a file gives. A file on the disk is named, not read.
func (c *command) Content(name word.Word) programs.Stream {
	if name.Text == "/dev/stdin" || name.Text == "/dev/fd/0" {
		return c.stdin()
	}
	if name.Text == "/dev/null" {
		return programs.Stream{}
	}
	if _, ok := socketHost(name.Text); ok {
		return unknownStream(word.Network)
	}
	absolute := c.Abs(name.Text)
	resolved := c.resolve(absolute, true)
	if made := c.w.files[c.key(resolved)]; made != nil && len(made.contents) > 0 {
		if i := c.pick(choiceKey{name: resolved}, len(made.contents)); i >= 0 {
			return made.contents[i]
		}
		return unknownStream(originOf(made.contents))
	}
	content := programs.Stream{Word: word.Unknown(0), File: resolved}
	if policy := c.f.site.Paths; isSecret(policy, absolute) || resolved != absolute && isSecret(policy, resolved) {
		content.Origin = word.Secret
	}
	content.Origin |= c.secretAt(name, absolute, resolved)
	return content
}

func isSecret(policy *paths.Policy, name string) bool {
	class := policy.Classify(name)
	return class == paths.Credential || class == paths.OwnSecret || paths.IsEnvFile(word.Base(name))
}

// Exists reports whether a file is there before the command runs, or may be.
func (c *command) Exists(name string) bool {
	name = c.Abs(name)
	if c.f.site.Paths.Remote || !word.IsLiteral(name) {
		return !strings.Contains(name, word.Fresh)
	}
	_, err := os.Lstat(name)
	return err == nil
}

// IsDir reports whether a name is, or has to be, a folder.
func (c *command) IsDir(name string) bool {
	if base := word.Base(name); base == "" || base == "." || base == ".." {
		return true
	}
	name = c.Abs(name)
	policy := c.f.site.Paths
	if made := c.w.files[c.key(name)]; made != nil && made.isDir {
		return true
	}
	if !policy.Remote {
		if info, err := os.Stat(name); err == nil {
			return info.IsDir()
		}
	}
	return policy.IsHome(name) || paths.IsSystemDir(name) || policy.IsProject(name) || name == "/tmp" ||
		word.Base(name) == word.Fresh || policy.Holds(name) != paths.Ordinary
}

// expandOnDisk returns the few files that a pattern without unknown parts matches now.
func (c *command) expandOnDisk(pattern string) []string {
	if !word.HasGlob(pattern) || c.f.site.Paths.Remote || !word.IsLiteral(word.Unglob(pattern)) ||
		strings.Count(pattern, word.Star) > 2 || !c.w.spend(&c.f, 1000*stepCost) {
		return nil
	}
	matches, err := filepath.Glob(word.Unglob(c.Abs(pattern)))
	if err != nil || len(matches) > maxScripts {
		return nil
	}
	return matches
}
