//go:build unix

package cli

import (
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
