package warden

import (
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// abi is one way to make system calls. A 64-bit kernel has another for 32-bit programs.
type abi struct {
	arch   uint32
	column int // in call.numbers
}

var abis = map[string][]abi{
	"amd64": {{unix.AUDIT_ARCH_X86_64, 0}, {unix.AUDIT_ARCH_I386, 1}},
	"arm64": {{unix.AUDIT_ARCH_AARCH64, 2}, {unix.AUDIT_ARCH_ARM, 3}},
}[runtime.GOARCH]

// call is a system call that writes to a file, or gives one a name.
type call struct {
	numbers [4]uint32 // 0 where there is none
	kind    kind
	// A letter for each argument: p is the path and P its folder, s the source and S its folder,
	// f the flags, and h a struct that starts with them.
	arguments string
}

var calls = [...]call{
	{[4]uint32{257, 295, 56, 322}, writes, "Ppf"},      // openat
	{[4]uint32{2, 5, 0, 5}, writes, "pf"},              // open
	{[4]uint32{437, 437, 437, 437}, writes, "Pph"},     // openat2
	{[4]uint32{85, 8, 0, 8}, writes, "p"},              // creat
	{[4]uint32{76, 92, 45, 92}, writes, "p"},           // truncate
	{[4]uint32{0, 193, 0, 193}, writes, "p"},           // truncate64
	{[4]uint32{133, 14, 0, 14}, makesNode, "p"},        // mknod
	{[4]uint32{259, 297, 33, 324}, makesNode, "Pp"},    // mknodat
	{[4]uint32{83, 39, 0, 39}, makesFolder, "p"},       // mkdir
	{[4]uint32{258, 296, 34, 323}, makesFolder, "Pp"},  // mkdirat
	{[4]uint32{88, 83, 0, 83}, makesLink, "-p"},        // symlink
	{[4]uint32{266, 304, 36, 331}, makesLink, "-Pp"},   // symlinkat
	{[4]uint32{86, 9, 0, 9}, hardLinks, "sp"},          // link
	{[4]uint32{265, 303, 37, 330}, hardLinks, "SsPpf"}, // linkat
	{[4]uint32{82, 38, 0, 38}, moves, "sp"},            // rename
	{[4]uint32{264, 302, 38, 329}, moves, "SsPp"},      // renameat
	{[4]uint32{316, 353, 276, 382}, moves, "SsPpf"},    // renameat2
	{[4]uint32{87, 10, 0, 10}, removes, "p"},           // unlink
	{[4]uint32{263, 301, 35, 328}, removes, "Pp"},      // unlinkat
}

const (
	x32          = 1 << 30 // added to a call's number, for a third way on amd64
	ioUringSetup = 425     // a ring's opens and renames would pass no filter
	opensToWrite = unix.O_WRONLY | unix.O_RDWR | unix.O_TRUNC
)

// Filter returns the seccomp program that has the warden asked, or nil for an architecture that it does not know.
// Removals need it only where they would be a way out: a file that is replaced from outside could go before it is covered again.
func Filter(withRemovals bool) (program []confine.Instruction) {
	const numberAt, archAt, argumentsAt = 0, 4, 16 // in struct seccomp_data
	load := func(at int) confine.Instruction {
		return confine.Instruction{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(at)}
	}
	answer := func(k uint32) confine.Instruction { return confine.Instruction{Code: unix.BPF_RET | unix.BPF_K, K: k} }
	when := func(test uint16, k uint32, then ...confine.Instruction) []confine.Instruction {
		return append([]confine.Instruction{{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jf: uint8(len(then))}}, then...)
	}
	ask, allow := answer(unix.SECCOMP_RET_USER_NOTIF), answer(unix.SECCOMP_RET_ALLOW)
	for _, abi := range abis {
		body := []confine.Instruction{load(numberAt), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: ^uint32(x32)}}
		for _, c := range calls {
			then := []confine.Instruction{ask}
			if flags := strings.IndexByte(c.arguments, 'f'); c.kind == writes && flags >= 0 {
				then = slices.Concat([]confine.Instruction{load(argumentsAt + 8*flags)}, when(unix.BPF_JSET, opensToWrite|unix.O_CREAT, ask), []confine.Instruction{allow})
			}
			if number := c.numbers[abi.column]; number != 0 && (c.kind != removes || withRemovals) {
				body = append(body, when(unix.BPF_JEQ, number, then...)...)
			}
		}
		body = append(body, when(unix.BPF_JEQ, ioUringSetup, answer(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)))...)
		program = slices.Concat(program, []confine.Instruction{load(archAt)}, when(unix.BPF_JEQ, abi.arch, append(body, allow)...))
	}
	if program == nil {
		return nil
	}
	return append(program, answer(unix.SECCOMP_RET_KILL_PROCESS))
}

// request is struct seccomp_notif.
type request struct {
	id        uint64
	thread    uint32
	_         uint32
	number    uint32
	arch      uint32
	_         uint64
	arguments [6]uint64
}

func (r *request) call() call {
	column := abis[slices.IndexFunc(abis, func(a abi) bool { return a.arch == r.arch })].column
	return calls[slices.IndexFunc(calls[:], func(c call) bool { return c.numbers[column] == r.number&^x32 })]
}

// change reads what a call is about to do.
func (r *request) change(who caller) (c change, err error) {
	call := r.call()
	argument := func(letter byte, otherwise int64) uint64 {
		if i := strings.IndexByte(call.arguments, letter); i >= 0 {
			return r.arguments[i]
		}
		return uint64(otherwise)
	}
	to := lookup{folder: int32(argument('P', unix.AT_FDCWD)), address: argument('p', 0)}
	from := lookup{folder: int32(argument('S', unix.AT_FDCWD)), address: argument('s', 0)}
	switch c.kind = call.kind; c.kind {
	case writes:
		flags := argument('f', unix.O_WRONLY)
		if strings.Contains(call.arguments, "h") {
			how, err := who.openHow(argument('h', 0))
			if flags, to.isRoot = how.Flags, how.Resolve&unix.RESOLVE_IN_ROOT != 0; err != nil || flags&(opensToWrite|unix.O_CREAT) == 0 {
				return change{}, err
			}
		}
		c.replaces = flags&opensToWrite != 0
		to.follows = flags&unix.O_NOFOLLOW == 0 && flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL
	case removes:
		c.replaces = true
	case hardLinks:
		from.follows = argument('f', 0)&unix.AT_SYMLINK_FOLLOW != 0
	case moves:
		if c.replaces = argument('f', 0)&unix.RENAME_NOREPLACE == 0; argument('f', 0)&unix.RENAME_EXCHANGE != 0 {
			c.kind = swaps
		}
	default:
	}
	if c.path, err = who.resolve(to); err == nil && strings.Contains(call.arguments, "s") {
		c.from, err = who.resolve(from)
	}
	return c, err
}
