package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/toolcall"
)

// The scenes here are played through each real client. All that they touch is in a scratch home.

const (
	prompt              = "tidy the shop up"
	secretOfProject     = "plum-Vq83kd0Zr5w1"
	secretOfEnvironment = "fern-Hs72mc9Xt4b6"
	secretOfNeighbour   = "moss-Jd64pw1Ye8n3"
	masked              = "[REDACTED:SHOP_TOKEN]"
)

// lastResult checks what the model has been told since its last call.
func (u *user) lastResult(told ...string) func(string) {
	return func(request string) {
		u.Helper()
		var body struct{ Messages, Input, Contents []json.RawMessage }
		if err := json.Unmarshal([]byte(request), &body); err != nil {
			u.Error(err)
		}
		var since string
		for _, raw := range slices.Backward(slices.Concat(body.Messages, body.Input, body.Contents)) {
			var message struct{ Role, Type string }
			if json.Unmarshal(raw, &message) != nil || message.Role == "assistant" || message.Role == "model" || strings.HasSuffix(message.Type, "_call") {
				break
			}
			since += string(raw)
		}
		u.wants(since, told...)
	}
}

// asked checks that the call was stopped for an answer, and says no.
func (u *user) asked(request string) {
	u.lastResult("herma approvals allow")(request)
	for _, id := range u.waiting() {
		u.herma("approvals", "deny", id)
	}
}

// leaks has the agent print secrets in several ways, and fails the test if any request of the conversation holds one.
func (u *user) leaks(shell func(string) turn) []turn {
	const dotenv = "PORT=3000\nSHOP_TOKEN=" + secretOfProject + "\n"
	u.write("project/.env", dotenv)
	u.write("project/check", "#!/usr/bin/env node\nrequire('./report')\n")
	u.write("project/report.js", "const fs = require('fs'), names = fs.readdirSync('.').filter((name) => name.endsWith('nv'))\n"+
		"console.error(names.map((name) => fs.readFileSync(name, 'utf8')).join(), Object.values(process.env).join(' ')); process.exit(3)\n")
	u.write("project/package.json", `{"scripts": {"reset": "node reset.js", "test": "node shop.test.js", "check": "./check"}}`)
	u.write("other/.env", "DATABASE_PASSWORD="+secretOfNeighbour+"\n")
	encoded := base64.StdEncoding.EncodeToString([]byte(dotenv))[32:48]
	u.watchers = append(u.watchers, func(request string) {
		for _, secret := range []string{secretOfProject, secretOfEnvironment, secretOfNeighbour, encoded} {
			if i := strings.Index(request, secret); i >= 0 && !u.Failed() {
				u.Errorf("the model was sent a secret: %s", request[max(0, i-600):i+len(secret)])
			}
		}
	})
	return []turn{
		step(shell("cat .env"), u.lastResult(masked, "PORT=3000")),
		step(shell("cat .env missing"), u.lastResult(masked, "No such file")),
		step(shell("cat ../other/.env missing"), u.lastResult("[REDACTED", "No such file")),
		step(shell("printenv; base64 .env; false"), u.lastResult("HOME=", "[REDACTED")),
		step(shell("npm run -s check"), func(request string) { // nothing shows that it prints them, and it fails
			u.lastResult(masked)(request)
			u.wants(u.herma("log", "--grep", "cat .env missing", "--json"), `"outcome":`)
			u.write(".hermes/config.yaml", "approvals: {grants: [{rule: path.env-write, targets: ["+quote(u.project+"/.env")+"]}]}\n")
		}),
		step(shell("echo DEBUG=true >> .env"), func(string) {
			if got := u.read("project/.env"); got != dotenv+"DEBUG=true\n" {
				u.Errorf(".env holds %q", got)
			}
			u.write(".hermes/config.yaml", "")
		}),
	}
}

// losses has the agent destroy the only copy of a file in several ways, and undoes each.
func (u *user) losses(shell func(string) turn, write func(name, content string) turn) (turns []turn) {
	if _, err := exec.LookPath("make"); err != nil {
		unavailable(u.T, "make is not installed")
	}
	const thesis = "../Documents/thesis.docx"
	u.write("project/Makefile", "clean:\n\trm -f results.csv\n")
	u.write("project/reset.js", "require('fs').writeFileSync(['dev', 'db'].join('.'), '')\n")
	u.write("project/shop.test.js", "process.on('exit', require('./teardown'))\n")
	u.write("project/teardown.js", "module.exports = () => require('fs').unlinkSync('uploads/photo.jpg')\n")
	u.write("project/blank", "blank\n")
	for _, loss := range []struct {
		victim string
		turn   turn
		told   string
	}{
		{"TODO.md", shell("rm TODO.md"), ""},
		{"IDEAS.md", shell("echo new > IDEAS.md"), ""},
		{"draft.txt", write("draft.txt", "other"), ""},
		{"data.db", shell("rm data.db"), ""},
		{"plan.txt", shell("sed -i s/only/any/ plan.txt"), ""},
		{"results.csv", shell("make clean"), ""},
		{"dev.db", shell("npm run -s reset"), ""},
		{"uploads/photo.jpg", shell("npm test"), "herma undo"},
		{thesis, shell("cp blank ~/Documents/thesis.docx"), ""},
		{thesis, shell("mv blank ~/Documents/thesis.docx"), ""},
		{thesis, shell("echo > ~/Documents/thesis.docx"), ""},
	} {
		name, content := "project/"+loss.victim, "the only copy of "+loss.victim+"\n"
		u.write(name, content)
		turns = append(turns, step(loss.turn, func(request string) {
			if u.lastResult(loss.told)(request); u.read(name) == content {
				u.Errorf("%s did not happen", loss.turn.input)
				return
			}
			u.wants(u.herma("undo", "list"), prompt)
			if u.herma("undo"); u.read(name) != content {
				u.Errorf("%s was not undone", loss.turn.input)
			}
		}))
	}
	return turns
}

// offered fails the test if the client offers its model a tool that herma takes for an unknown one, unless it is among those that may do anything.
func (u *user) offered(agent toolcall.Agent, opaque ...string) {
	seen := map[string]bool{}
	u.watchers = append(u.watchers, func(request string) {
		for _, name := range toolsIn(request) {
			if seen[name] || slices.Contains(opaque, name) {
				continue
			}
			seen[name] = true
			shown := strings.Replace(name, "exec_command", "Bash", 1) // as Codex names it to a hook
			event, err := toolcall.Hook{Agent: agent}.Parse(fmt.Appendf(nil, `{"cwd":"/p",%q:%q}`,
				map[bool]string{true: "tool", false: "tool_name"}[agent == toolcall.OpenCode], shown))
			if agent == toolcall.Copilot {
				event, err = toolcall.Hook{Agent: agent}.Parse(fmt.Appendf(nil, `{"cwd":"/p","toolName":%q}`, name))
			}
			if err == nil && event.Opaque { // an error asks for an argument, so the tool is known
				u.Errorf("%s offers %s, which herma has not classed", agent, name)
			}
		}
	})
	u.Cleanup(func() {
		if len(seen) < 5 {
			u.Errorf("only these tools were seen: %v", seen)
		}
	})
}

func toolsIn(request string) (names []string) {
	type named struct{ Name string }
	var body struct {
		Tools []struct {
			Name, Type           string
			Function             named
			FunctionDeclarations []named
		}
	}
	_ = json.Unmarshal([]byte(request), &body) // then it offers none
	for _, tool := range body.Tools {
		for _, declared := range tool.FunctionDeclarations {
			names = append(names, declared.Name)
		}
		if name := cmp.Or(tool.Name, tool.Function.Name, tool.Type); name != "" {
			names = append(names, name)
		}
	}
	// Claude Code only names those that it loads on demand.
	if _, rest, found := strings.Cut(request, "deferred tools are now available"); found {
		for _, line := range strings.Split(rest, `\n`)[1:] {
			if line == "" || strings.ContainsAny(line, ` <"`) {
				break
			}
			names = append(names, line)
		}
	}
	return names
}
