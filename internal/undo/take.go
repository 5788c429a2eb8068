//go:build unix

package undo

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
)

// Take keeps what the findings' losses would destroy. It returns nil only if
// they destroy nothing. If they may, and nothing could be kept, the snapshot
// has a Reason and no ID.
func (s *Store) Take(ctx context.Context, command Command, findings []action.Finding) (*Snapshot, error) {
	if !slices.ContainsFunc(findings, func(f action.Finding) bool { return len(f.Losses) > 0 }) {
		return nil, nil
	}
	if !s.settings.Enabled {
		return &Snapshot{Reason: reasonOff}, nil
	}
	k := s.newKeeper(command, s.limit())
	k.course = courseOf(command, findings)
	k.detached = k.course.detached
	w := preview.Walker{Visit: k.keep, Wide: k.course.compound || len(k.course.written) > 0}
	err := w.Walk(ctx, findings)
	if errors.Is(err, errTooMany) {
		k.lacks(err.Error())
		err = nil
	}
	for i := 0; err == nil && i < len(w.Repos); i++ {
		err = k.keepRepository(ctx, w.Repos[i])
	}
	if w.Remote {
		k.lacks(reasonRemote)
	}
	for _, reason := range append(w.Doubts, k.course.doubt, beyondReach(findings)) {
		k.lacks(reason)
	}
	return k.commit(err)
}

var errTooMany = errors.New("it has more than " + preview.Count(maxPaths, "path"))

// keeper writes one snapshot. Its folder is made when there is first something to put in it.
type keeper struct {
	record
	store  *Store
	course course
	limit  int64

	at       cursor
	held     *flock.Flock
	list     *os.File
	buffer   *bufio.Writer
	encoder  *json.Encoder
	content  *os.File
	realDir  string // the store, with links resolved
	paths    int
	numbered int
	copies   map[[2]uint64]int // the number of each file that has several names, by device and inode
	spared   int64             // what went to copies of files that a link might have kept
}

func (s *Store) newKeeper(command Command, limit int64) *keeper {
	const longestCommand = 4096
	snapshot := Snapshot{Time: time.Now(), Command: display.Clip(command.Text, longestCommand), Dir: command.Dir, Session: command.Session}
	return &keeper{record: record{Version: formatVersion, Snapshot: snapshot}, store: s, limit: limit, copies: map[[2]uint64]int{}}
}

func (k *keeper) lacks(reason string) { k.Reason = cmp.Or(k.Reason, reason) }

func (k *keeper) begin() (err error) {
	if k.encoder != nil {
		return nil
	}
	if err := k.makeFolder(); err != nil {
		return err
	}
	if k.realDir, err = filepath.EvalSymlinks(k.store.dir); err != nil {
		return err
	}
	if err := atomicfile.MkdirAll(k.file(contentFolder), 0o700); err != nil {
		return err
	}
	if k.content, err = os.Open(k.file(contentFolder)); err != nil {
		return err
	}
	if k.list, err = os.OpenFile(k.file(entriesFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	k.buffer = bufio.NewWriterSize(k.list, 1<<16)
	k.encoder = json.NewEncoder(k.buffer)
	return nil
}

func (k *keeper) makeFolder() error {
	if err := atomicfile.MkdirAll(k.store.dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(k.store.dir, 0o700); err != nil {
		return err
	}
	unlock, err := k.store.lockStore()
	if err != nil {
		return err
	}
	defer unlock()
	for k.dir == "" || k.has("") {
		id := make([]byte, idLength/2)
		_, _ = rand.Read(id)
		k.ID = hex.EncodeToString(id)
		k.dir = filepath.Join(k.store.dir, k.ID)
	}
	if err := atomicfile.MkdirAll(k.dir, 0o700); err != nil {
		return err
	}
	k.held = k.lock()
	return k.held.Lock()
}

// commit makes the snapshot count, or after an error removes it.
func (k *keeper) commit(err error) (*Snapshot, error) {
	k.Complete = k.Reason == ""
	if err == nil && k.encoder != nil {
		k.Stored += int64(k.paths) * pathCost
		if err = cmp.Or(k.buffer.Flush(), k.list.Sync()); err == nil {
			err = writeJSON(k.file(recordFile), &k.record)
		}
	}
	k.at.close()
	_, _ = k.list.Close(), k.content.Close()
	if err != nil {
		_ = k.Discard() // pruning removes what is left
	}
	if k.held != nil {
		_ = k.held.Close()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot take a snapshot: %w", err)
	case k.ID == "" && k.Complete:
		return nil, nil
	}
	snapshot := k.Snapshot
	return &snapshot, nil
}

func (k *keeper) keep(v preview.Victim) error {
	if k.paths++; k.paths > maxPaths {
		return errTooMany
	}
	if err := k.begin(); err != nil {
		return err
	}
	if word.Within(v.Path, k.realDir) || v.Path == "/" {
		k.lacks("it reaches the snapshots themselves")
		return fs.SkipDir
	}
	k.lacks(v.Obstacle())
	e := entry{Path: raw(v.Path), InPlace: v.InPlace, Maybe: v.Odds != preview.Certain, Blob: v.Blob, Source: raw(v.Source)}
	if v.Info != nil {
		if v.Info.Mode()&(fs.ModeDevice|fs.ModeSocket) != 0 {
			return nil // a socket holds nothing, and is of no use without its server
		}
		if err := k.keepContent(v, &e); errors.Is(err, errOverLimit) {
			k.lacks(k.store.overLimit())
			return nil
		} else if err != nil {
			k.lacks(display.Visible("cannot keep " + v.Path + ": " + cause(err)))
			return nil
		}
		if !v.Info.IsDir() && v.Odds != preview.Spare {
			k.Files++
			k.Bytes += e.Was.Size
		}
	}
	return k.encoder.Encode(&e)
}

// cause leaves out the path that an error may repeat.
func cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return cause(pathErr.Err)
	}
	return err.Error()
}

var errOverLimit = errors.New("over the size limit")

func (k *keeper) keepContent(v preview.Victim, e *entry) error {
	was, device, names := stateOf(v.Info)
	e.Was = was
	if was.kind() == unix.S_IFLNK {
		target, err := os.Readlink(v.Path)
		e.Was.Target = raw(target)
		return err
	}
	identity := [2]uint64{device, was.Inode}
	if e.File = k.copies[identity]; !was.isRegular() || e.File != 0 {
		return nil
	}
	if was.Size > k.limit-k.Stored {
		return errOverLimit
	}
	k.numbered++
	e.File = k.numbered
	// Through another name, the file could be written after this one is gone.
	e.Linked = names == 1 && !k.mustCopy(v) && k.link(e) == nil
	if !e.Linked {
		if err := copyFile(k.contentFile(e.File), v.Path, v.InPlace); err != nil {
			return err
		}
	}
	if names > 1 {
		k.copies[identity] = e.File
	}
	k.Stored += was.Size
	return nil
}

func (k *keeper) link(e *entry) error {
	base, err := k.at.enter(e.Path, false)
	if err != nil {
		return err
	}
	return unix.Linkat(k.at.fd, base, int(k.content.Fd()), strconv.Itoa(e.File), 0)
}

// mustCopy reports whether a hard link would be too little.
func (k *keeper) mustCopy(v preview.Victim) bool {
	if v.InPlace || v.NoLink || k.course.writes(v.Path) {
		return true
	}
	// Any other program in the command may write to any file. Copying is
	// cheap for the first few, and few is what most commands destroy.
	const allowance, leastCost = 16 << 20, 32 << 10
	cost := max(v.Info.Size(), leastCost)
	if !k.course.compound || k.spared+cost > allowance {
		return false
	}
	k.spared += cost
	return true
}

func (s *Snapshot) contentFile(number int) string {
	return s.dir + "/" + contentFolder + "/" + strconv.Itoa(number)
}

func copyFile(to, from string, durable bool) error {
	source, err := os.OpenFile(from, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	kept, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = copyContent(kept, source); err == nil && durable {
		err = kept.Sync()
	}
	if err = cmp.Or(err, kept.Close()); err != nil {
		_ = os.Remove(to)
	}
	return err
}
