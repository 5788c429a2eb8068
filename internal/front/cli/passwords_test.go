//go:build unix

package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// propose shows a command to the hook of a client that has no prompt. Nothing runs it.
func (d *desk) propose(session, dir, command string) string {
	d.Helper()
	event, _ := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "session_id": session, "cwd": dir, "tool_name": "Bash", "tool_input": map[string]string{"command": command},
	})
	cmd := d.command("hook", "codex")
	cmd.Stdin = bytes.NewReader(event)
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// keepsNo looks for a text, in any case, in every byte of the home.
func (d *desk) keepsNo(text string) {
	d.Helper()
	err := filepath.WalkDir(d.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if found := regexp.MustCompile(`(?i).{0,60}` + text).Find(data); found != nil {
			d.Errorf("%s holds %q", path, found)
		}
		return err
	})
	if err != nil {
		d.Fatal(err)
	}
}

var requestID = regexp.MustCompile(`as request (\w+)`)

func TestNoPasswordIsKeptInTheHome(t *testing.T) {
	d := newDesk(t)
	d.write(filepath.Join(d.home, ".hermes", "config.yaml"), "approvals: {ask: ['*']}\n")
	forms, err := os.ReadFile("../../guard/gate/testdata/passwords.txt")
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	for form := range strings.Lines(strings.ReplaceAll(string(forms), "PW!", "Hunter_22")) {
		reply := d.propose("work", d.project, strings.ReplaceAll(strings.TrimSpace(form), "⏎", "\n"))
		d.holds(reply, "BLOCKED")
		said.WriteString(reply)
	}
	waiting := requestID.FindAllStringSubmatch(said.String(), -1)
	said.WriteString(d.output(0, "approvals", "list", "--json"))
	if len(waiting) < 50 || strings.Contains(strings.ToLower(said.String()), "hunter_22") {
		t.Fatalf("%d requests wait:\n%s", len(waiting), said.String())
	}
	for i, id := range waiting {
		d.output(0, append([][]string{{"approvals", "deny"}, {"approvals", "allow", "--always"}}[i%2], id[1])...)
	}
	d.keepsNo("hunter_22")
}

func TestALastingAnswerMatchesWithoutThePassword(t *testing.T) {
	d := newDesk(t)
	const command = "mysql -pHunter_22 -e 'drop table users' shop"
	first := requestID.FindStringSubmatch(d.propose("work", d.project, command))
	other := requestID.FindStringSubmatch(d.propose("work", d.project, strings.Replace(command, "22", "23", 1)))
	if first == nil || other == nil || first[1] == other[1] {
		t.Fatalf("got %v and %v", first, other)
	}
	d.output(0, "approvals", "allow", "--always", first[1])
	if reply := d.propose("later", d.project, command); strings.Contains(reply, "deny") {
		t.Errorf("the grant does not match: %s", reply)
	}
	d.holds(d.propose("later", d.project, strings.Replace(command, "shop", "bank", 1)), "deny")
	d.keepsNo("hunter_2")
}

// The first release wrote the database. A third request has been deleted, and lies in its free space.
func TestOldRequestsLoseTheirPasswordsAndStayAnswerable(t *testing.T) {
	d := newDesk(t)
	old, err := os.ReadFile("testdata/inboxes/passwords.db")
	if err != nil || !bytes.Contains(old, []byte("Old_pw_4")) {
		t.Fatal(err)
	}
	d.write(filepath.Join(d.home, ".hermes", "herma.db"), string(old))
	d.holds(d.output(0, "approvals", "list"), "request 6c28c4", "mysql -p[REDACTED] -e", "PGPASSWORD=[REDACTED] psql postgres://bob:[REDACTED]@db/shop")
	d.keepsNo("old_pw")
	for _, answer := range [][]string{
		{"mysql -pOld_pw_1 -e 'drop table users' shop", "approvals", "allow", "6c28c4"},
		{"PGPASSWORD=Old_pw_2 psql postgres://bob:Old_pw_3@db/shop -c 'drop table orders'", "approvals", "allow", "--always", "3d1a94"},
	} {
		d.output(0, answer[1:]...)
		if reply := d.propose("work", "/home/ada/shop", answer[0]); strings.Contains(reply, "deny") {
			t.Errorf("the answer was not found: %s", reply)
		}
	}
	d.keepsNo("old_pw")
}

func TestADiffInAPipeMasksBothVersionsOfASecretFile(t *testing.T) {
	d := newDesk(t)
	d.write(filepath.Join(d.project, ".git", "HEAD"), "ref: refs/heads/main\n")
	d.write(filepath.Join(d.project, ".env"), "PORT=80\nMAIL_PASS=first-one\n")
	d.output(0, "run", "--yolo", "--", "printf 'PORT=81\\nMAIL_PASS=%s-one\\n' later > .env")
	d.holds(d.output(0, "diff"), "-PORT=80", "-MAIL_PASS=[REDACTED:MAIL_PASS]", "+MAIL_PASS=[REDACTED:MAIL_PASS]")
}

// The home was written with format 3 of herma.db, with its expiry times then moved far ahead. It never changes.
func TestAHomeWithKeyedRequestsOpensWhole(t *testing.T) {
	d := newDesk(t)
	home := filepath.Join(d.home, ".hermes")
	if err := errors.Join(os.RemoveAll(home), os.CopyFS(home, os.DirFS("testdata/homes/keyed"))); err != nil {
		t.Fatal(err)
	}
	d.holds(d.output(0, "approvals", "list"), "request 6c28c4", "mysql -p[REDACTED] -e")
	d.output(0, "approvals", "allow", "6c28c4")
	for _, command := range []string{"mysql -pOld_pw_1 -e 'drop table users' shop", "psql postgres://bob:Old_pw_3@db/shop -c 'drop table orders'"} {
		if reply := d.propose("work", "/home/ada/shop", command); strings.Contains(reply, "deny") {
			t.Errorf("the answer was not found: %s", reply)
		}
	}
}
