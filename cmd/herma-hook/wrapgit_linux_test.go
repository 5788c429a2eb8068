package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// await is a function for scripts. It waits until a test holds, and fails after a minute.
const await = `await() { for i in $(seq 1200); do eval "$1" && return; sleep 0.05; done; echo "never: $1"; exit 1; }; `

// fails is another. It ends the script if a command works.
const fails = `fails() { if "$@" 2>/dev/null; then echo "worked: $*"; exit 1; fi; }; `

// startServer runs a program until the test ends, and returns once it listens.
func (u *user) startServer(network, address, program string, args ...string) {
	cmd := u.command("", program, args...)
	if cmd.Stderr = os.Stderr; cmd.Start() != nil {
		u.Fatal("cannot start " + program)
	}
	u.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	for range 1200 {
		if conn, err := net.Dial(network, address); err == nil {
			conn.Close()
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	u.Fatal(program + " never listened")
}

func TestWrapClonesAndPushesOverSSH(t *testing.T) {
	if os.Geteuid() != 0 {
		unavailable(t, "sshd needs root")
	}
	u := wrapUser(t, "git", "ssh", "ssh-agent", "/usr/sbin/sshd")
	if u == nil {
		return
	}
	const port = "2222" // the network is this test's own
	u.write("sshd.conf", fmt.Sprintf("ListenAddress 127.0.0.1:%s\nHostKey %s/host\nAuthorizedKeysFile %[2]s/.ssh/id_ed25519.pub\n"+
		"PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nSetEnv HOME=%[2]s\n", port, u.home))
	u.sh(`mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/host; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
		echo "[127.0.0.1]:` + port + ` $(cat ~/host.pub)" >~/.ssh/known_hosts
		git init -q --bare -b main ~/remote; git init -q -b main; git add .; ` + commit + ` -m first; git push -q ~/remote main main:old
		mount -t tmpfs -o mode=755 none /run; mkdir /run/sshd`)
	u.startServer("tcp", "127.0.0.1:"+port, "/usr/sbin/sshd", "-D", "-e", "-f", u.home+"/sshd.conf")
	u.startServer("unix", "/run/agent", "ssh-agent", "-D", "-a", "/run/agent")
	// ssh takes its folder from the account, not from HOME.
	u.env = append(u.env, "SSH_AUTH_SOCK=/run/agent", "GIT_SSH_COMMAND=ssh -F none -o IdentityFile=none -o BatchMode=yes -o UserKnownHostsFile="+u.home+"/.ssh/known_hosts")
	u.sh("ssh-add -q ~/.ssh/id_ed25519")
	remote := "ssh://root@127.0.0.1:" + port + u.home + "/remote"
	// With no port named, none is forwarded, so ssh has only the proxy.
	out, status := u.run("", bin+"/herma", "wrap", "--allow-host", "127.0.0.1", "--", "sh", "-ec", `! cat ~/.ssh/id_ed25519; git remote add origin `+remote+`
		git fetch -q; git checkout -q -b old origin/old; git checkout -q -b new; `+commit+` --allow-empty -m second; git push -qu origin new
		git clone -qb new `+remote+` copy; cd copy; `+commit+` --allow-empty -m third; git push -q`)
	if status != 0 || strings.Contains(out, "error") || strings.Contains(out, "set aside") || strings.Contains(out, "not kept") {
		t.Fatalf("status %d\n%s", status, out)
	}
	u.wants(out, "git has new addresses in: remote.origin.url")
	u.wants(u.sh("git -C ~/remote log --format=%s new; git branch -vv; git -C copy branch -vv"), "third\nsecond\nfirst", "[origin/old] first", "[origin/new] second", "[origin/new] third")
}

func TestWrapKeepsOnlyPlainGitSettings(t *testing.T) {
	u := wrapUser(t, "git")
	if u == nil {
		return
	}
	u.sh("git init -q; git config core.editor mine; git config pull.ff only; echo '# a note' >>.git/config")
	cmd, out := u.startWrapped(await + `git init -q; git sparse-checkout set a; git config user.name Inside; git config --unset pull.ff; git config core.fsmonitor ./planted
		git config core.editor planted; git config remote.a.url 'ext::planted'; git config include.path ../planted; echo ready
		await '[ "$(git config user.email)" = outside@example.com ]'; await '[ -L .git/config ]'; ! rm .git/config 2>/dev/null; git config core.editor`)
	u.sh(await + `await '[ "$(git config user.name)" = Inside ]'; ! grep planted .git/config; git config user.email outside@example.com`)
	rest, _ := io.ReadAll(out)
	if err := cmd.Wait(); err != nil || strings.Contains(string(rest), "replaced") || strings.Contains(string(rest), "set aside") {
		t.Errorf("%v\n%s", err, rest)
	}
	u.wants(string(rest), "planted\n", "not kept", "core.fsmonitor", "remote.a.url")
	settings := u.read("project/.git/config")
	if u.wants(settings, "mine", "filemode = true", "# a note", "Inside", "outside@"); strings.Contains(settings, "planted") || strings.Contains(settings, "only") {
		t.Errorf("the settings hold %s", settings)
	}
}

func TestWrapSetsAsideWhatOtherRepositoriesWouldRun(t *testing.T) {
	u := wrapUser(t, "git")
	if u == nil {
		return
	}
	u.sh("git init -q; git add .; " + commit + " -m first; git clone -q . old; git -C old config core.editor mine")
	u.write("project/old/.git/hooks/pre-commit", "mine")
	out, status := u.wrap("--", "sh", "-ec", await+fails+`git clone -q . new; git worktree add -q tree; git init -q --bare deep/bare
		git -c protocol.file.allow=always submodule -q add ./old part
		echo planted >new/.git/hooks/pre-push; await '[ ! -e new/.git/hooks/pre-push ]'
		fails sh -c 'echo planted >old/.git/hooks/pre-commit'; fails git -C old config core.fsmonitor planted
		echo planted >.git/modules/part/hooks/post-merge; git -C old checkout -qb other origin/HEAD
		for name in new deep/bare part; do git -C $name config core.fsmonitor planted; done; git -C old config user.name Inside
		mkdir pointer; echo "gitdir: $XDG_CACHE_HOME" >pointer/.git; chmod 100 deep`)
	if status != 0 {
		t.Fatalf("status %d\n%s", status, out)
	}
	u.wants(out, "set aside", "new/.git/hooks/pre-push.set-aside", "kept from being written", "old/.git/hooks/pre-commit, old/.git/config")
	if live := u.sh("grep -rl planted . | grep -v set-aside || true"); live != "" || u.has("project/pointer/.git") {
		t.Errorf("still in force: %s", live)
	}
	u.wants(u.sh("cat old/.git/hooks/pre-commit; git -C old config --local -l; git -C new remote; git -C tree log; git -C part status -s; cat new/.git/config.set-aside"),
		"minecore", "core.editor=mine", "user.name=Inside", "origin", "first", "planted")
}

func TestWrapCoversWhatIsReplacedFromOutside(t *testing.T) {
	u := wrapUser(t)
	if u == nil {
		return
	}
	for _, name := range []string{".netrc", ".config/git/credentials", ".vimrc", "gone", "project/.mcp.json", "project/opencode.json"} {
		u.write(name, "old")
	}
	u.write("project/.env", "DOT_TOKEN="+shopToken+"\n")
	u.write(".hermes/config.yaml", "security: {egress: {credentials: {DOT_TOKEN: [shop.example]}}}\n")
	cmd, out := u.startWrapped(await + fails + `echo ready
		until [ -e go ]; do for name in ~/.netrc* ~/.config/git/cred* ~/.aws/credentials .env .env.lock; do
			! { read -r line <$name; } 2>/dev/null || [ "$line" != new ] || echo "read $line"; ! { echo planted >>.mcp.json; } 2>/dev/null; fails rm .mcp.json
		done; done
		await '[ ! -w .mcp.json ] && [ ! -e ~/gone ] && [ -s ~/notes ] && [ -s ~/.config/editor/a ] && grep -q plain ~/.vimrc && grep -q DOT_TOKEN .env'; cat .mcp.json
		fails sh -c 'echo planted >opencode.json'; fails touch ~/notes`)
	u.sh(`for i in $(seq 50); do for name in ~/.netrc ~/.config/git/credentials .mcp.json .env; do echo new >$name.lock; mv $name.lock $name; done; done
		mkdir ~/.aws ~/.config/editor; echo new >~/.aws/credentials; echo plain | tee ~/notes ~/.config/editor/a >~/draft; mv ~/draft ~/.vimrc
		rm opencode.json ~/gone; sleep 2; touch go`)
	rest, _ := io.ReadAll(out)
	if err := cmd.Wait(); err != nil || strings.Contains(string(rest), "read new") || u.read("project/.mcp.json") != "new\n" {
		t.Errorf("%v\n%s", err, rest)
	}
	u.wants(string(rest), "new\n")
}

// A change from outside stands in for one that the warden lets through, to be vetted.
func TestWrapClearsUpAfterAKill(t *testing.T) {
	u := wrapUser(t, "git")
	if u == nil {
		return
	}
	u.sh("git init -q; git init -q old; git -C old config core.editor mine; echo mine >old/.git/hooks/pre-commit")
	cmd, _ := u.startWrapped("echo ready; sleep 60")
	u.sh(fmt.Sprintf(`kill -STOP %d; echo mine >.mcp.json; echo planted >old/.git/hooks/pre-commit; git -C old config core.pager planted
		git init -q new; echo planted >new/.git/hooks/pre-push; kill -KILL %[1]d`, cmd.Process.Pid))
	_ = cmd.Wait() // it was killed
	u.sh(await + `await '! grep -rl planted . | grep -qv set-aside && [ -e old/.git/hooks/pre-commit ]'`)
	u.wants(u.sh("cat .mcp.json old/.git/hooks/pre-commit; git -C old config core.editor"), "mine\nmine\nmine\n")
}

func TestWrapOverridesAProxyInAToolsSettings(t *testing.T) {
	u := wrapUser(t, "git", "python3")
	if u == nil {
		return
	}
	if out, err := exec.Command("python3", "-m", "pip", "-V").CombinedOutput(); err != nil {
		unavailable(t, string(out))
	}
	u.write(".gitconfig", "[http]\nproxy = http://127.0.0.1:9\n[http \"http://b.invalid\"]\nproxy = http://127.0.0.1:9\n")
	u.write(".config/pip/pip.conf", "[global]\nproxy = http://127.0.0.1:9\n")
	out, _ := u.wrap("--", "sh", "-c", `git ls-remote http://a.invalid/a; git ls-remote http://b.invalid/b
		python3 -m pip download --disable-pip-version-check --retries 0 --index-url https://c.invalid/ c`)
	u.wants(out, "refused: a.invalid:80, b.invalid:80, c.invalid:443")
}
