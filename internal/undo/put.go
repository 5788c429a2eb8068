//go:build unix

package undo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

var errChanged = errors.New("it changed during the restore")

func (p *plan) restoreFiles(ctx context.Context) error {
	if p.interrupted {
		for _, s := range p.all {
			_ = p.at.removeAll(p.temporary(s.Path))
		}
	}
	placed := map[int]raw{} // the first name of each file that was copied back
	steps := slices.Concat(p.removals, p.puts)
	for done, s := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch err := p.apply(s, placed); {
		case err != nil:
			p.fail(string(s.Path), err)
		case s.Was.isAbsent():
			p.result.Removed = append(p.result.Removed, string(s.Path))
		default:
			p.noteRestored(s)
		}
		if p.options.Progress != nil {
			p.options.Progress(done+1, len(steps))
		}
	}
	if len(p.result.Failures) > 0 {
		p.folders = slices.DeleteFunc(p.folders, func(s *step) bool { return s.Was.Mode&0o700 != 0o700 }) // the next try must get in
	}
	for _, s := range slices.Backward(p.folders) {
		if now, _ := p.at.look(s.Path); now.isFolder() {
			if err := p.setAttributes(s.Path, s.Was); err != nil && s.now.isAbsent() {
				p.fail(string(s.Path), err)
			}
		}
	}
	return nil
}

// temporary is the name under which a file is made beside its place. A later restore knows it, and clears it away.
func (p *plan) temporary(beside raw) raw {
	return raw(path.Join(path.Dir(string(beside)), ".herma-undo-"+p.ID))
}

// rewrites reports whether the file is to be written in place, as the command did it.
func (s *step) rewrites() bool {
	return s.InPlace && s.Was.isRegular() && s.now.isRegular() && s.now.Inode == s.Was.Inode
}

func (p *plan) apply(s *step, placed map[int]raw) error {
	base, err := p.at.enter(s.Path, !s.Was.isAbsent())
	if err != nil {
		return err
	}
	switch {
	case s.Was.isFolder() && s.now.isAbsent():
		return unix.Mkdirat(p.at.fd, base, 0o700)
	case s.Was.isAbsent():
		return p.whileUnchanged(s, func() error { return p.at.remove(s.Path, s.now) })
	case s.Was.isFolder():
		return p.whileUnchanged(s, func() error { return cmp.Or(p.at.remove(s.Path, s.now), unix.Mkdirat(p.at.fd, base, 0o700)) })
	case s.rewrites():
		if placed[s.File] != "" {
			return nil // through another of its names
		}
		placed[s.File] = s.Path
		return p.whileUnchanged(s, func() error { return p.rewrite(s) })
	case s.now.isFolder():
		if err := p.clearFolder(s.Path); err != nil {
			return err
		}
		s.now = state{}
	}
	return p.replace(s, placed)
}

func (p *plan) whileUnchanged(s *step, act func() error) error {
	now, err := p.at.look(s.Path)
	if err != nil {
		return err
	}
	if !now.looksLike(s.now) && (!now.isFolder() || !s.now.isFolder()) {
		return errChanged
	}
	return act()
}

// clearFolder moves a folder away in one step, so that an interruption leaves no part of it in the way.
func (p *plan) clearFolder(name raw) error {
	if err := p.rename(name, p.temporary(name)); err != nil {
		return err
	}
	return p.at.removeAll(p.temporary(name))
}

// rename works within one folder.
func (p *plan) rename(from, to raw) error {
	base, err := p.at.enter(from, false)
	if err != nil {
		return err
	}
	return unix.Renameat(p.at.fd, base, p.at.fd, path.Base(string(to)))
}

// replace makes the file whole under another name, and then gives it its own.
func (p *plan) replace(s *step, placed map[int]raw) error {
	temporary := p.temporary(s.Path)
	err := p.create(temporary, s, placed[s.File])
	if errors.Is(err, unix.EEXIST) && p.at.removeAll(temporary) == nil {
		err = p.create(temporary, s, placed[s.File])
	}
	if err == nil {
		err = p.whileUnchanged(s, func() error { return p.rename(temporary, s.Path) })
	}
	if err != nil {
		_ = p.at.removeAll(temporary)
	} else if s.File != 0 && !s.Linked {
		placed[s.File] = s.Path
	}
	return err
}

// create makes the step's file at name. twin is another name of it that is back already, or "".
func (p *plan) create(name raw, s *step, twin raw) error {
	base, err := p.at.enter(name, false)
	if err != nil {
		return err
	}
	was := s.Was
	switch was.kind() {
	case unix.S_IFLNK:
		err = unix.Symlinkat(string(was.Target), p.at.fd, base)
	case unix.S_IFIFO:
		err = makePipe(p.at.fd, p.at.dir, base)
	default:
		if twin != "" && p.linkTwin(twin, base) == nil {
			return nil
		}
		var settled bool
		if was, settled, err = p.createFile(name, s); settled {
			return nil
		}
	}
	if err != nil {
		return err
	}
	return p.setAttributes(name, was)
}

func (p *plan) linkTwin(twin raw, base string) error {
	var from cursor
	defer from.close()
	twinBase, err := from.enter(twin, false)
	if err != nil {
		return err
	}
	return unix.Linkat(from.fd, twinBase, p.at.fd, base, 0)
}

// createFile returns the attributes that the file should have, and whether it has them already.
func (p *plan) createFile(name raw, s *step) (was state, settled bool, err error) {
	was = s.Was
	if s.Linked {
		info, err := os.Lstat(p.contentFile(s.File))
		if err != nil {
			return was, false, errors.New("the snapshot has lost its content")
		}
		kept, _, _ := stateOf(info)
		if !kept.sameWrite(was) {
			p.result.Altered = append(p.result.Altered, string(s.Path))
			was.Size, was.Time, was.Nanos = kept.Size, kept.Time, kept.Nanos
		}
		if unix.Linkat(unix.AT_FDCWD, p.contentFile(s.File), p.at.fd, path.Base(string(name)), 0) == nil {
			return was, kept == was, nil
		}
	}
	return was, false, p.fill(name, unix.O_CREAT|unix.O_EXCL, s)
}

func (p *plan) fill(name raw, flags int, s *step) error {
	kept, err := os.Open(p.contentFile(s.File))
	if err != nil {
		return errors.New("the snapshot has lost its content")
	}
	defer kept.Close()
	f, err := p.at.open(name, unix.O_WRONLY|flags)
	if err != nil {
		return err
	}
	return cmp.Or(copyContent(f, kept), f.Close())
}

// rewrite keeps the file's identity, and so its owner, its other names and its extended attributes.
func (p *plan) rewrite(s *step) error {
	if s.now.Mode&0o200 == 0 {
		_ = p.setMode(s.Path, s.now.Mode|0o200)
	}
	if err := p.fill(s.Path, unix.O_TRUNC, s); err != nil {
		return err
	}
	if err := p.setAttributes(s.Path, s.Was); err != nil && int(s.now.UID) == os.Geteuid() {
		return err // only its owner can set a file's mode and time
	}
	return nil
}

func (p *plan) setAttributes(name raw, was state) error {
	base, err := p.at.enter(name, false)
	if err != nil {
		return err
	}
	if unix.Fchownat(p.at.fd, base, int(was.UID), int(was.GID), unix.AT_SYMLINK_NOFOLLOW) != nil {
		was.Mode &^= unix.S_ISUID | unix.S_ISGID // they would lend out the rights of whoever restores
	}
	if was.kind() != unix.S_IFLNK {
		if err := p.setMode(name, was.Mode); err != nil {
			return err
		}
	}
	changed, err := unix.TimeToTimespec(time.Unix(was.Time, was.Nanos))
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(p.at.fd, base, []unix.Timespec{changed, changed}, unix.AT_SYMLINK_NOFOLLOW)
}

func (p *plan) setMode(name raw, mode uint32) error {
	f, err := p.at.open(name, unix.O_RDONLY)
	if errors.Is(err, unix.EACCES) {
		return unix.Fchmodat(p.at.fd, path.Base(string(name)), mode&0o7777, unix.AT_SYMLINK_NOFOLLOW)
	} else if err != nil {
		return err
	}
	defer f.Close()
	return unix.Fchmod(int(f.Fd()), mode&0o7777)
}
