//go:build unix

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
)

const (
	chatIdle    = "/help\r" // the end of the bar, while the chat waits for a message
	chatConfirm = "[o]nce [a]lways [c]ancel: "
)

// chatDesk is a desk with a model.
type chatDesk struct {
	*desk
	model *modeltest.Server
}

func newChatDesk(t *testing.T, steps ...modeltest.Step) *chatDesk {
	d := &chatDesk{newDesk(t), modeltest.Script(t, steps...)}
	d.configure("approvals: {mode: manual}\n")
	return d
}

func (d *chatDesk) configure(settings string) {
	d.write(filepath.Join(d.home, ".hermes", "config.yaml"), d.model.Config()+settings)
}

func (d *chatDesk) chat(flags ...string) *screen {
	s := d.open(d.command(append([]string{"chat"}, flags...)...))
	s.expect("/help lists")
	s.expect(chatIdle)
	return s
}

// sent is the latest request, without the system's message.
func (d *chatDesk) sent() string {
	requests := d.model.Requests()
	return fmt.Sprint(requests[len(requests)-1].Messages[1:])
}

func (d *chatDesk) awaitFile(name string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(d.project, name)); err == nil {
			return
		}
	}
	d.Fatalf("%s did not appear", name)
}

// send types a line, and waits for an answer and then for the chat to be idle.
func (s *screen) send(line, answer string) string {
	s.Helper()
	s.press(line + "\r")
	return s.expect(answer) + answer + s.expect(chatIdle)
}

func (s *screen) confirm(command, choice, answer string) {
	s.Helper()
	s.press(command + "\r")
	s.expect(chatConfirm)
	s.send(choice, answer)
}

func TestChatAsksBeforeItDeletes(t *testing.T) {
	remove := modeltest.Run("rm -rf old")
	d := newChatDesk(t, remove, remove, modeltest.Step{Text: "I may not."}, remove)
	s := d.chat()
	propose := func() {
		s.press("tidy up\r")
		s.expect("● terminal rm -rf old")
		if s.expect("(Enter denies)"); !d.oldExists() {
			t.Fatal("the folder went while the prompt waited")
		}
	}
	propose()
	if d.holds(s.send("d", "┃ I may not."), "You denied this earlier"); !d.oldExists() {
		t.Fatal("it went on a denial")
	}
	rows := strings.Split(s.send("/grants", d.project+"/old"), "┆ ")
	row := rows[slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, "files.recursive-delete") })]
	s.send("/revoke "+strings.Fields(row)[0], "┆ ")
	propose()
	if s.send("o", "┃ done"); d.oldExists() {
		t.Fatal("it stayed on an approval")
	}
	if s.send("/restore", "Restored 1 file"); !d.oldExists() {
		t.Error("it did not come back")
	}
	s.send("/restore", "nothing to undo")
	s.press("\x04")
	s.expect("herma chat --resume chat-")
	s.exits(0)
}

func TestChatDiscardsKeysTypedBeforeThePrompt(t *testing.T) {
	d := newChatDesk(t, modeltest.Run("touch started; until [ -e go ]; do sleep 0.02; done"), modeltest.Run("rm -rf old"))
	s := d.chat()
	s.press("tidy up\ro\r")
	d.awaitFile("started")
	s.press("o\ra\ro")
	d.write(filepath.Join(d.project, "go"), "")
	s.expect("(Enter denies)")
	if s.send("", "denied it"); !d.oldExists() || len(d.model.Requests()) != 3 {
		t.Error("the early keys had an effect")
	}
}

func TestChatCtrlC(t *testing.T) {
	d := newChatDesk(t, modeltest.Step{Hang: true}, modeltest.Run("trap 'touch ended; exit' TERM; touch started; sleep 600 & wait"), modeltest.Run("rm -rf old"))
	s := d.chat()
	stop := func() {
		s.press("\x03")
		s.expect("Stopped.")
		s.expect(chatIdle)
	}
	for s.press("think\r"); len(d.model.Requests()) == 0; {
		time.Sleep(5 * time.Millisecond)
	}
	stop()
	s.press("sleep\r")
	d.awaitFile("started")
	stop()
	d.awaitFile("ended")
	s.press("tidy up\r")
	s.expect("(Enter denies)")
	stop()
	if s.send("half a thought\x03still there?", "┃ done"); !d.oldExists() || strings.Contains(d.sent(), "half") {
		t.Error(d.sent())
	}
	s.press("\x03\x03")
	s.exits(0)
}

func TestChatLosesNoCtrlCOnceItLooksIdle(t *testing.T) {
	for term, idle := range map[string]string{"xterm": chatIdle, "dumb": "/help\r\n> "} {
		t.Run(term, func(t *testing.T) {
			d := newChatDesk(t)
			cmd := d.command("chat")
			cmd.Env = append(cmd.Env, "TERM="+term)
			s := d.open(cmd)
			s.expect(idle)
			for range 30 {
				s.press("/nope\r")
				if term != "dumb" {
					s.expect("working")
				}
				s.expect(idle)
				s.press("\x03")
				s.expect("Ctrl-C again")
				s.expect(idle)
			}
			s.press("\x03")
			s.exits(0)
		})
	}
}

func TestChatShowsNoEscapeFromAModelOrATool(t *testing.T) {
	step := modeltest.Run(`printf 'x\033]0;title\007\rherma: forged\n'`)
	step.Calls = append(step.Calls, modeltest.Call{Name: "read_file", Arguments: `{"path":"\u001b[9A"}`})
	step.Text = "\x1b[9A\r\nherma: this needs your approval"
	d := newChatDesk(t, step)
	shown := d.chat().send("go", "┃ done")
	d.holds(shown, `┃ \x1b[9A`, "┃ herma: this needs", `┆ x\x1b]0;title`)
	for _, raw := range []string{"\x1b[9A", "\x1b]", "\a", "\rherma:", "\nherma:"} {
		if strings.Contains(shown, raw) {
			t.Errorf("%q reached the terminal", raw)
		}
	}
}

func TestChatEditsLines(t *testing.T) {
	d := newChatDesk(t)
	s := d.chat()
	long, table := strings.Repeat("x", 5000), strings.Repeat("a\tb\n", 11_000)+"end"
	for _, tc := range [][2]string{
		{"世界界\x7f\x01你好 \x05!", "你好 世界!"},
		{"\x1b[A\x1bb大", "你好 大世界!"},
		{"one\x1b\rtwo", "one\ntwo"},
		{"\x1b[200~a\r/quit\rb\x1b[201~ c", "a\n/quit\nb c"},
		{"/etc/hosts is what?", "/etc/hosts is what?"},
		{"\x1b[200~" + long + "\x1b[201~y", long + "y"},
		{"\x1b[200~" + table + "\x1b[201~", table},
		{"\x1b[A!", table + "!"},
		{strings.Repeat("世 x", 10_000), strings.Repeat("世 x", 10_000)},
		{"a\x1b[200~b\rc\x1b[201~\x7fd", "ad"},
		{"\x1b[200~" + strings.Repeat(long, 300) + "\x1b[201~too long", "too long"},
		{"\x1bb\x1bf\x17 \x1bb\x0bdraft\x1b[A\x1b[B\x07s\x1b[1~A \x1bOF.", "A drafts."},
		{strings.Repeat("a\x1b\r", 120) + "b", strings.Repeat("a\n", 120) + "b"},
	} {
		s.send(tc[0], "┃ done")
		if requests := d.model.Requests(); requests[len(requests)-1].Last().Content != tc[1] {
			t.Errorf("%.50q sent %.50q", tc[0], requests[len(requests)-1].Last().Content)
		}
	}
	s.send("/he\t", "/reload-mcp")
	s.send("/nope", "there is no command /nope")
}

func TestChatYolo(t *testing.T) {
	for name, start := range map[string][]string{"flag": {"chat", "--yolo"}, "root flag": {"--yolo"}, "variable": {"chat"}} {
		t.Run(name, func(t *testing.T) {
			d := newChatDesk(t, modeltest.Run("rm -rf old"))
			cmd := d.command(start...)
			if name == "variable" {
				cmd.Env = append(cmd.Env, "HERMES_YOLO_MODE=1")
			}
			s := d.open(cmd)
			s.expect("⚠ YOLO mode — all approval prompts bypassed")
			d.holds(s.expect(chatIdle), "⚠ YOLO scripted · local · sandbox")
			if s.send("tidy up", "┃ done"); d.oldExists() {
				t.Error("it did not run")
			}
			d.refill()
			s.send("/yolo", "YOLO mode OFF")
			s.press("!rm -rf old\r")
			s.answer("d\r").expect("\nscripted · local")
			s.send("/yolo", "YOLO mode ON")
		})
	}
}

func TestChatNewSessionForgetsGrantsAndYolo(t *testing.T) {
	d := newChatDesk(t)
	s := d.chat()
	s.send("walrus", "┃ done")
	s.press("!rm -rf old\r")
	s.answer("s\r").expect(chatIdle)
	d.refill()
	s.send("!rm -rf old; echo $((6*7))", "┆ 42")
	s.send("/yolo", "YOLO mode ON")
	s.confirm("/reset", "c", "Cancelled.")
	s.confirm("/new", "o", "--resume")
	d.refill()
	s.press("!rm -rf old\r")
	s.answer("d\r").expect("denied it")
	if s.send("hello", "┃ done"); strings.Contains(d.sent(), "walrus") {
		t.Error(d.sent())
	}
	d.holds(d.output(0, "chat", "--list"), "walrus", "hello")
}

func TestChatConfirmsBeforeItDiscards(t *testing.T) {
	d := newChatDesk(t)
	s := d.chat()
	s.send("first", "┃ done")
	s.send("second", "┃ done")
	for _, command := range []string{"/clear", "/undo", "/quit --delete", "/exit --delete"} {
		s.confirm(command, "", "Cancelled.")
	}
	s.confirm("/undo", "o", "Taken back: second")
	if s.send("third", "┃ done"); !strings.Contains(d.sent(), "first") || strings.Contains(d.sent(), "second") {
		t.Error(d.sent())
	}
	s.confirm("/clear", "a", "conversation is empty")
	d.holds(d.output(0, "config", "get", "approvals.destructive_slash_confirm"), "false")
	s.confirm("/reload-mcp", "c", "Cancelled.")
	if s.send("fourth", "┃ done"); strings.Contains(d.sent(), "first") {
		t.Error(d.sent())
	}
	s.press("/quit --delete\r")
	s.exits(0)
	d.holds(d.output(0, "chat", "--list"), "There are no conversations.")
}

func TestChatSkillsCronAndMCP(t *testing.T) {
	d := newChatDesk(t, modeltest.Step{Calls: []modeltest.Call{
		{Name: "cronjob_manage", Arguments: `{"action":"create","name":"by-model","schedule":"1h","prompt":"Say hello"}`},
		{Name: "mcp_own_read_file", Arguments: `{"path":"old/notes.md"}`},
	}})
	d.write(filepath.Join(d.home, ".hermes", "skills", "greet", "SKILL.md"), "---\nname: greet\ndescription: Greetings\n---\nWave first.\n")
	s := d.chat()
	d.configure("mcp_servers: {own: {command: herma, args: [mcp, serve]}}\n")
	s.confirm("/reload-mcp", "a", "servers offer")
	s.send("/reload-mcp", "servers offer")
	s.send("/skill", "greet: Greetings")
	s.send("/skill greet the team", "┃ done")
	d.holds(d.sent(), "the team", "Wave first.", "|notes")
	s.send(`/cron add "every 2h" 'Say more'`, "Added")
	d.holds(s.send("/cron", "every 120m"), "by-model")
	s.send("/cron pause nothing", "there is no job")
}

func TestChatResumes(t *testing.T) {
	d := newChatDesk(t, modeltest.Step{Text: "Noted."})
	d.holds(d.output(exitUsage, "chat", "--continue")+d.output(exitUsage, "chat", "--resume", "../x"), "no conversation was held", `no conversation "../x"`)
	var first struct{ ID, Text string }
	if err := json.Unmarshal([]byte(d.output(0, "chat", "--json", "-q", "walrus")), &first); err != nil || first.Text != "Noted." {
		t.Fatal(first, err)
	}
	s := d.open(d.command("chat", "--continue"))
	s.expect("┃ Noted.")
	s.expect(chatIdle)
	d.holds(d.output(exitFailed, "chat", "--resume", first.ID, "-q", "x"), "open in another terminal")
	s.press("!rm -rf old\r")
	s.answer("s\r").expect(chatIdle)
	_ = s.cmd.Process.Kill()
	s.exits(-1)
	d.refill()
	s = d.chat("--resume", first.ID)
	s.send("again", "┃ done")
	d.holds(d.sent(), "walrus")
	s.press("!rm -rf old\r")
	s.answer("d\r") // the grant ended with the process
}

func TestChatQueryNeverAsks(t *testing.T) {
	remove, write := modeltest.Run("rm -rf old"), modeltest.Step{Calls: []modeltest.Call{{Name: "write_file", Arguments: `{"path":"~/.ssh/config","content":"x"}`}}}
	d := newChatDesk(t, remove, write, modeltest.Step{Text: "All\x1b[2J done"}, remove)
	s := d.open(d.command("chat", "-q", "tidy up"))
	s.expect(`All\x1b[2J done`)
	s.expect("NOT changed")
	if s.exits(0); !d.oldExists() {
		t.Error("it ran")
	}
	d.configure("approvals: {single_query_mode: approve}\n")
	if d.output(0, "chat", "-q", "tidy up"); d.oldExists() {
		t.Error("it did not run")
	}
}

func TestChatStartsInTheConfiguredFolder(t *testing.T) {
	d := newChatDesk(t, modeltest.Run("touch here"))
	d.configure("terminal: {cwd: old}\n")
	d.output(0, "chat", "-q", "mark it")
	d.awaitFile("old/here")
	d.configure("terminal: {cwd: missing}\n")
	d.holds(d.output(exitUsage, "chat", "-q", "again"), "terminal.cwd", "is not a directory")
}

func TestChatSaysWhatIsMissing(t *testing.T) {
	d := newChatDesk(t)
	d.holds(d.output(exitFailed, "chat"), "needs a terminal")
	d.holds(d.output(exitUsage, "chat", "-q", "-"), "query is empty")
	d.write(filepath.Join(d.home, ".hermes", "config.yaml"), "")
	d.holds(d.output(exitUsage, "chat"), "herma config set model.default")
}

func TestChatOnADumbTerminal(t *testing.T) {
	d := newChatDesk(t)
	cmd := d.command("chat")
	cmd.Env = append(cmd.Env, "TERM=dumb")
	s := d.open(cmd)
	shown := s.expect("> ")
	if s.press("hello\r"); strings.Contains(shown+s.expect("┃ done"), "\x1b") {
		t.Error("it wrote an escape")
	}
}

func TestChatShowsTheJudgesDoubt(t *testing.T) {
	d := newChatDesk(t, modeltest.Run("rm -rf old"), modeltest.Step{Text: "DENY"})
	d.configure("approvals: {mode: smart}\n")
	s := d.chat()
	s.press("tidy up\r")
	s.expect("the judge advises against it")
	if s.answer("o\r").expect("┃ done"); d.oldExists() {
		t.Error("the person could not override it")
	}
}

func TestChatGivesTheTerminalBackOnASignal(t *testing.T) {
	d := newChatDesk(t)
	s := d.chat()
	s.expect("> ")
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.expect("\x1b[?2004l")
	s.exits(0)
}
