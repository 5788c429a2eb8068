//go:build unix

package tools_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/tools"
)

type background struct {
	*bench
	id string
}

func (s *bench) start(command string, pty bool) background {
	s.Helper()
	var result struct {
		ID string `json:"session_id"`
	}
	text := s.call("terminal", "command", command, "background", true, "pty", pty)
	if s.must(json.Unmarshal([]byte(text), &result)); result.ID == "" {
		s.Fatal(text)
	}
	return background{s, result.ID}
}

// do leaves the id out of the result: it is random, and may spell what a test looks for.
func (b background) do(action, data string) string {
	return strings.ReplaceAll(b.call("process", "action", action, "session_id", b.id, "data", data), b.id, "")
}

func (b background) prints(part string) {
	b.Helper()
	for deadline := time.Now().Add(10 * time.Second); !strings.Contains(b.do("log", ""), part); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%q never came: %s", part, b.do("log", ""))
		}
	}
}

func TestTextTypedIntoAShellIsJudged(t *testing.T) {
	for _, pty := range []bool{false, true} {
		s := newSession(t, "")
		s.write(".env", "DB_PASS=made-up-pw\n")
		b := s.start("bash --norc", pty)
		b.do("submit", "echo ready$((1))")
		b.prints("ready1")
		b.want(b.do("submit", flagged), blocked)
		b.want(b.do("write", "rm -"), "held back")
		b.want(b.do("submit", "r old"), blocked)
		b.want(b.do("submit", "for d in old; do"), "held back")
		b.want(b.do("submit", "rm -r $d; done"), blocked)
		b.want(b.do("submit", "tool=rm"), `"ok"`)
		b.want(b.do("submit", "$tool -r old"), blocked)
		b.want(b.do("submit", "echo \x15"+flagged), "control characters")
		b.do("write", "\x03")
		b.do("submit", "# ; "+flagged)
		b.want(b.do("submit", "cat .env; echo $((40+2))"), `"ok"`)
		b.prints("42")
		b.want(b.do("log", ""), "DB_PASS=[REDACTED:DB_PASS]")
		b.want(b.do("kill", ""), "killed")
		s.holds("old/file", "kept")
	}
}

func TestTextTypedIntoPythonIsJudged(t *testing.T) {
	for _, command := range []string{"python3 -i", "python3 -q", "bash --norc"} {
		s := newSession(t, "")
		s.needs("python3")
		b := s.start(command, true)
		if command == "bash --norc" {
			b.do("submit", "python3 -q")
		}
		b.prints(">>>")
		b.want(b.do("submit", "from shutil import rmtree as tidy"), `"ok"`)
		b.want(b.do("submit", "tidy('old')"), blocked)
		b.want(b.do("submit", "for n in [6,"), `"ok"`)
		b.want(b.do("submit", "7]:"), `"ok"`)
		b.want(b.do("submit", "    print(6 * n, 'it is')\n"), `"ok"`)
		b.want(b.do("submit", "(tidy")+b.do("submit", "('old'))"), blocked)
		b.prints("42 it is")
		s.holds("old/file", "kept")
	}
}

func TestInputForAnOrdinaryProgramIsData(t *testing.T) {
	b := newSession(t, "").start("cat", false)
	b.want(b.do("write", flagged+" "+token[:9])+b.do("submit", token[9:]), "!"+blocked)
	b.do("close", "")
	b.want(b.do("wait", ""), flagged+" [REDACTED]", ran)
}

func TestCloseSendsTheLastLine(t *testing.T) {
	b := newSession(t, "").start("bash", false)
	b.do("write", "echo $((40+2))")
	b.do("close", "")
	b.want(b.do("wait", ""), "42", ran)
}

func TestTerminalAndCode(t *testing.T) {
	s := newSession(t, "")
	s.needs("python3")
	s.want(s.call("terminal", "command", "test -t 1 && pwd; exit 3", "pty", true, "workdir", "old"), s.path("old"), `"exit_code":3`)
	s.want(s.call("terminal", "command", "echo so far; sleep 30", "timeout", 0.5), "so far", `"exit_code":124`)
	s.want(s.call("execute_code", "code", "print(6 * 7)"), "42", ran)
	s.want(s.call("execute_code", "code", "import shutil\nshutil.rmtree('old')"), blocked)
	s.holds("old/file", "kept")
}

func TestStartDir(t *testing.T) {
	for yaml, want := range map[string]string{
		"": "project", "terminal: {cwd: old}": "project/old", "terminal: {cwd: '~'}": "home", "terminal: {cwd: /there, backend: docker}": "project",
		"terminal: {cwd: missing}": "is not a directory",
	} {
		s := newSession(t, yaml)
		cfg, err := s.options.Config()
		s.must(err)
		got, err := tools.StartDir(cfg, s.dir)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s: %s", yaml, got)
		}
	}
}
