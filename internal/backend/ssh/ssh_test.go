package ssh

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

func server(t *testing.T, file string) string {
	return filepath.Join(backendtest.Need(t, "HERMA_TEST_SSH_DIR"), file)
}

func settings(t *testing.T, environ ...string) *setting.Backend {
	return backendtest.Settings(t, append([]string{
		"TERMINAL_SSH_HOST=127.0.0.1", "TERMINAL_SSH_PORT=" + backendtest.Need(t, "HERMA_TEST_SSH_PORT"),
		"TERMINAL_SSH_KEY=" + server(t, "id"), "TERMINAL_CWD=" + t.TempDir(),
	}, environ...)...)
}

func open(t *testing.T, cfg *setting.Backend, notices io.Writer) (*Place, backend.Backend) {
	options := remote.Options{Session: "test", Notices: notices}
	place, err := New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	return place, backendtest.Closing(t, remote.New(place, options))
}

func userFile(t *testing.T, cfg *setting.Backend, name, text string) {
	backendtest.Write(t, filepath.Join(cfg.Home.User, ".ssh", name), text)
}

func refused(t *testing.T, cfg *setting.Backend, want string) {
	t.Helper()
	_, b := open(t, cfg, nil)
	if _, err := b.Run(t.Context(), backend.Command{Text: "true"}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func newKey(t *testing.T) (file, public string) {
	file = filepath.Join(t.TempDir(), "key")
	if out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	data, err := os.ReadFile(file + ".pub")
	if err != nil {
		t.Fatal(err)
	}
	return file, string(data)
}

func TestConformance(t *testing.T) {
	var held *master
	backendtest.Suite{
		Open: func(t *testing.T) backend.Backend {
			place, b := open(t, settings(t), nil)
			backendtest.Expect(t, b, "true", "")
			held = place.master
			return b
		},
		Released: func(t *testing.T, _ backend.Backend) {
			if _, err := os.Stat(held.dir); err == nil || held.alive() {
				t.Errorf("the connection or its folder is left: %v", err)
			}
		},
	}.Run(t)
}

func TestTildeIsTheRemoteHome(t *testing.T) {
	t.Parallel()
	home := server(t, "home")
	dir, err := os.MkdirTemp(home, "it's $a ")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.Remove(dir) })
	for cwd, want := range map[string]string{".": home, "~/" + filepath.Base(dir): dir} {
		_, b := open(t, settings(t, "TERMINAL_CWD="+cwd), nil)
		if got, err := b.Info(t.Context()); got != (backend.Info{Home: home, Dir: want}) {
			t.Errorf("%s: %+v, %v", cwd, got, err)
		}
	}
	refused(t, settings(t, "TERMINAL_CWD=~/missing"), "change terminal.cwd")
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	cfg, notices := settings(t), &backendtest.Notices{}
	userFile(t, cfg, "config", "StrictHostKeyChecking yes\n")
	refused(t, cfg, "its host key is not known")

	userFile(t, cfg, "config", "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n")
	_, b := open(t, cfg, notices)
	backendtest.Expect(t, b, "true", "")
	got, _ := os.ReadFile(filepath.Join(cfg.Home.User, ".ssh/known_hosts"))
	want, _ := os.ReadFile(server(t, "host.pub"))
	if !bytes.Contains(got, bytes.Fields(want)[1]) || !strings.Contains(notices.String(), "is a new host") {
		t.Errorf("known_hosts %q, notices %q", got, notices)
	}

	_, other := newKey(t)
	userFile(t, cfg, "known_hosts", fmt.Sprintf("[127.0.0.1]:%d %s", cfg.Terminal.SSH.Port, other))
	refused(t, cfg, "its host key has changed")
}

func TestConfigFileAndAgent(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "a")
	key := server(t, "id")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = agent.Process.Kill(), agent.Wait() })
	backendtest.Eventually(t, "the agent has the key", func() bool {
		add := exec.Command("ssh-add", key)
		add.Env = []string{"SSH_AUTH_SOCK=" + socket}
		return add.Run() == nil
	})
	cfg := backendtest.Settings(t, "TERMINAL_SSH_HOST=worker", "SSH_AUTH_SOCK="+socket)
	userFile(t, cfg, "config", "Host worker\nHostName 127.0.0.1\nIdentityFile none\nForwardAgent yes\nRequestTTY force\nRemoteCommand false\nPort "+os.Getenv("HERMA_TEST_SSH_PORT"))
	place, b := open(t, cfg, nil)
	if got, err := place.Check(t.Context()); err != nil || !strings.Contains(got, server(t, "home")) || !strings.Contains(got, "new host") {
		t.Errorf("Check = %q, %v", got, err)
	}
	backendtest.Expect(t, b, `echo "agent ${SSH_AUTH_SOCK-not forwarded}"`, "agent not forwarded\n")
}

func TestFailuresNameTheFix(t *testing.T) {
	t.Parallel()
	cfg := settings(t)
	cfg.Terminal.SSH.Key, _ = newKey(t)
	refused(t, cfg, "ssh-add")
	refused(t, settings(t, "TERMINAL_SSH_KEY="+t.TempDir()+"/missing"), "terminal.ssh_key")
	r := newRelay(t)
	r.Close()
	refused(t, settings(t, r.setting()), "terminal.ssh_port")
}

func TestUnsafeNames(t *testing.T) {
	for _, settings := range []setting.SSH{{}, {Host: "-oProxyCommand=x"}, {Host: "a`b`"}, {Host: "a\nb"}, {Host: "a", User: "$(b)"}} {
		if checkSettings(settings) == nil {
			t.Errorf("accepted %+v", settings)
		}
	}
}

// relay stands between ssh and sshd, to count connections and to cut them.
type relay struct {
	net.Listener
	mutex sync.Mutex
	conns []net.Conn
}

func newRelay(t *testing.T) *relay {
	address := "127.0.0.1:" + backendtest.Need(t, "HERMA_TEST_SSH_PORT")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	r := &relay{Listener: listener}
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for near, err := r.Accept(); err == nil; near, err = r.Accept() {
			if far, err := net.Dial("tcp", address); err == nil {
				r.mutex.Lock()
				r.conns = append(r.conns, near)
				r.mutex.Unlock()
				go pass(near, far)
				go pass(far, near)
			}
		}
	}()
	return r
}

func (r *relay) setting() string {
	return fmt.Sprint("TERMINAL_SSH_PORT=", r.Addr().(*net.TCPAddr).Port)
}

// cut closes every connection, and returns how many there were.
func (r *relay) cut() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	n := len(r.conns)
	r.conns = nil
	return n
}

func (r *relay) Write(data []byte) (int, error) {
	r.cut()
	return len(data), nil
}

func TestOneConnectionThatComesBack(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	_, b := open(t, settings(t, r.setting()), nil)
	for range 3 {
		backendtest.Expect(t, b, "echo x >>runs", "")
	}
	if n := r.cut(); n != 1 {
		t.Errorf("%d connections for three commands", n)
	}
	backendtest.Expect(t, b, "wc -l <runs", "3\n")

	_, err := b.Run(t.Context(), backend.Command{Text: "echo $$ >pid; echo x >>runs; echo cut now; sleep 50", Stdout: r})
	if err == nil || !strings.Contains(err.Error(), "not tried again") {
		t.Errorf("with the connection cut: %v", err)
	}
	backendtest.Expect(t, b, "wc -l <runs; ! grep -qs '^State:.[RS]' /proc/$(<pid)/status", "4\n")
}
