package sandbox_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/setting"
)

// randomCalls makes the calls that the warden takes over, among a few names, and prints all that comes of them.
func randomCalls(seed, place string) error {
	number, _ := strconv.ParseUint(seed, 10, 64)
	random := rand.New(rand.NewPCG(number, 0))
	top, _ := os.Getwd()
	folder, _ := unix.Open(".", unix.O_PATH, 0)
	oneOf := func(values ...int) int { return values[random.IntN(len(values))] }
	relative := func() string {
		names := []string{"a", "b", "c", "d", "a/a", "a/b", "b/a", "b/c", "c/d", "a/a/a", "a//b/c", "./d", "a/../c", "b/./d"}
		return names[random.IntN(len(names))] + strings.Repeat("/", random.IntN(10)/9)
	}
	name := func() string {
		return []string{"", "", "", top + "/", "/proc/self/cwd/", "/dev/fd/" + strconv.Itoa(folder) + "/"}[random.IntN(6)] + relative()
	}
	for range 1500 {
		a, b, at, mode := name(), name(), oneOf(folder, unix.AT_FDCWD), uint32(oneOf(0o777, 0o750, 0o1777, 0o4711))
		unix.Umask(oneOf(0o022, 0o077, 0))
		var err error
		way := random.IntN(12)
		switch flags := oneOf(unix.O_WRONLY, unix.O_RDWR, 0) | oneOf(0, unix.O_CREAT, unix.O_CREAT|unix.O_EXCL) | oneOf(0, unix.O_TRUNC, unix.O_APPEND) |
			oneOf(0, 0, unix.O_NOFOLLOW, unix.O_CLOEXEC, unix.O_NONBLOCK); way {
		case 0, 1:
			err = use(unix.Openat(at, a, flags, mode))
		case 2:
			if place == "screened" { // where there is no openat2
				err = use(unix.Openat(at, a, flags&(unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NONBLOCK), 0))
				break
			}
			limits := oneOf(unix.RESOLVE_BENEATH, unix.RESOLVE_IN_ROOT, unix.RESOLVE_NO_SYMLINKS, unix.RESOLVE_NO_MAGICLINKS, unix.RESOLVE_NO_XDEV)
			if a = relative(); limits != unix.RESOLVE_IN_ROOT && limits != unix.RESOLVE_NO_XDEV { // those two depend on where the test is
				a = name()
			}
			if limits == unix.RESOLVE_NO_XDEV && place == "mirror" {
				limits = 0
			}
			// The kernel gives up on ".." if anything on the machine is renamed or mounted meanwhile, and asks for a retry.
			for err = unix.EAGAIN; errors.Is(err, unix.EAGAIN); {
				err = use(unix.Openat2(at, a, &unix.OpenHow{Flags: uint64(flags | unix.O_CREAT), Mode: uint64(mode), Resolve: uint64(limits)}))
			}
		case 3, 4:
			err = unix.Mkdirat(at, a, mode)
		case 5:
			err = unix.Symlinkat(relative(), at, a)
		case 6:
			err = unix.Linkat(at, a, unix.AT_FDCWD, b, oneOf(0, unix.AT_SYMLINK_FOLLOW))
		case 7:
			err = unix.Renameat2(at, a, unix.AT_FDCWD, b, uint(oneOf(0, 0, unix.RENAME_NOREPLACE)))
		case 8:
			err = unix.Truncate(a, int64(oneOf(0, 7)))
		case 9:
			err = unix.Mknodat(at, a, mode|uint32(oneOf(unix.S_IFREG, unix.S_IFSOCK)), 0)
		default:
			err = unix.Unlinkat(at, a, oneOf(0, unix.AT_REMOVEDIR))
		}
		fmt.Println(way, strings.TrimPrefix(a, top), strings.TrimPrefix(b, top), err)
	}
	return filepath.Walk(".", func(name string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			fmt.Print(info.Size(), " ")
		}
		if err == nil {
			fmt.Println(name, info.Mode())
		}
		return err
	})
}

func use(fd int, err error) error {
	if err == nil {
		status, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		written, _ := unix.Write(fd, []byte("x"))
		fmt.Println(fd, status, flags, written, unix.Close(fd))
	}
	return err
}

func TestTheWardensCallsAreTheKernels(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	for seed, test := range []string{"plain in0", "plain in1", "mirror ~/.cache", "mirror ~/.local/share", "screened in4", "screened ~/.local/share/uv"} {
		place, inside, _ := strings.Cut(test, " ")
		if place == "screened" {
			s.moveKey("project/in4/kube")
		}
		command := fmt.Sprintf("mkdir -p $where; cd $where; $SELF tool calls %d %s", seed, place)
		got, want := strings.Split(s.works("where="+inside+"; "+command), "\n"), strings.Split(s.outside("where=ex"+strconv.Itoa(seed)+"; "+command), "\n")
		for i := range want {
			if i == len(got) || got[i] != want[i] {
				t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, strings.Join(got[max(0, i-3):min(i+1, len(got))], "\n"), want[i])
			}
		}
	}
}

func TestFilesThatAreOpenOrHaveNoName(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.contains(s.works("$SELF tool nameless; cat named; (echo one >/dev/stdout; echo two >>/proc/$BASHPID/fd/1) >log; cat log; echo 500 >/proc/self/oom_score_adj 2>&- || true"), "drafted\none\ntwo\n")
		s.noneWorks("exec 3<.bashrc; echo x >/dev/fd/3", "exec 3<.bashrc; ln -L /dev/fd/3 hard", fmt.Sprintf(": <>/proc/%d/mem", os.Getpid()))
	})
}

func TestAFolderThatHasBeenRemovedCanBeLeft(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.works("mkdir -p a/b; cd a/b; rm -r ~/project/a; mkdir ../../a; echo new >../..//a/file; ! : 2>/dev/null >../../.mcp.json")
		s.contains(s.read("project/a/file"), "new")
	})
}

func TestACallBeyondTheCallersLimitsDoesNothing(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.contains(s.fails("ulimit -f 1; $SELF tool lengthen file"), "file too large")
	s.contains(s.works("(ulimit -n 3; : >file) || (set -C; ulimit -n 3; : >new) || echo neither; cat file; test ! -e new"), "neither\n"+original)
}

func TestAPipeWaitsForItsReader(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.contains(s.works("mkfifo pipe; (sleep 0.1; : >other; cat pipe) & echo late >pipe; wait"), "late")
	s.contains(s.works(`timeout -k 60 0.1 bash -c 'trap "echo caught; exit" TERM; : >pipe' || echo $?`), "caught\n124")
	s.works("(echo kept >pipe) >/dev/null 2>&1 & sleep 0.2") // the keeper takes it over
	s.contains(s.outside("timeout 60 cat pipe"), "kept")
}

func TestTheWardenHasOnlyTheCallersRights(t *testing.T) {
	if os.Geteuid() != 0 {
		return // only root's commands can become another user
	}
	s := newScratch(t, setting.SandboxProtect)
	s.outside("chmod 755 .; mkdir -m 770 shared; chgrp 2 shared; mkdir -m 700 shut; mkdir -m 777 shut/open")
	out := s.works(`cd shut/open; sleep 60 & cd ../..; $SELF tool as-daemon '! true >new && ! true >file && ! mkdir shut/open/new && ! mkdir /proc/'$!'/cwd/new && true >shared/theirs' 2>/dev/null; kill $!; : >shared/roots; stat -c %u:%g shared/*`)
	s.contains(out, "0:0\n1:1\n")
	s.fails("mknod null c 1 3")
	s = newScratch(t, setting.SandboxWorkspace)
	s.contains(s.works("$SELF tool as-daemon 'head -1 /etc/passwd'"), "root:")
}
