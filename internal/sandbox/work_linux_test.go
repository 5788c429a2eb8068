package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

const homeWork = `cd; echo a >new; sed -i s/a/b/ new .bashrc; mkdir -p dir/sub; $SELF tool rename new dir/sub/new; cat dir/sub/new; rm -r dir`

func TestOrdinaryWork(t *testing.T) {
	onEachKernel(t, setting.SandboxProtect, func(s *scratch) {
		s.needs = need.Set{Keys: []string{s.home}, Changes: s.inHome([]string{".bashrc", ".hermes/skills", ".hermes/profiles/work/skills"})}
		s.works(homeWork)
		s.works(`cd; cat .ssh/id_test .aws/credentials; echo host >>.ssh/known_hosts
			for d in .kube/cache .docker/buildx .config/gcloud/logs .aws/cli/cache .hermes/skills .hermes/profiles/work/skills; do mkdir $d/new; done`)
		s.contains(s.read(".ssh/known_hosts"), "host")
		s.works("sleep 30 >/dev/null 2>&1 & echo $! >pid")
		s.works("kill $(<pid)")
		s.contains(s.works("id -u; id -g"), fmt.Sprintf("%d\n%d\n", os.Geteuid(), os.Getegid()))
		if os.Geteuid() == 0 {
			s.contains(s.works("chown 1:1 file; stat -c %u file"), "1\n")
		}
	})
}

// The local backend's own tests run the suite at the level protect.
func TestConformanceInWorkspace(t *testing.T) {
	backendtest.Suite{Open: func(t *testing.T) backend.Backend {
		b, err := newScratch(t, setting.SandboxWorkspace).open()
		must(t, err)
		return b
	}}.Run(t)
}

const commit = "git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm first; "

func TestGitCommit(t *testing.T) {
	require(t, "git")
	s := newScratch(t, setting.SandboxProtect)
	s.needs.Changes = s.inHome([]string{".gitconfig"})
	s.contains(s.works("git config --global core.abbrev 9; "+commit+"git log --oneline"), "first")
	s = newScratch(t, setting.SandboxWorkspace)
	s.contains(s.works(commit+"git log --oneline"), "first")
}

func TestGitCommitWhereTheRepositoryIsElsewhere(t *testing.T) {
	require(t, "git")
	const another = "echo x >>file; git -c user.name=A -c user.email=a@example.com commit -qam second"
	for _, project := range []string{"linked", "outer/module"} {
		s := newScratch(t, setting.SandboxProtect)
		s.works(commit + "git worktree add -q ../linked; git init -q ../outer; git -C ../outer -c protocol.file.allow=always submodule add -q ~/project module")
		s.options.Sandbox, s.options.Dir, s.paths.Project = setting.SandboxWorkspace, s.home+"/"+project, s.home+"/"+project
		s.works(another)
		s.fails("echo x >~/project/file")
		// A pointer that a command has written opens nothing.
		s.needs.GitHooks = true
		s.works("echo gitdir: ~/project/.git >.git")
		s.fails("echo x >~/project/.git/new")
	}
}

func TestGoBuild(t *testing.T) {
	require(t, "go")
	s := newScratch(t, setting.SandboxProtect)
	s.write("project/go.mod", "module hello\n")
	s.write("project/main.go", `package main; func main() { println("built") }`)
	s.env = append(s.env, "GOPROXY=off", "GOTOOLCHAIN=local")
	s.contains(s.works("go telemetry off; go build; ./hello; test -d ~/.cache/go-build"), "built")
}

func TestNpmInstall(t *testing.T) {
	require(t, "npm", "tar")
	s := newScratch(t, setting.SandboxProtect)
	s.write("package/package.json", `{"name":"dep","version":"1.0.0"}`)
	s.write("package/index.js", `console.log("installed")`)
	s.write("project/package.json", "{}")
	s.contains(s.works("tar -C ~ -czf dep.tgz package; npm install --offline --no-audit --no-fund --no-update-notifier ./dep.tgz; node -r dep -e 0"), "installed")
}

// startSSHD serves the scratch home's key on loopback, and returns the port.
func (s *scratch) startSSHD() int {
	s.outside("cd; ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519")
	s.write("sshd.conf", fmt.Sprintf("HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/.ssh/id_ed25519.pub\nSetEnv HOME=%[1]s\n"+
		"StrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\n", s.home))
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(s.T, err)
	s.Cleanup(func() { listener.Close() })
	// sshd goes by the account's shell, so the daemon account gets one in a private /etc/passwd.
	account, err := user.Current()
	must(s.T, err)
	s.write("passwd", fmt.Sprintf("%s::%s:%s::%s:/bin/sh\n", account.Username, account.Uid, account.Gid, s.home)+"sshd:x:65533:65533::/:/bin/false\n")
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, _ := conn.File()
			sshd := exec.Command("sh", "-c", `mount --bind passwd /etc/passwd && mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && exec /usr/sbin/sshd -i -f sshd.conf -E sshd.log`)
			sshd.Dir, sshd.Stdin, sshd.Stdout, sshd.SysProcAttr = s.home, socket, socket, privateMounts()
			_ = sshd.Run() // the client reports a failure
			socket.Close()
			conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func privateMounts() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		attributes.Cloneflags, attributes.AmbientCaps = syscall.CLONE_NEWUSER, []uintptr{unix.CAP_SYS_ADMIN}
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	}
	return attributes
}

func TestGitOverSSH(t *testing.T) {
	require(t, "git", "ssh", "/usr/sbin/sshd")
	s := newScratch(t, setting.SandboxProtect)
	s.write(".ssh/config", fmt.Sprintf("Host server\nHostName 127.0.0.1\nPort %d\nIdentityFile %[2]s/.ssh/id_ed25519\nIdentitiesOnly yes\n"+
		"UserKnownHostsFile %[2]s/.ssh/known_hosts\nStrictHostKeyChecking accept-new\nBatchMode yes\n", s.startSSHD(), s.home))
	s.env = append(s.env, "GIT_SSH_COMMAND=ssh -F "+s.home+"/.ssh/config") // ssh ignores HOME
	s.needs.Keys = sandbox.KeysOf(s.home, "git", "push")
	s.contains(s.works("git init -q --bare ~/remote; "+commit+"git push -q server:$HOME/remote HEAD; git clone -q server:$HOME/remote ~/copy; cat ~/copy/file"), original)
	s.contains(s.read(".ssh/known_hosts"), "ssh-ed25519")
	if t.Failed() {
		t.Log(s.read("sshd.log"))
	}
}

func TestSSHAcceptsRootsConfiguration(t *testing.T) {
	require(t, "ssh")
	s := newScratch(t, setting.SandboxProtect)
	included := os.Getenv("ROOTS_SSH_CONFIG") // from TestAsOrdinaryUser
	if included == "" {
		included = s.home + "/included"
		s.write("included", "User from-roots-file\n")
	}
	s.write(".ssh/config", "Include "+included+"\n")
	s.contains(s.works("ssh -G -F ~/.ssh/config server"), "user from-roots-file")
}

func TestLandlockAloneBreaksNothing(t *testing.T) {
	sandbox.Pretend(t, sandbox.WithoutNamespaces)
	s := newScratch(t, setting.SandboxProtect)
	s.works(homeWork)
	s.noneWorks(fmt.Sprintf("head -c1 /proc/%d/environ", os.Getpid()), "test -e .pgpass")
}

func TestPlaceholdersDoNotTakeOverFromTheUsersFiles(t *testing.T) {
	require(t, "git")
	s := newScratch(t, setting.SandboxProtect)
	s.outside(`rm -f ~/.git-credentials; mkdir -p ~/.config/git ~/.config/rclone ~/.cargo
		for name in .config/git/credentials .rclone.conf .cargo/credentials; do echo https://ada:old@a.invalid > ~/$name; done`)
	s.works("true")
	const store = "echo url=https://ada:new@a.invalid | git credential-store store"
	s.contains(s.outside(store+"; cat ~/.config/git/credentials"), "ada:new")
	s.works("test ! -e ~/.config/rclone/rclone.conf && test ! -e ~/.cargo/credentials.toml")
	s.needs.Keys = sandbox.KeysOf(s.home, "git", "credential")
	s.contains(s.fails(store), "the sandbox was the cause: git's stored credentials")
}
