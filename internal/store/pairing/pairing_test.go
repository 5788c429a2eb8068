package pairing

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/config"
	_ "github.com/herma-guard/herma/internal/config/configtest" // keeps the machine's own policy out
)

type scratch struct {
	testing.TB
	*Store
	clock time.Time
}

func open(dir string, now func() time.Time, environ ...string) *Store {
	return New(config.Home{Dir: dir, Root: dir, User: dir}, append(environ, "HERMES_MANAGED_DIR="+filepath.Join(dir, "managed")), now)
}

func newScratch(t testing.TB, environ ...string) *scratch {
	s := &scratch{TB: t, clock: time.Unix(1_800_000_000, 0)}
	s.Store = open(t.TempDir(), func() time.Time { return s.clock }, environ...)
	return s
}

func (s *scratch) want(got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Fatalf("got error %v, want %v", got, want)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func (s *scratch) wait(d time.Duration) { s.clock = s.clock.Add(d) }

func (s *scratch) request(platform, user string, want error) string {
	s.Helper()
	code, err := s.Request(platform, user, "Ada")
	s.want(err, want)
	return code
}

func (s *scratch) approve(platform, code string, want error) {
	s.Helper()
	_, err := s.Approve(platform, code)
	s.want(err, want)
}

func (s *scratch) paired(platform, user string, want bool) {
	s.Helper()
	got, err := s.Paired(platform, user)
	s.want(err, nil)
	same(s, user+" is paired", got, want)
}

func (s *scratch) listing() Listing {
	s.Helper()
	all, err := s.List()
	s.want(err, nil)
	return all
}

func (s *scratch) put(name, text string) {
	path := filepath.Join(s.home.Dir, name)
	s.want(os.MkdirAll(filepath.Dir(path), 0o700), nil)
	s.want(os.WriteFile(path, []byte(text), 0o644), nil)
}

func (s *scratch) get(name string) string {
	data, err := os.ReadFile(filepath.Join(s.home.Dir, name))
	s.want(err, nil)
	return string(data)
}

func (s *scratch) walk(visit func(name string, info fs.FileInfo)) {
	s.want(filepath.Walk(s.home.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != s.home.Dir {
			visit(strings.TrimPrefix(path, s.home.Dir), info)
		}
		return err
	}), nil)
}

func TestCodePairsOnceAndIsNotStored(t *testing.T) {
	s := newScratch(t)
	code := s.request("telegram", "12", nil)
	same(t, "the form of "+code, regexp.MustCompile(`^[A-HJ-NP-Z2-9]{8}$`).MatchString(code), true)
	s.walk(func(name string, info fs.FileInfo) {
		if info.Mode()&0o077 != 0 && runtime.GOOS != "windows" || !info.IsDir() && strings.Contains(s.get(name), code) {
			t.Errorf("%s has mode %v, or holds the code", name, info.Mode())
		}
	})
	s.paired("telegram", "12", false)
	s.approve("discord", code, ErrNoMatch)
	s.approve("telegram", " "+strings.ToLower(code)+"\n", nil)
	s.approve("telegram", code, ErrNoMatch)
	s.paired("telegram", "12", true)
	s.paired("telegram", "1", false)
	s.paired("discord", "12", false)
	_, err := open(s.home.Dir, time.Now).Revoke("telegram", "12")
	s.want(err, nil)
	s.paired("telegram", "12", false)
	_, err = s.Revoke("telegram", "12")
	s.want(err, ErrNotPaired)
}

func TestLimits(t *testing.T) {
	s := newScratch(t)
	replaced := s.request("slack", "a", nil)
	s.wait(RequestEvery - time.Second)
	s.request("slack", "a", ErrTooSoon)
	s.wait(time.Second)
	b, c := s.request("slack", "b", nil), s.request("slack", "c", nil)
	s.request("slack", "a", nil)
	s.request("slack", "d", ErrFull)
	s.request("discord", "d", nil)
	s.approve("slack", replaced, ErrNoMatch)
	s.wait(CodeLifetime - time.Second)
	s.approve("slack", b, nil)
	s.wait(time.Second)
	s.approve("slack", c, ErrNoMatch)
	same(t, "pending", len(s.listing().Pending), 0)
}

func TestLockout(t *testing.T) {
	s := newScratch(t)
	guess := func(times int) {
		for range times {
			s.approve("slack", "WRONG", ErrNoMatch)
		}
	}
	a, b := s.request("slack", "a", nil), s.request("slack", "b", nil)
	guess(4)
	s.approve("slack", a, nil)
	guess(4)
	s.approve("slack", "0123456789abcdef", ErrNoMatch)
	same(t, "locked", len(s.listing().Locked), 0)
	guess(1)
	s.approve("slack", b, ErrLocked)
	s.request("discord", "c", nil)
	same(t, "locked", s.listing().Locked["slack"], s.clock.Add(Lockout).UTC())
	s.approve("slack", s.listing().Pending[1].ID, nil)
	s.paired("slack", "b", true)
	s.wait(Lockout - time.Second)
	s.request("slack", "c", ErrLocked)
	s.wait(time.Second)
	s.request("slack", "c", nil)
}

func TestHermesFilesInBothFolders(t *testing.T) {
	s := newScratch(t)
	// The hash is Python's sha256(bytes(range(16)) + b"ABCD2345").
	s.put("pairing/telegram-pending.json", `{"00112233aabbccdd": {"hash": "9b158d77a398f0840e2985ef49de009e5c2ffd79d7034e117da95c5fa1cbdb7e",
		"salt": "000102030405060708090a0b0c0d0e0f", "user_id": "7", "user_name": null, "created_at": 1799999990.25},
		"PLAIN234": {"user_id": "8", "created_at": 1799999990}}`)
	s.put("pairing/telegram-approved.json", `{"1": {"user_name": "new", "approved_at": 2.5, "note": "kept"}}`)
	s.put("platforms/pairing/telegram-approved.json", `{"1": {"user_name": "old"}, "2": {"user_name": "two", "approved_at": 9}}`)
	s.put("platforms/pairing/whatsapp_cloud-approved.json", `{"15551234567:3@s.whatsapp.net": {}, "99@lid": {}}`)
	same(t, "first user", s.listing().Approved[0].UserName, "new")
	s.paired("whatsapp", "+15551234567", true)
	s.paired("whatsapp", "99", false)
	s.approve("telegram", "PLAIN234", ErrNoMatch)
	s.approve("telegram", "ABCD2345", nil)
	if text := s.get("pairing/telegram-approved.json"); !strings.Contains(text, `"kept"`) || !strings.Contains(text, `"7"`) {
		t.Errorf("the active folder has %s", text)
	}
	_, err := s.Revoke("telegram", "1")
	s.want(err, nil)
	s.paired("telegram", "1", false)
	s.paired("telegram", "2", true)
}

func TestDamageIsReportedAndKept(t *testing.T) {
	for _, damage := range []string{"", `{"1": {`, `["1"]`, `{"1": "x"}`} {
		s := newScratch(t)
		code := s.request("slack", "a", nil)
		const name = "platforms/pairing/slack-approved.json"
		s.put(name, damage)
		_, pairedErr := s.Paired("slack", "1")
		_, listErr := s.List()
		_, approveErr := s.Approve("slack", code)
		for _, err := range []error{pairedErr, listErr, approveErr} {
			if err == nil || !strings.Contains(err.Error(), "slack-approved.json") {
				t.Errorf("got %v for %q", err, damage)
			}
		}
		same(t, "file", s.get(name), damage)
		same(t, "the request stays", strings.Contains(s.get("platforms/pairing/slack-pending.json"), "hash"), true)
	}
}

func TestBadNamesWriteNothing(t *testing.T) {
	s := newScratch(t)
	for _, bad := range [][2]string{{"../x", "1"}, {"", "1"}, {"_lockout", "slack"}, {"slack", ""}, {"slack", "a\nb"}, {"slack", strings.Repeat("9", 257)}} {
		if _, err := s.Request(bad[0], bad[1], ""); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
	s.walk(func(name string, _ fs.FileInfo) { t.Errorf("%s was made", name) })
}

func TestAllowlistFollows(t *testing.T) {
	s := newScratch(t, "SLACK_ALLOWED_USERS=U1")
	s.put(".env", "# mine\nEMAIL_ALLOWED_USERS=a@x.test\n")
	s.approve("email", s.request("email", "B@x.test", nil), nil)
	s.approve("email", s.request("email", "x,*,y@x.test", nil), nil)
	s.approve("slack", s.request("slack", "U1", nil), nil)
	s.approve("discord", s.request("discord", "5", nil), nil)
	same(t, ".env", s.get(".env"), "# mine\nEMAIL_ALLOWED_USERS=a@x.test,b@x.test\n")
	still, err := s.Revoke("email", "b@X.test")
	s.want(err, nil)
	same(t, ".env", []any{s.get(".env"), len(still)}, []any{"# mine\nEMAIL_ALLOWED_USERS=a@x.test\n", 0})
	still, err = s.Revoke("slack", "U1")
	s.want(err, nil)
	same(t, "still allowed by", still, []string{"SLACK_ALLOWED_USERS"})
}

// TestFlood lasts 28 hours by its clock, so that limits lapse and must be swept.
func TestFlood(t *testing.T) {
	s := newScratch(t)
	s.approve("telegram", s.request("telegram", "known", nil), nil)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	codes, name := 0, strings.Repeat("long name ", 1000)
	for i := range 100_000 {
		s.wait(time.Second)
		if _, err := s.Request("telegram", strconv.Itoa(i), name); err == nil {
			codes++
		} else {
			s.want(err, ErrFull)
		}
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	var size int64
	s.walk(func(_ string, info fs.FileInfo) {
		if !info.IsDir() {
			size += info.Size()
		}
	})
	grown := int64(after.HeapAlloc) - int64(before.HeapAlloc)
	t.Logf("%d codes, %d bytes of files, %d bytes more heap", codes, size, grown)
	if codes != 28*MaxPending || size > 4096 || grown > 1<<20 {
		t.Error("the flood is not bounded")
	}
	s.paired("telegram", "known", true)
}

func TestMain(m *testing.M) {
	dir := os.Getenv("PAIRING_TEST_HOME")
	if dir == "" {
		os.Exit(m.Run())
	}
	store := open(dir, time.Now)
	for i := range 15 {
		code, err := store.Request("slack", os.Args[1]+strconv.Itoa(i), "")
		if err == nil {
			_, err = store.Approve("slack", code)
		}
		if err != nil {
			panic(err)
		}
	}
}

func TestProcessesLoseNothing(t *testing.T) {
	s := newScratch(t)
	var children []*exec.Cmd
	for _, name := range []string{"a", "b", "c"} {
		child := exec.Command(os.Args[0], name)
		child.Env, child.Stderr = []string{"PAIRING_TEST_HOME=" + s.home.Dir}, os.Stderr
		s.want(child.Start(), nil)
		children = append(children, child)
	}
	for _, child := range children {
		s.want(child.Wait(), nil)
	}
	same(t, "users", len(s.listing().Approved), 45)
}

// BenchmarkStranger is what one unknown id costs, beside reading one of the files.
func BenchmarkStranger(b *testing.B) {
	s := newScratch(b)
	s.approve("slack", s.request("slack", "known", nil), nil)
	for i := range MaxPending {
		s.request("slack", strconv.Itoa(i), nil)
	}
	b.Run("refusal", func(b *testing.B) {
		for b.Loop() {
			s.paired("slack", "stranger", false)
			s.request("slack", "stranger", ErrFull)
		}
	})
	b.Run("one read", func(b *testing.B) {
		for b.Loop() {
			s.get("platforms/pairing/slack-pending.json")
		}
	})
}
