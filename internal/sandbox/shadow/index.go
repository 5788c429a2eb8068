package shadow

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/atomicfile"
)

// index is some of git's: each entry is its mode, id and stage, a tab, and its whole path.
type index []string

const untracked = "none"

func (s Store) readIndex(casts []*Shadow) (index, error) {
	var names []string
	for _, cast := range casts {
		names = append(names, cast.Path)
	}
	entries, err := gitrepo.Entries(s.Project, names)
	for i, entry := range entries {
		entries[i] = strings.Replace(entry, "\t", "\t"+s.Project+"/", 1)
	}
	return entries, err
}

func pathOf(entry string) string { return entry[strings.IndexByte(entry, '\t')+1:] }

func (all index) within(name string) index {
	return slices.DeleteFunc(slices.Clone(all), func(entry string) bool { return !word.Within(pathOf(entry), name) })
}

func (all index) sum(name string) string {
	if entries := all.within(name); len(entries) > 0 {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(entries, "\x00"))))
	}
	return untracked
}

// Expect comes before a wrapped program replaces the index, and done after it. In between, no run takes that for the person's doing.
func (s Store) Expect() (done func()) {
	unlock, err := atomicfile.Lock(s.Dir)
	return func() {
		if err == nil {
			defer unlock()
		}
		casts := s.All()
		now, err := s.readIndex(casts)
		for _, cast := range casts {
			sum := now.sum(cast.Path)
			if err != nil {
				sum = ""
			}
			_ = cast.stage(sum) // then the next review drops it
		}
	}
}

// Review follows what has been done outside. A shadow goes if the person has changed the original, or has staged
// something new for it. After an undo or a redo it is made anew.
func (s Store) Review() {
	if s.IsEmpty() {
		return
	}
	unlock, err := atomicfile.Lock(s.Dir)
	if err != nil {
		return
	}
	defer unlock()
	casts := s.All()
	now, unread := s.readIndex(casts)
	for _, cast := range casts {
		if stamp, err := digest(cast.Path, stampOf); err != nil || stamp != cast.Original || unread == nil && s.follow(cast, now) != nil {
			_ = s.drop(cast) // the next review tries again
		}
	}
}

func (s Store) follow(cast *Shadow, now index) (err error) {
	switch sum := now.sum(cast.Path); {
	case sum == cast.Staged || cast.Staged == "":
	case sum == cast.Before:
		cast.State = Idle
	case slices.Contains(cast.Known, sum):
		cast.State, err = s.checkOut(cast, now.within(cast.Path))
	default:
		err = errors.New("the person has staged another version")
	}
	return errors.Join(err, cast.stage(now.sum(cast.Path)))
}

// checkOut makes a shadow's content from the index. That is the program's, so its paths could lead anywhere.
func (s Store) checkOut(cast *Shadow, entries index) (State, error) {
	draft := cast.dir + "/draft"
	defer os.RemoveAll(draft)
	if err := errors.Join(os.RemoveAll(cast.Content()), os.RemoveAll(draft)); err != nil {
		return Idle, err
	}
	if info, _ := os.Lstat(cast.Path); len(entries) == 0 && cast.Original != "" && info != nil && info.IsDir() {
		return Shown, os.Mkdir(cast.Content(), 0o755)
	} else if len(entries) == 0 {
		return Removed, nil
	}
	var names strings.Builder
	for _, entry := range entries {
		name := pathOf(entry)[len(s.Project)+1:]
		if !fs.ValidPath(name) {
			return Idle, fs.ErrInvalid
		}
		names.WriteString(name + "\x00")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	repo, err := gitrepo.Open(ctx, s.Project)
	if err == nil {
		err = repo.Run(ctx, strings.NewReader(names.String()), nil, "checkout-index", "--force", "--prefix="+draft+"/", "-z", "--stdin")
	}
	if err != nil {
		return Idle, err
	}
	return Shown, os.Rename(draft+cast.Path[len(s.Project):], cast.Content())
}
