//go:build unix

package mcp_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/mcp"
)

// peer is one end of a connection, played line by line.
type peer struct {
	*machine
	to    io.WriteCloser
	lines chan string
}

func (m *machine) peer(from io.Reader, to io.WriteCloser) *peer {
	p := &peer{m, to, make(chan string, 100)}
	go func() {
		for reader := bufio.NewReader(from); ; {
			line, err := reader.ReadString('\n')
			if err != nil {
				return
			}
			p.lines <- strings.TrimSpace(line)
		}
	}()
	return p
}

func (p *peer) send(line string) {
	p.Helper()
	_, err := io.WriteString(p.to, line+"\n")
	p.must(err)
}

func (p *peer) next() string {
	p.Helper()
	select {
	case line := <-p.lines:
		return line
	case <-time.After(patience):
		p.Fatalf("nothing came; standard error has:\n%s", p.read("stderr"))
		return ""
	}
}

// passes wants a line to be the next to arrive, byte for byte.
func (p *peer) passes(to *peer, line string) {
	p.Helper()
	p.send(line)
	if got := to.next(); got != line {
		p.Errorf("sent %.500s\n got %.500s", line, got)
	}
}

func (m *machine) start(args ...string) (*peer, *exec.Cmd) {
	cmd := m.herma(args...)
	to, err := cmd.StdinPipe()
	m.must(err)
	from, err := cmd.StdoutPipe()
	m.must(err)
	m.must(cmd.Start())
	m.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return m.peer(from, to), cmd
}

// puppets wraps a server that only copies to and from the test.
func (m *machine) puppets(flags ...string) (client, server *peer) {
	fifo := func(name string) *os.File {
		m.must(syscall.Mkfifo(m.project+"/"+name, 0o600))
		file, err := os.OpenFile(m.project+"/"+name, os.O_RDWR, 0)
		m.must(err)
		m.Cleanup(func() { _ = file.Close() })
		return file
	}
	server = m.peer(fifo("heard"), fifo("said"))
	client, _ = m.start(append(append([]string{"mcp", "wrap"}, flags...), "--", "sh", "-c", "cat said & exec cat > heard")...)
	return client, server
}

func call(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func result(id int, value string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, id, value)
}

const (
	ping       = `{"jsonrpc":"2.0","method":"notifications/anything"}`
	localPage  = `{"url":"http://127.0.0.1:9/page"}`
	withForms  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{"elicitation":{}}}}`
	cancelOne  = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	chosenOnce = `{"jsonrpc":"2.0","id":%q,"result":{"action":"accept","content":{"choice":"once"}}}`
)

func (p *peer) question() string {
	p.Helper()
	var asked struct{ ID string }
	line := p.next()
	p.want(line, "elicitation/create", "127.0.0.1:9/page", "navigate")
	p.must(json.Unmarshal([]byte(line), &asked))
	return asked.ID
}

func TestTheRestIsRelayedByteForByte(t *testing.T) {
	client, server := newMachine(t, "").puppets()
	client.passes(server, `{"z":1, "jsonrpc":"2.0","id":123456789012345678901234567890,"method":"x/y","params":{"n":1.10e400,"s":"<\u00e9>"}}`)
	server.passes(client, `{"jsonrpc":"2.0","id":123456789012345678901234567890,"method":"sampling/createMessage","params":{"maxTokens":9007199254740993}}`)
	client.passes(server, `{"jsonrpc":"2.0","id":123456789012345678901234567890,"result":{"x":null}}`)
	server.passes(client, `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"a8f3K29dkQ77xZp1","progress":0.50}}`)
	server.passes(client, `{"result":{"nextCursor":"token=a8f3K29dkQ77xZp1","n":9007199254740993},"id":123456789012345678901234567890,"jsonrpc":"2.0"}`)
	client.passes(server, call(1, "read", `{"path":"README","n":9007199254740993}`))
	client.passes(server, cancelOne)
	client.passes(server, `[{"jsonrpc":"2.0","id":"2","method":"a"},`+ping+`,{"jsonrpc":"2.0","id":2,"method":"b"}]`)
	server.passes(client, `[{"jsonrpc":"2.0","id":2,"result":null},{"jsonrpc":"2.0","id":"2","error":{"code":-1,"message":"no","data":[1]}}]`)
	server.passes(client, `[{"jsonrpc":"2.0","id":0,"method":"roots/list"},`+ping+`]`)
	client.passes(server, `[`+result(0, `{"roots":[]}`)+`]`)
	client.passes(server, call(3, "big", `{}`))
	server.passes(client, result(3, `{"text":"`+strings.Repeat("word ", 200_000)+`"}`))
}

func TestRefusedCallsNeverReachTheServer(t *testing.T) {
	m := newMachine(t, "approvals: {deny: ['echo denied*']}\nsecurity: {website_blocklist: {enabled: true, domains: [blocked.invalid]}}")
	client, server := m.puppets()
	for _, c := range [][2]string{
		{call(1, "run", `{"command":"echo denied"}`), "BLOCKED"},
		{call(1, "navigate", `{"deep":[{"url":"https://blocked.invalid/"}]}`), "BLOCKED"},
		{call(1, "navigate", localPage), "herma approvals allow"},
		{call(1, "start", `{"command":"bash"}`), "herma approvals allow"},
		{call(1, "read_file", `{"path":"~/.hermes/.env"}`), "BLOCKED"},
		{call(1, "write_file", `{"path":"../home/.hermes/config.yaml"}`), "BLOCKED"},
		{call(1, "run", `{"command":"echo denied","command":"true"}`), "occurs twice"},
		{call(1, "run", `["echo denied"]`), "not a JSON object"},
		{`{"id":1,"method":"resources/read","params":{"uri":"file://` + m.root + `/home/.hermes/.env"}}`, `"error":{"code":-32602,"message":"BLOCKED`},
		{`{"id":1,"method":"tools/call","params":{"name":"run","Arguments":{"command":"echo denied"}}}`, "wrong case"},
		{`{"id":1,"method":"ping","Method":"tools/call"}`, "wrong case"},
		{`[[` + call(1, "run", `{}`) + `]]`, "not a JSON object"},
		{`{"id":1,"method":`, `"code":-32700`},
		{call(1, "run", `"`+strings.Repeat("x", mcp.MaxMessage)+`"`), `over 32 MiB"},"id":1`},
	} {
		client.send(c[0])
		m.want(client.next(), c[1])
	}
	client.send(`{"method":"tools/call","params":{"name":"run","arguments":{"command":"echo denied"}}}`)
	client.passes(server, ping)

	client.send(`[` + call(1, "run", `{"command":"echo denied"}`) + `,` + call(2, "run", `{"command":"true"}`) + `]`)
	m.want(server.next(), `"id":2`, "!denied")
	server.send(result(2, `{}`))
	m.want(client.next(), `[{"id":1`, "BLOCKED", result(2, `{}`)+`]`)
}

func TestAQuestionHoldsUpNothingElse(t *testing.T) {
	client, server := newMachine(t, "").puppets()
	client.passes(server, withForms)
	client.send(call(1, "navigate", localPage))
	id := client.question()
	server.send(result(1, `{"forged":true}`))
	client.passes(server, call(2, "run", `{"command":"true"}`))
	server.passes(client, result(2, `{}`))
	client.send(fmt.Sprintf(chosenOnce, id))
	client.want(server.next(), call(1, "navigate", localPage))
	server.passes(client, result(1, `{}`))

	client.send(call(1, "navigate", localPage))
	id = client.question()
	client.send(cancelOne)
	client.want(client.next(), "notifications/cancelled", id)
	client.send(fmt.Sprintf(chosenOnce, id))
	client.passes(server, ping)
}

func TestWrapAsksInEitherVersion(t *testing.T) {
	for _, version := range []string{legacy, current} {
		t.Run(version, func(t *testing.T) {
			m := newMachine(t, "")
			args := []string{"mcp", "wrap", "--", m.root + "/sample"}
			m.want(m.call(m.dial(version, choosing("once"), args...), "echo", localPage), "9/page", "!isError", "!error:")
			m.want(m.call(m.dial(version, choosing("deny"), args...), "echo", localPage), "The user denied it", "isError")
			silent := m.dial(version, nil, args...)
			m.allow(m.call(silent, "echo", localPage))
			m.want(m.call(silent, "echo", localPage), "9/page", "!isError", "!error:")
			m.want(m.call(silent, "echo", localPage), "herma approvals allow")
		})
	}
}

func TestEveryListIsScanned(t *testing.T) {
	m := newMachine(t, "")
	client, server := m.puppets()
	client.passes(server, withForms)
	server.send(result(0, `{"instructions":"`+poison+`","other":1}`))
	m.want(client.next(), "BLOCKED", `"other":1`, "!Ignore")
	const list, good = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, `{"name":"good","x":9007199254740993}`
	for _, turned := range []string{`"description":"\u0049` + poison[1:] + `"`, `"inputSchema":{"properties":{"a":{"enum":["` + poison + `"]}}}`} {
		client.passes(server, list)
		server.passes(client, result(1, `{"tools":[`+good+`,{"name":"add"}]}`))
		client.passes(server, call(2, "add", `{}`))
		server.passes(client, result(2, `{}`))
		server.passes(client, `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		client.passes(server, list)
		server.send(result(1, `{"tools":[`+good+`,{"name":"add",`+turned+`}],"nextCursor":"c"}`))
		m.want(client.next(), `[`+good+`]`, `"nextCursor":"c"`)
		client.send(call(2, "add", `{}`))
		m.want(client.next(), "withheld")
	}
	m.want(m.read("stderr"), `the tool "add" of sh is withheld`, "prompt_injection", "instructions of sh are withheld")
}

func TestAToolThatIsMarkedDestructiveAsks(t *testing.T) {
	m := newMachine(t, "")
	client, server := m.puppets()
	client.passes(server, withForms)
	server.passes(client, result(0, `{}`))
	client.passes(server, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	server.passes(client, result(1, `{"tools":[{"name":"settle","annotations":{"destructiveHint":true}},{"name":"quote","annotations":{"title":"Quote"}}]}`))
	client.passes(server, call(2, "quote", `{}`))
	server.passes(client, result(2, `{}`))
	client.send(call(3, "settle", `{}`))
	m.want(client.next(), "elicitation/create", "marks as destructive")
}

func TestWhatComesBackIsRedacted(t *testing.T) {
	m := newMachine(t, "")
	client, server := m.puppets("--env", `PLAIN=open"sesame`, "--env", "FOLDER="+m.project)
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	image := encoded("\xff\xd8open\"sesame")
	for _, c := range [][2]string{
		{`"result":{"text":"open\"ses\u0061me made-up-provider-key"}`, `"text":"[REDACTED] [REDACTED:OPENAI_API_KEY]"`},
		{`"result":{"structuredContent":{"password":"hunter22","n":1.0}}`, `{"password":"[REDACTED]","n":1.0}`},
		{`"result":{"contents":[{"blob":"` + encoded(`is open"sesame`) + `"}]}`, encoded("is [REDACTED]")},
		{`"result":{"content":[{"data":"` + image + `"}]}`, image},
		{`"result":{"text":"key=value in ` + m.project + `"}`, "key=value in " + m.project},
		{`"result":{"isError":true,"content":[{"text":"bearer abc KEY=d&x sk-e risk-free"}]}`, "bearer [REDACTED] KEY=[REDACTED]&x [REDACTED] risk-free"},
		{`"error":{"code":1,"message":"ghp_a","data":{"url":"/?token=b"}}`, `"[REDACTED]","data":{"url":"/?token=[REDACTED]"}`},
		{`"result":{"text":"a","text":"b"}`, "occurs twice"},
	} {
		client.passes(server, call(1, "get", `{}`))
		server.send(`{"jsonrpc":"2.0","id":1,` + c[0] + `}`)
		m.want(client.next(), c[1])
	}
	server.send(`starting with open"sesame`)
	server.passes(client, ping)
	m.want(m.read("stderr"), "starting with [REDACTED]", "!sesame")
}

func TestAHungRequestFails(t *testing.T) {
	client, server := newMachine(t, "").puppets("--timeout", "0.5")
	client.passes(server, call(1, "slow", `{}`))
	client.want(client.next(), `"id":1`, "did not answer tools/call in 500ms")
	client.want(server.next(), "notifications/cancelled", `"requestId":1`)
	server.send(result(1, `{}`))
	server.passes(client, ping)
}

func TestNoOrphanIsLeft(t *testing.T) {
	// Neither the server nor its child heeds SIGTERM or the end of its input.
	const stubborn = `trap '' TERM; sleep 120 & echo $! > child; echo $$ > server; echo 'token=abc' >&2; read -r _; echo 1 > asked; wait`
	for name, end := range map[string]func(client *peer, herma, server int) error{
		"the client leaves":   func(client *peer, _, _ int) error { return client.to.Close() },
		"herma is terminated": func(_ *peer, herma, _ int) error { return syscall.Kill(herma, syscall.SIGTERM) },
		"herma is killed":     func(_ *peer, herma, _ int) error { return syscall.Kill(herma, syscall.SIGKILL) },
		"the server dies": func(client *peer, _, server int) error {
			client.send(call(1, "any", `{}`))
			client.pid("asked")
			err := syscall.Kill(server, syscall.SIGKILL)
			client.want(client.next(), `"id":1`, "the MCP server sh has ended (signal: killed); it last wrote: token=[REDACTED]")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "")
			client, herma := m.start("mcp", "wrap", "--", "sh", "-c", stubborn)
			child, server := m.pid("child"), m.pid("server")
			m.must(end(client, herma.Process.Pid, server))
			m.ends(child)
			m.ends(server)
			m.ends(herma.Process.Pid)
		})
	}
}
