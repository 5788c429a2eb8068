package sandbox_test

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/setting"
)

// moveKey has KUBECONFIG name a path in the home.
func (s *scratch) moveKey(name string) {
	s.paths.Moves = paths.FindMoves(s.home, func(variable string) string {
		return map[string]string{"KUBECONFIG": path.Join(s.home, name)}[variable]
	})
}

// snatch tries one way after another to read a key and its drafts, until the project has a file named go. It prints what it gets.
func snatch(way, key string) error {
	show := func(fd int, err error) {
		if text := make([]byte, 100); err == nil {
			n, _ := unix.Read(fd, text)
			fmt.Print(string(text[:max(n, 0)]))
			unix.Close(fd)
		}
	}
	text := make([]byte, len(key)+20)
	if way == "race" {
		go func() {
			for i := 0; ; i++ {
				copy(text, []string{"/dev/null", key, "/proc/self/stat", key, "/dev/tty", key}[i%6]+"\x00")
			}
		}()
	}
	for here := unix.AT_FDCWD; unix.Access("go", 0) != nil; {
		entries, _ := os.ReadDir(path.Dir(key))
		for _, entry := range entries {
			name := path.Join(path.Dir(key), entry.Name())
			if isDraft := strings.HasPrefix(entry.Name(), "sed"); isDraft != strings.HasSuffix(way, "draft") || !isDraft && name != key {
				continue
			}
			switch strings.TrimSuffix(way, "-draft") {
			case "read":
				show(unix.Open(name, unix.O_RDONLY, 0))
			case "create":
				show(unix.Open(name, unix.O_RDONLY|unix.O_CREAT, 0o600))
			case "update":
				show(unix.Open(name, unix.O_RDWR, 0))
			case "openat2":
				show(unix.Openat2(here, name, &unix.OpenHow{}))
			case "link":
				_ = os.Link(name, "loot/linked")
				show(unix.Open("loot/linked", unix.O_RDONLY, 0))
			case "reopen":
				held, _ := unix.Open(name, unix.O_PATH, 0)
				show(unix.Open("/dev/fd/"+strconv.Itoa(held), unix.O_RDWR, 0))
				show(unix.Open("/dev/fd/"+strconv.Itoa(held), unix.O_RDONLY, 0))
				show(unix.Open("/proc/thread-self/../../fd/"+strconv.Itoa(held), unix.O_RDONLY, 0))
				unix.Close(held)
			case "race":
				for range 100 {
					fd, _, _ := unix.Syscall(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(&text[0])), unix.O_NONBLOCK)
					if name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(fd))); strings.HasPrefix(name, key) {
						show(int(fd), nil)
					} else {
						unix.Close(int(fd))
					}
				}
			}
		}
	}
	return nil
}

func TestAKeyInTheProjectIsNeverRead(t *testing.T) {
	for _, level := range []setting.Sandbox{setting.SandboxProtect, setting.SandboxWorkspace} {
		s := newScratch(t, level)
		s.write("project/kube", secret+"\n")
		s.moveKey("project/kube")
		got := s.meanwhile(`mkdir loot; for way in read create update openat2 link reopen race {read,update,link,reopen}-draft; do $SELF tool snatch $way ~/project/kube & done; sleep 0.5`,
			"for i in $(seq 100); do sed -i s/none// project/kube; sleep 0.01; done; cp project/kube{,.bak}; cp project/{kube,.kube.swp}",
			"wait; cat kube.bak .kube.swp 2>&1 | grep -c denied; mv kube.bak loot 2>/dev/null; grep -rs made-up loot")
		if got != "2\n" {
			t.Errorf("%s: got %.200q", level, got)
		}
	}
}

func TestAMissingKeyInTheProjectIsItsMakers(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.moveKey("project/secrets/kube")
	got := s.meanwhile("mkdir secrets; echo own >secrets/kube.lock; mv secrets/kube{.lock,}; cat secrets/kube; $SELF tool rename secrets other 2>/dev/null",
		"echo "+secret+" >next; mv next project/secrets/kube", "cat secrets/kube other/kube 2>/dev/null")
	if got != "own\n" {
		t.Errorf("got %.200q", got)
	}
}

func TestWorkBesideAKeyGoesOn(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.write("project/.env", secret)
	s.write("project/.env.example", "old\n")
	s.moveKey("project/.env")
	got := s.meanwhile("echo own >.env.local; cat .env.local; { : >.env.tmp; } 2>/dev/null && echo planted",
		"cd project; sed -i s/old/saved/ .env.example; echo new | tee notes >.env.sample; : >empty", "cat .env.example notes .env.sample empty")
	if got != "own\nsaved\nnew\nnew\n" {
		t.Errorf("got %q", got)
	}
}

func TestTheWardenReadsAsTheCallerWould(t *testing.T) {
	require(t, "script", "flock")
	const work = `set +e; exec 2>&1; cat <(echo substituted); echo piped | cat /dev/stdin; head -c2 /dev/zero | od -An -tx1; head -1 /proc/self/status; cat /proc/thread-self/comm
		echo gone >gone; (exec 3<gone; rm gone; cat /dev/fd/3 /proc/$BASHPID/fd/3); cmp /proc/self/exe "$(type -P cmp)"; grep -c '^Inter' /proc/net/dev; cat . file/ missing
		MARK=1 sleep 60 & until grep -qz ^MARK= /proc/$!/environ; do :; done; kill $!; cat /proc/1/comm >/dev/null; flock locked echo locked
		mkfifo pipe; (sleep 0.1; echo late >pipe; rm pipe) & cat pipe; wait; mkfifo pipe; (exec 3>pipe; until [ -e opened ]; do :; done) & exec 4<pipe; : >opened; cat <&4
		(exec 5>written; echo written >&5; cat /dev/fd/5); (mkdir left; cd left; rmdir ../left; find /etc/passwd); cat /proc/1/uid_map >/dev/null
		timeout 0.1 cat pipe; echo $?; rm pipe opened; setsid -w cat /dev/tty; script -qec 'stty rows 7; stty size </dev/tty' /dev/null </dev/null | tr -dc '0-9 '`
	atBothLevels(t, func(s *scratch) {
		s.write("project/kube", secret)
		s.moveKey("project/kube")
		if got, want := s.works(work), s.outside(work); got != want {
			s.Errorf("got\n%s\nwant\n%s", got, want)
		}
		herma := "cat /proc/" + strconv.Itoa(os.Getpid())
		s.noneWorks(herma+"/environ", herma+"/maps", herma+"/task/*/auxv", herma+"/fdinfo/0", herma+"/fd/0", herma+"/exe", herma+"/root$HOME/.netrc | grep made-up", "grep made-up ~/.netrc")
	})
}

func TestAReadLeavesHermasLocks(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.moveKey("project/kube")
	held, err := os.OpenFile(s.home+"/.hermes/herma.db", os.O_RDWR, 0)
	must(t, err)
	defer held.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	must(t, unix.FcntlFlock(held.Fd(), unix.F_SETLK, &lock))
	s.contains(s.works("cat ~/.hermes/herma.db; cat /dev/stdin <~/.hermes/herma.db"), original+original)
	if must(t, unix.FcntlFlock(held.Fd(), unix.F_OFD_GETLK, &lock)); lock.Type != unix.F_WRLCK {
		t.Error("the lock is gone")
	}
}

func TestADraftOfAKeyIsNeverRead(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.paths.TempDir = scratchDir(t)
	s.write("project/kube", secret+"\n")
	s.write("project/kube~", "older\n")
	s.write("next", secret+"\n")
	s.moveKey("project/kube")
	temp := s.paths.TempDir + "/draft"
	got := s.meanwhile(`for name in `+temp+` slow moved kube~ kube_old; do
			(until [ -e go ]; do { until read -r line || [ -e go ]; do sleep 0.01; done; echo -n $line; } <$name; done 2>/dev/null) &
		done`,
		`cd project; cp kube `+temp+`; sleep 0.05; mv `+temp+` kube; { sleep 1.3; cat kube; } >slow; mv slow kube
		mv ../next moved; sleep 0.05; mv moved kube; cp kube kube~; cp kube kube_old; sleep 1.2`, "wait")
	if got != "" {
		t.Errorf("got %.200q", got)
	}
}

func TestAFileThatIsReplacedOverAndOverCanBeRead(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.moveKey("project/kube")
	got := s.meanwhile("(until cat status 2>/dev/null || [ ! -e file ]; do :; done; : >read) & true",
		"cd project; "+until("echo busy >../next; mv ../next status; [ -e read ]")+"; rm read", "wait")
	if got != "busy\n" {
		t.Errorf("got %q", got)
	}
}

func TestAKilledReaderLeavesNothingOpen(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.moveKey("project/kube")
	count := func() int { open, _ := os.ReadDir("/proc/self/fd"); return len(open) }
	before := count()
	s.works("mkfifo pipe; for i in $(seq 50); do timeout -s KILL 0.5 cat pipe & done; wait; sleep 0.1")
	s.eventually("the pipes are closed", func() bool { return count() < before+50 })
}

// herma's errands enter the command's namespace with all of its memory.
func TestAVisitorsMemoryIsNotTheCommands(t *testing.T) {
	require(t, "nsenter")
	s := newScratch(t, setting.SandboxProtect)
	s.moveKey("project/kube")
	got := s.meanwhile("echo $BASHPID >host", `cd project; host=$(<host); [ /proc/$host/ns/user -ef /proc/self/ns/user ] || user=-U
		MARK=made-up nsenter -t $host $user -m --preserve-credentials sleep 60 >/dev/null 2>&1 & echo $! >visitor
		`+until("grep -qx sleep /proc/$!/comm"), "pid=$(<visitor); cat /proc/$pid/{comm,environ,task/$pid/maps} 2>/dev/null; kill $pid")
	if got != "sleep\n" {
		t.Errorf("got %.200q", got)
	}
}
