package sessions

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	grant  = Grant{Rule: "files.recursive-delete", Within: "/home/ada/shop"}
	denial = Denial{Rule: "files.recursive-delete", Harm: "delete", Target: "/home/ada/shop/cache"}
)

func add(t *testing.T, store Store, session string, grants []Grant, denials ...Denial) {
	t.Helper()
	if err := store.Update(session, func(m *Memory) { m.Add(grants, denials) }); err != nil {
		t.Error(err)
	}
}

func expect(t *testing.T, store Store, session string, grants []Grant, denials ...Denial) {
	t.Helper()
	got, err := store.Load(session)
	if want := (Memory{Session: storable(session), Updated: got.Updated, Grants: grants, Denials: denials}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v\nwant %#v", got, err, want)
	}
}

func plant(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func stored(session string, age time.Duration) string {
	return fmt.Sprintf(`{"session":%q,"updated":%q,"grants":[{"rule":"old"}]}`, session, time.Now().Add(-age).Format(time.RFC3339))
}

func TestLookingCreatesNothing(t *testing.T) {
	store := Store{t.TempDir()}
	expect(t, store, "new", nil)
	all, err := store.All()
	if entries, _ := os.ReadDir(store.Home); err != nil || len(all)+len(entries) > 0 {
		t.Errorf("got %v, %v, and the home holds %v", all, err, entries)
	}
}

func TestAnswersAreKeptOnceAndForOneSession(t *testing.T) {
	store, other := Store{t.TempDir()}, Grant{Rule: "sql.drop", Target: "users"}
	add(t, store, "one", []Grant{grant, grant}, denial)
	add(t, store, "one", []Grant{other, grant}, denial)
	add(t, store, "two", []Grant{other})
	expect(t, store, "one", []Grant{grant, other}, denial)
	expect(t, store, "two", []Grant{other})
	if info, err := os.Stat(store.path("one")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}

	if err := store.Update("one", func(m *Memory) { m.Grants, m.Denials = nil, nil }); err != nil {
		t.Fatal(err)
	}
	if all, err := store.All(); err != nil || len(all) != 1 || all[0].Session != "two" {
		t.Errorf("after revoking all of one session: %v, %v", all, err)
	}
}

func TestAddLeavesACopyAlone(t *testing.T) {
	first := Memory{Grants: make([]Grant, 0, 4)}
	second := first
	first.Add([]Grant{grant}, nil)
	second.Add([]Grant{{Rule: "other"}}, nil)
	if first.Grants[0] != grant {
		t.Errorf("got %v", first.Grants)
	}
}

func TestAnyTextCanBeAnID(t *testing.T) {
	store := Store{t.TempDir()}
	ids := []string{"../../escape", "a/b", "A/B", "nul\x00", "line\n", "日本語", "caf\xe9", "caf\xe8", strings.Repeat("long", 5000)}
	for i, id := range ids {
		add(t, store, id, []Grant{{Rule: fmt.Sprint(i)}})
	}
	for i, id := range ids {
		expect(t, store, id, []Grant{{Rule: fmt.Sprint(i)}})
	}
	if entries, _ := os.ReadDir(store.dir()); len(entries) != len(ids) {
		t.Errorf("the store holds %v", entries)
	}
	all, err := store.All()
	if err != nil || len(all) != len(ids) {
		t.Fatalf("got %d sessions, %v", len(all), err)
	}
	for _, listed := range all { // revoking goes by the listed id
		expect(t, store, listed.Session, listed.Grants)
	}
}

func TestAnswersExpire(t *testing.T) {
	store := Store{t.TempDir()}
	plant(t, store.path("recent"), stored("recent", Lifetime-time.Hour))
	plant(t, store.path("old"), stored("old", Lifetime+time.Hour))
	expect(t, store, "recent", []Grant{{Rule: "old"}})
	expect(t, store, "old", nil)
	if all, err := store.All(); err != nil || len(all) != 1 {
		t.Errorf("got %v, %v", all, err)
	}

	add(t, store, "old", []Grant{grant})
	expect(t, store, "old", []Grant{grant})
	add(t, store, "recent", []Grant{grant})
	if memory, _ := store.Load("recent"); time.Since(memory.Updated) > time.Hour {
		t.Errorf("an answer did not renew the session: %v", memory.Updated)
	}
}

func TestAnUpdateClearsExpiredFilesAway(t *testing.T) {
	store, then := Store{t.TempDir()}, time.Now().Add(-Lifetime-time.Hour)
	plant(t, store.path("old"), stored("old", Lifetime+time.Hour))
	if err := os.Chtimes(store.path("old"), then, then); err != nil {
		t.Fatal(err)
	}
	add(t, store, "new", []Grant{grant})
	if entries, _ := os.ReadDir(store.dir()); len(entries) != 1 {
		t.Errorf("the store holds %v", entries)
	}
}

// A damaged file may have held denials, so it never reads as a session without any.
func TestDamageIsAnErrorAndIsLeftAlone(t *testing.T) {
	whole := stored("s", 0)
	for _, text := range []string{"", whole[:len(whole)/2], whole + "x", "\x00\x00", "[]", "null", "{}", `{"session":"s","denials":7}`,
		`{"session":"s","denials":[{"rule":"r","target":"t"}]}`, strings.Replace(whole, `"session":"s",`, "", 1), stored("another", 0)} {
		store := Store{t.TempDir()}
		plant(t, store.path("s"), text)
		if memory, err := store.Load("s"); err == nil || !strings.Contains(err.Error(), store.path("s")) || memory.Grants != nil {
			t.Errorf("%q: got %v, %v", text, memory, err)
		}
		err := store.Update("s", func(m *Memory) { m.Add([]Grant{grant}, nil) })
		if now, _ := os.ReadFile(store.path("s")); err == nil || string(now) != text {
			t.Errorf("%q: an update left %q, %v", text, now, err)
		}
	}
}

func TestDamageHidesNoOtherSession(t *testing.T) {
	store := Store{t.TempDir()}
	plant(t, store.path("damaged"), "{")
	plant(t, filepath.Join(store.dir(), "stray.tmp"), "{")
	add(t, store, "sound", []Grant{grant})
	all, err := store.All()
	if len(all) != 1 || err == nil || !strings.Contains(err.Error(), store.path("damaged")) || strings.Contains(err.Error(), "stray") {
		t.Errorf("got %v, %v", all, err)
	}
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	const writers, each = 6, 5
	write := func(store Store, writer string) {
		for i := range each {
			add(t, store, "s", []Grant{{Rule: writer, Target: fmt.Sprint(i)}})
			if _, err := store.Load("s"); err != nil {
				t.Error(err)
			}
		}
	}
	if home := os.Getenv("HERMA_TEST_SESSIONS"); home != "" {
		write(Store{home}, fmt.Sprint("process ", os.Getpid()))
		return
	}
	store := Store{t.TempDir()}
	var group sync.WaitGroup
	for i := range writers / 2 {
		group.Go(func() { write(store, fmt.Sprint("goroutine ", i)) })
		group.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), "HERMA_TEST_SESSIONS="+store.Home)
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	group.Wait()
	if memory, err := store.Load("s"); err != nil || len(memory.Grants) != writers*each {
		t.Errorf("%d of %d grants were kept, %v", len(memory.Grants), writers*each, err)
	}
}

func TestTheReleasedFormatOpens(t *testing.T) {
	store := Store{t.TempDir()}
	plant(t, filepath.Join(store.Home, "run", "sessions", "bd1e34944b1d00c8.json"), `{"session":"work","updated":"`+time.Now().UTC().Format(time.RFC3339Nano)+`",
		"grants":[{"rule":"files.recursive-delete","within":"/home/ada/shop"},{"rule":"sql.drop","target":"users"}],
		"denials":[{"rule":"files.delete-glob","harm":"delete","target":"/home/ada/*.log","glob":true,"exact":true}]}`)
	expect(t, store, "work", []Grant{grant, {Rule: "sql.drop", Target: "users"}},
		Denial{Rule: "files.delete-glob", Harm: "delete", Target: "/home/ada/*.log", Glob: true, Exact: true})
}
