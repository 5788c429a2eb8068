package repos

import (
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/sandbox/rooted"
	"github.com/herma-guard/herma/internal/secrets"
)

// Copy stands in for a repository's settings, which stay read-only. Inside, they seem to be a link
// to it, and git follows a link when it saves. Only plain settings are taken over from it.
type Copy struct {
	git         Git
	own, theirs side

	Remotes []string // the keys of the addresses that have been taken over
	Dropped []string // the keys that have not been
}

// fileMode is the key that git init turns off when it finds a link in place of its settings.
const fileMode = "core.filemode"

// side is one of the two files, with its text when they were last in step.
type side struct {
	root       *os.Root
	name, text string
}

// NewCopy copies a file of settings to a name in a folder that is writable inside. Close it.
func NewCopy(git Git, settings string, dir *os.Root, name string) (*Copy, error) {
	root, err := os.OpenRoot(path.Dir(settings))
	if err != nil {
		return nil, err
	}
	text, err := rooted.Read(root, path.Base(settings))
	shown := secrets.WithoutLogins(text)
	if err == nil {
		err = dir.WriteFile(name, []byte(shown), 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return &Copy{git: git, own: side{root, path.Base(settings), text}, theirs: side{dir, name, shown}}, nil
}

// HidesLogin reports whether the settings have one now. The copy never does.
func (c *Copy) HidesLogin() bool { return secrets.WithoutLogins(c.own.text) != c.own.text }

// withoutLogins goes by a value as a file would hold it.
func withoutLogins(key string, values []string) (shown []string) {
	lead := path.Ext(key)[1:] + " = "
	for _, value := range values {
		shown = append(shown, strings.TrimPrefix(secrets.WithoutLogins(lead+value), lead))
	}
	return shown
}

// Sync takes each side's changes to the other. What fails is tried again the next time.
func (c *Copy) Sync() error {
	var misled bool
	err := errors.Join(c.carry(&c.theirs, &c.own, func(changes settings) {
		_, misled = changes[fileMode]
		delete(changes, fileMode)
		if c.keepPlain(changes); c.HidesLogin() {
			c.restoreLogins(changes)
		}
	}), c.carry(&c.own, &c.theirs, func(changes settings) {
		for key, values := range changes {
			changes[key] = withoutLogins(key, values)
		}
	}))
	if misled {
		own, failure := c.git.list(c.own.text)
		err = errors.Join(err, failure, c.theirs.apply(c.git, settings{fileMode: own[fileMode]}))
	}
	return err
}

// Close removes the copy.
func (c *Copy) Close() {
	_ = c.theirs.root.Remove(c.theirs.name) // it is in a cache
	c.own.root.Close()
}

// restoreLogins gives a value that has moved, as when its remote is renamed, the login that it had.
func (c *Copy) restoreLogins(changes settings) {
	own, _ := c.git.list(c.own.text)  // then no change can be made either
	whole := map[[2]string][]string{} // by the setting's own name, and the value as it was shown
	keys := slices.Sorted(maps.Keys(changes))
	for _, key := range keys {
		for i, shown := range withoutLogins(key, own[key]) {
			whole[[2]string{path.Ext(key), shown}] = append(whole[[2]string{path.Ext(key), shown}], own[key][i])
		}
	}
	for _, key := range keys {
		for i, value := range changes[key] {
			if moved := [2]string{path.Ext(key), value}; len(whole[moved]) > 0 {
				changes[key][i], whole[moved] = whole[moved][0], whole[moved][1:]
			}
		}
	}
}

func (c *Copy) keepPlain(changes settings) {
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		list := &c.Remotes
		if !isPlainKey(key) || slices.ContainsFunc(changes[key], func(value string) bool { return !isPlain(key, value) }) {
			delete(changes, key)
			list = &c.Dropped
		} else if !isAddressKey(key) || !strings.Contains(strings.Join(changes[key], ""), ":") {
			continue
		}
		if !slices.Contains(*list, key) {
			*list = append(*list, key)
		}
	}
}

func (c *Copy) carry(from, to *side, filter func(settings)) error {
	text, err := rooted.Read(from.root, from.name)
	if err != nil || text == from.text {
		return err
	}
	before, errBefore := c.git.list(from.text)
	after, errAfter := c.git.list(text)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	changes := after.since(before)
	if filter(changes); len(changes) > 0 {
		if err := to.apply(c.git, changes); err != nil {
			return err
		}
	}
	from.text = text
	return nil
}

// apply does not wait for git's lock, which a confined program could hold for ever.
func (s *side) apply(git Git, changes settings) error {
	old, err := rooted.Read(s.root, s.name)
	if err != nil {
		return err
	}
	text, err := git.edit(old, changes)
	if err != nil {
		return err
	}
	if now, err := rooted.Read(s.root, s.name); err != nil || now != old {
		return errors.Join(err, errors.New("git was changing them too"))
	}
	known := text
	if old != s.text { // it has changes of its own that are still to be carried
		known, err = git.edit(s.text, changes)
	}
	if err == nil {
		err = rooted.Overwrite(s.root, s.name, text)
	}
	if err == nil {
		s.text = known
	}
	return err
}
