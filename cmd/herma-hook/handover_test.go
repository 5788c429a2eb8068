package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/config"
)

// The hook only judges these commands. Nothing here runs them.
const removal = `{"command":"rm -r scratch"}`

func TestPassingOpensNoDatabase(t *testing.T) {
	u := newUser(t)
	if out, status := u.run(u.payload("Bash", `{"command":"ls"}`), bin+"/herma-hook", "codex"); out != "" || status != 0 {
		t.Errorf("got %q, status %d, want silence", out, status)
	}
	u.wants(u.read(".hermes/logs/herma-audit.jsonl"), `"via":"codex","session":"codex:s"`, `"verdict":"allow"`)
	if u.has(".hermes/herma.db") {
		t.Error("a database was made")
	}
}

func TestClientIsLeftToAsk(t *testing.T) {
	u := newUser(t)
	out, _ := u.run(u.payload("Bash", removal), bin+"/herma-hook", "claude-code")
	u.wants(out, `"permissionDecision":"ask"`, u.project+"/scratch", "At stake: deletes 1 file", "Undo: yes")
	u.wants(u.herma("undo", "list"), "There are no steps") // it has not run
	if ids := u.waiting(); len(ids) > 0 {
		t.Errorf("the inbox holds %v", ids)
	}
}

func TestAnswerIsUsedOnce(t *testing.T) {
	u := newUser(t)
	try := func() string {
		out, _ := u.run(u.payload("terminal", removal), bin+"/herma-hook", "hermes")
		return out
	}
	refusal := try()
	id := strings.Join(u.waiting(), " ")
	u.wants(refusal, `{"action":"block"`, "herma approvals allow "+id)
	u.herma("approvals", "allow", id)
	if out := try(); out != "" {
		t.Errorf("the allowed retry got %q", out)
	}
	u.wants(try(), `{"action":"block"`)
}

func TestWaitsForAListenerButNotPastTheTimeout(t *testing.T) {
	u := newUser(t)
	home, _ := config.Locate(u.env, "")
	box, err := inbox.Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	stop, err := box.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	out, _ := u.run(u.payload("Bash", `{"command":"git push --force"}`), bin+"/herma-hook", "codex", "--timeout", "4")
	u.wants(out, `"deny"`, "herma approvals allow "+strings.Join(u.waiting(), " "))
	u.herma("approvals", "deny", strings.Join(u.waiting(), " "))

	answered := make(chan string)
	go func() {
		out, _ := u.run(u.payload("Bash", removal), bin+"/herma-hook", "codex", "--timeout", "60")
		answered <- out
	}()
	for {
		select {
		case out := <-answered:
			if out != "" {
				t.Errorf("the allowed call got %q", out)
			}
			return
		case <-time.After(100 * time.Millisecond):
			for _, id := range u.waiting() {
				u.herma("approvals", "allow", id)
			}
		}
	}
}

func TestSnapshotComesBeforeTheAnswer(t *testing.T) {
	u := newUser(t)
	u.write(".hermes/config.yaml", "approvals: {mode: \"off\"}\n")
	if out, status := u.run(u.payload("Bash", removal), bin+"/herma-hook", "codex"); out != "" || status != 0 {
		t.Errorf("got %q, status %d, want silence", out, status)
	}
	if err := os.RemoveAll(u.project + "/scratch"); err != nil {
		t.Fatal(err)
	}
	u.herma("undo")
	u.wants(u.read("project/scratch/work.txt"), "work")
}

func TestFailingHermaRefuses(t *testing.T) {
	program, err := os.ReadFile(bin + "/herma-hook")
	if err != nil {
		t.Fatal(err)
	}
	u := newUser(t)
	u.write("bin/herma-hook", string(program))
	for _, test := range []struct{ script, want string }{
		{"", "neither beside this program nor on PATH"},
		{"exit 0", "gave no answer"},
		{"echo hello", "gave no answer"},
		{"echo {}", "BLOCKED by herma."},
		{`echo '{"verdict":"allow"}'; exit 1`, "exit status 1"},
		{"kill -9 $$", "killed"},
		{"exec sleep 30", "could not be checked"},
	} {
		if test.script != "" {
			u.write("bin/herma", "#!/bin/sh\n"+test.script)
		} else if _, err := os.Stat("/usr/bin/herma"); err == nil {
			continue
		}
		out, _ := u.run(u.payload("Bash", removal), u.home+"/bin/herma-hook", "codex", "--timeout", "2")
		u.wants(out, `"permissionDecision":"deny"`, test.want)
	}
}

func TestOpenCodePlugin(t *testing.T) {
	node, err := exec.LookPath("node")
	if err != nil {
		unavailable(t, "node is not installed")
	}
	u := newUser(t)
	u.herma("hook", "install", "opencode")
	plugin := u.read(".config/opencode/plugins/herma.js")
	u.write("project/host.mjs", `
		import plugin from "./plugin.mjs"
		const directory = process.cwd(), one = await plugin.server({ directory })
		let two
		await plugin.setup({ location: { directory }, tool: { hook: (name, run) => { if (name === "execute.before") two = run } } })
		const outcome = (call) => call.then(() => "runs", (error) => error.message)
		const outcomes = []
		for (const command of ["ls", "rm -r scratch"]) outcomes.push(
			await outcome(one["tool.execute.before"]({ tool: "bash", sessionID: "s" }, { args: { command } })),
			await outcome(two({ tool: "shell", sessionID: "s", input: { command } })))
		console.log(JSON.stringify(outcomes))`)
	for source, want := range map[string][]string{
		plugin: {"runs", "runs", "herma approvals allow", "herma approvals allow"},
		strings.Replace(plugin, `/herma-hook"`, `/missing"`, 1): {"could not run", "could not run", "could not run", "could not run"},
	} {
		u.write("project/plugin.mjs", source)
		out, _ := u.run("", node, "host.mjs")
		var got []string
		if json.Unmarshal([]byte(out), &got) != nil || len(got) != len(want) {
			t.Fatal(out)
		}
		for i := range want {
			u.wants(got[i], want[i])
		}
	}
}
