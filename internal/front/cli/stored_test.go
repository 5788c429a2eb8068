//go:build unix

package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The home was written by the first release, with its expiry times then moved far ahead. It never changes.
func TestTheFirstReleasesHomeOpensWhole(t *testing.T) {
	d := newDesk(t)
	home := filepath.Join(d.home, ".hermes")
	for _, gone := range []string{home, filepath.Join(d.project, "old")} {
		if err := os.RemoveAll(gone); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.CopyFS(home, os.DirFS("testdata/homes/1")); err != nil {
		t.Fatal(err)
	}
	entries := filepath.Join(home, "snapshots", "c62e38ba", "entries.jsonl")
	stored, err := os.ReadFile(entries)
	if err != nil {
		t.Fatal(err)
	}
	d.write(entries, strings.ReplaceAll(string(stored), "/home/ada/shop", d.project))

	d.holds(d.output(0, "config", "get", "approvals.mode"), "manual")
	d.holds(d.output(0, "config", "get", "TELEGRAM_ALLOWED_USERS"), "***")
	d.holds(d.output(4, "check", "--", "git push --force"), "user.deny")
	d.holds(d.output(0, "check", "--", "rm -r /home/ada/shop/old"), "allow")
	d.holds(d.output(0, "approvals", "grants"), "/home/ada/shop/old", "denial  work", "/home/ada/shop/cache")
	d.holds(d.output(0, "approvals", "list"), "request 706832", "rm -r build", "deletes 1 file, 2 B")
	d.holds(d.output(0, "approvals", "allow", "706832"), "Allowed 706832")
	d.holds(d.output(0, "pairing", "list", "--json"), `"user_id":"7"`, `"user_name":"Ada"`, `"id":"00000000000000bb"`)
	d.holds(d.output(0, "cron", "list"), "c8c638b97b50", "weekdays at 9am")
	d.holds(d.output(0, "chat", "--list"), "chat-gdou4vsnw6an", "What does the shop sell?")
	d.holds(d.output(0, "log", "--verdict", "allow"), "rm -r old", "files.recursive-delete; grant")
	d.holds(d.output(0, "undo"), "Restored 1 file")
	if text, err := os.ReadFile(filepath.Join(d.project, "old", "notes.md")); string(text) != "notes\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

// served starts herma serve on a copy of a stored home, and returns a way to read its API.
func (d *desk) served(stored string) (get func(path string) string) {
	must := func(err error) {
		if d.Helper(); err != nil {
			d.Fatal(err)
		}
	}
	home := filepath.Join(d.home, ".hermes")
	must(errors.Join(os.RemoveAll(home), os.CopyFS(home, os.DirFS(stored))))
	serve := d.command("serve", "--retention-days", "65535")
	out, err := serve.StdoutPipe()
	must(errors.Join(err, serve.Start()))
	d.Cleanup(func() { must(errors.Join(serve.Process.Signal(os.Interrupt), serve.Wait())) })
	var link string
	_, err = fmt.Fscanf(out, "Sign in at %s", &link)
	must(err)
	var session struct{ Token string }
	fetch := func(address string) []byte {
		request, _ := http.NewRequestWithContext(d.Context(), http.MethodGet, address, nil)
		request.Header = http.Header{"Accept": {"application/json"}, "Authorization": {"Bearer " + session.Token}}
		response, err := http.DefaultClient.Do(request)
		must(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(err)
		return body
	}
	must(json.Unmarshal(fetch(link), &session))
	origin, _, _ := strings.Cut(link, "/sign-in")
	return func(path string) string { return string(fetch(origin + "/api/v1/" + path)) }
}

func TestTheFirstReleasesHomeIsServed(t *testing.T) {
	d := newDesk(t)
	get := d.served("testdata/homes/1")
	d.holds(get("requests"), `"id":"706832"`, "rm -r build")
	d.holds(get("records"), "rm -r old", "files.recursive-delete")
	d.holds(get("steps"), `"id":"c62e38ba"`)
	d.holds(get("grants"), "/home/ada/shop/cache")
	d.holds(d.output(0, "pairing", "list", "--json"), `"user_name":"Ada"`)
}

// The home is an enrolled machine's, and herma serve has written format 2 of its tables there. It never changes.
func TestAServedAndEnrolledHomeOpensWhole(t *testing.T) {
	d := newDesk(t)
	records := d.served("testdata/homes/served")("records")
	if d.holds(records, "joined the team", `"outcome":"failed","exit_code":3`, "echo hello"); strings.Count(records, `"seq"`) != 3 {
		t.Errorf("the log has three lines, and the index: %s", records)
	}
	d.holds(d.output(4, "check", "--", "shipit now"), "the team")
	found, _ := d.command("doctor").Output() // it has other complaints
	d.holds(string(found), "version 1 of the policy of https://herma.example.test holds")
}
