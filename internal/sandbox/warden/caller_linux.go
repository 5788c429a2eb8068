package warden

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/thread"
)

// caller is a thread that waits in a system call.
type caller struct {
	thread  int
	disk    int // the root of the files that the warden writes
	mirrors *mirrors
	hands   *hands // which act for it
	state   string // its status in /proc, once that is needed
}

func (c *caller) proc(name string) string { return "/proc/" + strconv.Itoa(c.thread) + "/" + name }

func (c *caller) read(address uint64, into []byte) error {
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	n, err := unix.ProcessVMReadv(c.thread, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if err == nil && n < len(into) {
		return unix.EFAULT
	}
	return err
}

// openHow refuses a longer struct that asks for more, as a kernel does that does not know the rest.
func (c *caller) openHow(address, size uint64) (unix.OpenHow, error) {
	const largest = 4096
	if size < unix.SizeofOpenHow {
		return unix.OpenHow{}, unix.EINVAL
	} else if size > largest {
		return unix.OpenHow{}, unix.E2BIG
	}
	var words [largest / 8]uint64
	err := c.read(address, unsafe.Slice((*byte)(unsafe.Pointer(&words)), size))
	if slices.Max(words[3:]) != 0 {
		err = unix.E2BIG
	}
	return unix.OpenHow{Flags: words[0], Mode: words[1], Resolve: words[2]}, err
}

// text reads in steps that never cross a page, since the next may not be mapped.
func (c *caller) text(address uint64) (string, error) {
	const step = 512
	var text []byte
	for len(text) < unix.PathMax {
		piece := make([]byte, step-address%step)
		if err := c.read(address, piece); err != nil {
			return "", err
		}
		piece, _, ends := bytes.Cut(piece, []byte{0})
		if text, address = append(text, piece...), address+uint64(len(piece)); ends {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

// status returns a row of the caller's status, or "" if it has been killed.
func (c *caller) status(name string) string {
	if c.state == "" {
		c.state = readWhole(c.proc("status"))
	}
	_, row, _ := strings.Cut(c.state, "\n"+name+":")
	row, _, _ = strings.Cut(row, "\n")
	return strings.TrimSpace(row)
}

// readWhole takes a file that one read fills. With os.ReadFile, this would be a third of the warden's time.
func readWhole(name string) string { return readWholeAt(unix.AT_FDCWD, name) }

func readWholeAt(dir int, name string) string {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	for text := make([]byte, 2048); ; text = make([]byte, 4*len(text)) {
		if n, _ := unix.Pread(fd, text, 0); n < len(text) {
			return string(text[:max(n, 0)])
		}
	}
}

// number returns one of a row's numbers. Without it, it returns one with every bit set, which is no id.
func (c *caller) number(name string, column, base int) uint64 {
	if row := strings.Fields(c.status(name)); column < len(row) {
		if n, err := strconv.ParseUint(row[column], base, 64); err == nil {
			return n
		}
	}
	return 1<<64 - 1
}

// interruption returns what a call that blocks would fail with now, or nil.
func (c *caller) interruption() error {
	const restarts unix.Errno = 512 // ERESTARTSYS, which the kernel replaces as it delivers the signal
	c.state = ""
	open := ^c.number("SigBlk", 0, 16)
	switch own, shared := c.number("SigPnd", 0, 16)&open != 0, c.number("ShdPnd", 0, 16)&open != 0; {
	case own, shared && c.status("Threads") == "1", c.isBeingStopped():
		return restarts
	case shared: // another thread may take it
		return unix.EINTR
	}
	return nil
}

// isBeingStopped asks another of the caller's threads, since no signal is pending by then.
func (c *caller) isBeingStopped() bool {
	threads, _ := list(unix.AT_FDCWD, c.proc("task")) // it has been killed
	i := slices.IndexFunc(threads, func(id string) bool { return id != strconv.Itoa(c.thread) })
	return i >= 0 && strings.Contains(readWhole(c.proc("task/"+threads[i]+"/status")), "\nState:\tT")
}

// isOneOf goes by the name that the caller was started under, which the kernel cuts short. Another program could take it.
func (c *caller) isOneOf(programs []string) bool {
	const longest = 15
	name, _ := os.ReadFile(c.proc("comm")) // it has been killed
	return slices.ContainsFunc(programs, func(program string) bool { return program[:min(len(program), longest)]+"\n" == string(name) })
}

// nameOf returns the path of a descriptor, or of the working folder.
func (c *caller) nameOf(fd int32) (string, error) {
	own, err := c.descriptor(fd)
	if err != nil {
		return "", err
	}
	defer unix.Close(own)
	return c.nameOfOwn(own)
}

func (c *caller) nameOfOwn(own int) (string, error) {
	name, err := os.Readlink(ownFile(own))
	if err == nil {
		err = c.check(name, describe(own))
	}
	return name, err
}

// check fails unless a folder has the path that /proc gives for it. One that has left its mount is given another's.
func (c *caller) check(name string, held unix.Statx_t) error {
	if !isFolder(held) {
		return nil
	}
	return c.hands.unbound(func() error {
		if isSame(held, identify(c.disk, "."+name)) || c.mirrors.Mirrors[name] != nil && isSame(held, c.mirrors.inSkeleton(name)) {
			return nil
		}
		return unix.ENOENT
	})
}

func ownFile(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// descriptor opens the place of one of the caller's.
func (c *caller) descriptor(fd int32) (int, error) {
	if fd == unix.AT_FDCWD {
		return unix.Open(c.proc("cwd"), unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	own, err := unix.Open(c.proc("fd/"+strconv.Itoa(int(fd))), unix.O_PATH|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.ENOENT):
		return -1, unix.EBADF
	case errors.Is(err, unix.EACCES): // /proc does not list those of a process that has turned off core dumps
		err = borrow(int(c.number("Tgid", 0, 10)), int(fd), func(copied int) error {
			name := "/proc/self/task/" + strconv.Itoa(unix.Gettid()) + "/fd/" + strconv.Itoa(copied)
			return asHerma(func() (err error) { own, err = unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0); return err })
		})
	}
	return own, err
}

// borrow uses a copy of a process's descriptor, on a thread with descriptors of its own. Closing one of this process's would drop its locks on the file.
func borrow(pid, fd int, use func(copied int) error) error {
	done := make(chan error)
	thread.Apart(func() {
		process, copied, err := -1, -1, unix.Unshare(unix.CLONE_FILES)
		if err == nil {
			process, err = unix.PidfdOpen(pid, 0)
		}
		if err == nil {
			copied, err = unix.PidfdGetfd(process, fd, 0)
		}
		if err == nil {
			err = use(copied)
			unix.Close(copied)
		}
		done <- err
	})
	return <-done
}

func (c *caller) isGit() bool { return c.isOneOf([]string{"git"}) }
