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
	column int // in signature.numbers
}

var abis = map[string][]abi{
	"amd64": {{unix.AUDIT_ARCH_X86_64, 0}, {unix.AUDIT_ARCH_I386, 1}},
	"arm64": {{unix.AUDIT_ARCH_AARCH64, 2}, {unix.AUDIT_ARCH_ARM, 3}},
}[runtime.GOARCH]

// kind is what a call does to its path.
type kind uint8

const (
	opens kind = iota
	truncates
	makesNode
	makesFolder
	makesLink
	hardLinks
	moves
	swaps
	removes
	locks
)

// signature is a system call that writes to a file, gives one a name, or waits for its lock.
type signature struct {
	numbers [4]uint32 // 0 where there is none
	kind    kind
	// A letter for each argument: p is the path and P its folder, s the source and S its folder, f the flags, m the mode,
	// d a device, t a link's text, h a struct open_how and H its size, n a length and N its upper half, and i a 32-bit length.
	// r is no argument, but stands for AT_REMOVEDIR.
	arguments string
}

var signatures = [...]signature{
	{[4]uint32{257, 295, 56, 322}, opens, "Ppfm"},      // openat
	{[4]uint32{2, 5, 0, 5}, opens, "pfm"},              // open
	{[4]uint32{437, 437, 437, 437}, opens, "PphH"},     // openat2
	{[4]uint32{85, 8, 0, 8}, opens, "pm"},              // creat
	{[4]uint32{76, 0, 45, 0}, truncates, "pn"},         // truncate
	{[4]uint32{0, 92, 0, 92}, truncates, "pi"},         // truncate
	{[4]uint32{0, 193, 0, 0}, truncates, "pnN"},        // truncate64
	{[4]uint32{0, 0, 0, 193}, truncates, "p-nN"},       // truncate64
	{[4]uint32{133, 14, 0, 14}, makesNode, "pmd"},      // mknod
	{[4]uint32{259, 297, 33, 324}, makesNode, "Ppmd"},  // mknodat
	{[4]uint32{83, 39, 0, 39}, makesFolder, "pm"},      // mkdir
	{[4]uint32{258, 296, 34, 323}, makesFolder, "Ppm"}, // mkdirat
	{[4]uint32{88, 83, 0, 83}, makesLink, "tp"},        // symlink
	{[4]uint32{266, 304, 36, 331}, makesLink, "tPp"},   // symlinkat
	{[4]uint32{86, 9, 0, 9}, hardLinks, "sp"},          // link
	{[4]uint32{265, 303, 37, 330}, hardLinks, "SsPpf"}, // linkat
	{[4]uint32{82, 38, 0, 38}, moves, "sp"},            // rename
	{[4]uint32{264, 302, 38, 329}, moves, "SsPp"},      // renameat
	{[4]uint32{316, 353, 276, 382}, moves, "SsPpf"},    // renameat2
	{[4]uint32{87, 10, 0, 10}, removes, "p"},           // unlink
	{[4]uint32{84, 40, 0, 40}, removes, "pr"},          // rmdir
	{[4]uint32{263, 301, 35, 328}, removes, "Ppf"},     // unlinkat
	{[4]uint32{73, 143, 32, 143}, locks, "-f"},         // flock
}

// withheld are the calls that fail as on a kernel without them. They have one number everywhere.
var withheld = [...]struct {
	number uint32
	errno  unix.Errno
}{
	{425, unix.ENOSYS},     // io_uring_setup: a ring's opens and renames would pass no filter
	{444, unix.EOPNOTSUPP}, // landlock_create_ruleset: the warden's writes would not be bound by it
}

const (
	x32          = 1 << 30 // added to a call's number, for a third way on amd64
	opensToWrite = unix.O_WRONLY | unix.O_RDWR | unix.O_TRUNC
	opensNoText  = unix.O_PATH | unix.O_DIRECTORY
)

// Filter returns the seccomp program that has the warden asked.
func Filter(extras Extras) (program []confine.Instruction) {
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
		for _, s := range signatures {
			var tests []confine.Instruction // of its flags
			flags, then := strings.IndexByte(s.arguments, 'f'), []confine.Instruction{ask}
			switch {
			case s.kind == removes && !extras.Removals, s.kind == locks && !extras.Locks:
				continue
			case s.kind == opens && extras.Reads && strings.Contains(s.arguments, "h"): // a program could change its flags after the check
				then = []confine.Instruction{answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))}
			case s.kind == opens && flags >= 0:
				if tests = when(unix.BPF_JSET, opensToWrite|unix.O_CREAT, ask); extras.Reads {
					tests = append(append(tests, when(unix.BPF_JSET, opensNoText, allow)...), ask)
				}
			case s.kind == locks:
				tests = when(unix.BPF_JSET, unix.LOCK_SH|unix.LOCK_EX, ask)
			}
			if tests != nil {
				then = slices.Concat([]confine.Instruction{load(argumentsAt + 8*flags)}, tests, []confine.Instruction{allow})
			}
			if number := s.numbers[abi.column]; number != 0 {
				body = append(body, when(unix.BPF_JEQ, number, then...)...)
			}
		}
		for _, call := range withheld {
			body = append(body, when(unix.BPF_JEQ, call.number, answer(unix.SECCOMP_RET_ERRNO|uint32(call.errno)))...)
		}
		program = slices.Concat(program, []confine.Instruction{load(archAt)}, when(unix.BPF_JEQ, abi.arch, append(body, allow)...))
	}
	return append(program, answer(unix.SECCOMP_RET_KILL_PROCESS))
}

func (c *Call) signature() signature {
	column := abis[slices.IndexFunc(abis, func(a abi) bool { return a.arch == c.Arch })].column
	return signatures[slices.IndexFunc(signatures[:], func(s signature) bool { return s.numbers[column] == c.Number&^x32 })]
}

func (c *Call) arguments() arguments { return arguments{c.signature().arguments, &c.Arguments} }
