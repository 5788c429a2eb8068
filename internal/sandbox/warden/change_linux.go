package warden

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// errKernels leaves a call to the kernel, and so to Landlock.
var errKernels = errors.New("the kernel has to do this")

// change is one call, read once from the caller's memory. Close it.
type change struct {
	kind     kind
	to, from spot
	how      unix.OpenHow // its flags and mode are those of any kind
	device   int
	length   int64
	text     string // of a new link
	replaces bool   // or else it does nothing to a path that exists
	partOf   string // the repository that its path was a part of, when it was judged
}

func (c *change) close() {
	c.to.close()
	c.from.close()
}

// arguments gives a call's by the letters of its signature.
type arguments struct {
	letters string
	values  *[6]uint64
}

func (a arguments) has(letter byte) bool { return strings.IndexByte(a.letters, letter) >= 0 }

func (a arguments) get(letter byte, otherwise int64) uint64 {
	if i := strings.IndexByte(a.letters, letter); i >= 0 {
		return a.values[i]
	}
	return uint64(otherwise)
}

func (a arguments) lookup(who *caller, path, folder byte) (lookup, error) {
	text, err := who.text(a.get(path, 0))
	return lookup{path: text, folder: int32(a.get(folder, unix.AT_FDCWD))}, err
}

// read works out what a call is about to do.
func (c *change) read(call *Call, who *caller) error {
	args := call.arguments()
	c.kind, c.how.Flags, c.how.Mode = call.signature().kind, uint64(uint32(args.get('f', 0))), args.get('m', 0)
	to, err := args.lookup(who, 'p', 'P')
	if err != nil {
		return err
	}
	switch c.kind {
	case opens:
		if err = c.readHow(args, who); err == nil && (to.path == "/dev/null" || c.how.Flags&unix.O_PATH != 0 || c.how.Flags&(opensToWrite|unix.O_CREAT) == 0) {
			return errKernels
		}
		c.replaces = c.how.Flags&opensToWrite != 0 && !c.isExclusive()
		to.follows, to.limits = c.how.Flags&unix.O_NOFOLLOW == 0 && !c.isExclusive(), c.how.Resolve
		if who.mirrors.screens() && c.reads() {
			to.purpose = readsToo
		}
		if to.slash = entersFolder; c.how.Flags&unix.O_CREAT != 0 {
			to.slash = namesNoFile
		}
	case truncates:
		c.length = int64(args.get('n', int64(int32(args.get('i', 0)))) | args.get('N', 0)<<32)
		c.how.Flags, c.replaces, to.follows, to.slash = unix.O_WRONLY, true, true, entersFolder
	case makesNode:
		c.device = int(uint32(args.get('d', 0)))
	case makesLink:
		c.text, err = who.text(args.get('t', 0))
	case moves:
		if c.replaces = c.how.Flags&unix.RENAME_NOREPLACE == 0; c.how.Flags&unix.RENAME_EXCHANGE != 0 {
			c.kind = swaps
		}
	case removes:
		if c.replaces = true; args.has('r') {
			c.how.Flags = unix.AT_REMOVEDIR
		}
	default:
	}
	if m := who.mirrors; m.hasWritable() && to.path != "/dev/tty" { // which bash opens at its start
		if m.catchUp(); c.kind == removes && !m.mayHold(to.path) {
			return errKernels
		}
	}
	if err == nil {
		err = who.hands.actFor(who)
	}
	if err == nil && args.has('s') {
		err = c.readSource(args, who)
	}
	if err == nil {
		c.to, err = who.resolve(to)
	}
	return err
}

func (c *change) mayMake() bool {
	return c.kind != truncates && c.kind != removes && c.kind != swaps && (c.kind != opens || c.how.Flags&unix.O_CREAT != 0)
}

func (c *change) reads() bool { return c.kind == opens && c.how.Flags&unix.O_WRONLY == 0 }

func (c *change) isExclusive() bool {
	return c.how.Flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
}

// readHow drops what the older calls ignore, since openat2 refuses it.
func (c *change) readHow(args arguments, who *caller) (err error) {
	const knownFlags, withMode = 0x7fffc3, unix.O_CREAT | unix.O_TMPFILE&^unix.O_DIRECTORY
	if args.has('h') {
		c.how, err = who.openHow(args.get('h', 0), args.get('H', 0))
		return err
	}
	c.how.Flags = args.get('f', unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC) & knownFlags
	if c.how.Mode &= 0o7777; c.how.Flags&withMode == 0 {
		c.how.Mode = 0
	}
	return nil
}

func (c *change) readSource(args arguments, who *caller) error {
	from, err := args.lookup(who, 's', 'S')
	if err != nil {
		return err
	}
	if c.kind == hardLinks {
		if c.how.Flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
			return unix.EINVAL
		}
		from.follows, from.mayBeEmpty, from.slash = c.how.Flags&unix.AT_SYMLINK_FOLLOW != 0, c.how.Flags&unix.AT_EMPTY_PATH != 0, entersFolder
	}
	if c.from, err = who.resolve(from); errors.Is(err, errKernels) {
		return unix.EXDEV // it is on no disk
	} else if err == nil && c.from.isMissing() && c.kind == hardLinks {
		return unix.ENOENT
	}
	return err
}
