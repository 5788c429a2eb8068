package warden

import (
	"bytes"
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// caller is a thread that waits in a system call.
type caller struct {
	thread int
	disk   disk
}

// lookup is a path as a call gives it.
type lookup struct {
	address uint64
	folder  int32 // a descriptor, from which a relative path starts
	isRoot  bool  // an absolute one does too
	follows bool  // a link at its end
}

func (c caller) proc(name string) string { return "/proc/" + strconv.Itoa(c.thread) + "/" + name }

func (c caller) read(address uint64, into []byte) error {
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	n, err := unix.ProcessVMReadv(c.thread, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if err == nil && n < len(into) {
		return unix.EFAULT
	}
	return err
}

func (c caller) openHow(address uint64) (how unix.OpenHow, err error) {
	err = c.read(address, unsafe.Slice((*byte)(unsafe.Pointer(&how)), unsafe.Sizeof(how)))
	return how, err
}

// text reads in steps that never cross a page, since the next may not be mapped.
func (c caller) text(address uint64) (string, error) {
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

func (c caller) folder(fd int32) (string, error) {
	if fd == unix.AT_FDCWD {
		return os.Readlink(c.proc("cwd"))
	}
	name, err := os.Readlink(c.proc("fd/" + strconv.Itoa(int(fd))))
	if errors.Is(err, unix.ENOENT) {
		return "", unix.EBADF
	} else if !errors.Is(err, unix.EACCES) {
		return name, err
	}
	// /proc does not list the descriptors of a process that has turned off core dumps.
	pid, _ := strconv.Atoi(c.id("NStgid", 0)) // 0 is refused
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(process)
	own, err := unix.PidfdGetfd(process, int(fd), 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(own)
	return os.Readlink(ownFile(own))
}

func ownFile(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// id returns one of the caller's ids, as it is some PID namespaces below this one.
func (c caller) id(name string, depth int) string {
	status, _ := os.ReadFile(c.proc("status")) // it has been killed
	_, row, _ := strings.Cut(string(status), "\n"+name+":")
	row, _, _ = strings.Cut(row, "\n")
	if ids := strings.Fields(row); depth < len(ids) {
		return ids[depth]
	}
	return "0"
}

// isOneOf goes by the name that the caller was started under, which the kernel cuts short. Another program could take it.
func (c caller) isOneOf(programs []string) bool {
	const longest = 15
	name, _ := os.ReadFile(c.proc("comm")) // it has been killed
	return slices.ContainsFunc(programs, func(program string) bool { return program[:min(len(program), longest)]+"\n" == string(name) })
}

// link is readlink, as the caller would be answered.
func (c caller) link(name string) (string, error) {
	target, err := c.disk.link(name)
	if name != "/proc/self" && name != "/proc/thread-self" {
		return target, err
	}
	depth := 0
	if target == "" { // the sandbox has its own processes, and this is not one of them
		depth = 1
	}
	if target = c.id("NStgid", depth); name == "/proc/thread-self" {
		target += "/task/" + c.id("NSpid", depth)
	}
	return target, nil
}

// resolve follows a path as the kernel will. It returns "" for a file that the caller can write already.
func (c caller) resolve(l lookup) (string, error) {
	const mostLinks = 40
	rest, err := c.text(l.address)
	if err != nil {
		return "", err
	}
	root := sync.OnceValues(func() (string, error) {
		if l.isRoot {
			return c.folder(l.folder)
		}
		return os.Readlink(c.proc("root"))
	})
	var at string
	if path.IsAbs(rest) {
		at, err = root()
	} else if at, err = c.folder(l.folder); err == nil && !path.IsAbs(at) {
		err = unix.ENOTDIR
	}
	for links := 0; err == nil && rest != ""; {
		var part, target string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, part)
		if part == ".." {
			if top, _ := root(); at == top {
				continue
			}
		}
		isLast := strings.Trim(rest, "/") == ""
		if len(next) > len(at) && (l.follows || !isLast) {
			target, err = c.link(next)
		}
		switch isDescriptor := word.Below(next, "/proc"); {
		case target == "":
			at = next
		case links == mostLinks:
			err = unix.ELOOP
		case isDescriptor && isLast && c.disk.isOpenToWrite(next):
			return "", nil
		default:
			if links, rest = links+1, target+"/"+rest; path.IsAbs(target) && isDescriptor {
				at = "/"
			} else if path.IsAbs(target) {
				at, err = root()
			}
		}
	}
	return at, err
}
