package config

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

func awkwardStrings() []string {
	return []string{"${HOME}", "$${HOME}${", `it's "so"`, "a\nb: c\r\n", " # x ", "off", "null", "1.0", "*", "- a", `C:\new\`,
		"\x1b[31m\x00\x7f", "caf\xe9", "\u0085\u2028\ufeff\u00a0", "“日本😀”", "[a, b]", strings.Repeat("long ", 400)}
}

func TestSavesChangeOnlyTheirKey(t *testing.T) {
	set := func(key, value string) func(Home) error { return func(h Home) error { return Set(h, key, value) } }
	add := func(h Home) error { return AddAllowed(h, "x") }
	grant := func(h Home) error { return AddGrants(h, Grant{Rule: "r", Targets: []string{"/t"}}) }
	remove := func(h Home) error { _, err := RemoveAllowed(h, "x"); return err }
	for _, tc := range []struct {
		before string
		change func(Home) error
		after  string
	}{
		{"", set("approvals.mode", "off"), "approvals:\n  mode: off\n"},
		{"# only a note", set("a", "1"), "# only a note\na: 1\n"},
		{"---\n", set("a", "1"), "---\na: 1\n"},
		{"{}\n", set("a.b", "c d"), "{a: {b: \"c d\"}}\n"},
		{"é: {ü: 'o''ld', b: 2}  # c\n", set("é.ü", "new"), "é: {ü: new, b: 2}  # c\n"},
		{"a:\n    b: ${B}\n\n# c\nc: 1\n", set("a.d.e", "[1]"), "a:\n    b: ${B}\n    d:\n        e:\n            - 1\n\n# c\nc: 1\n"},
		{"a: 1\n# end\n", set("b", "'2'"), "a: 1\n# end\nb: \"2\"\n"},
		{"a: 1\n...\n", set("b", "2"), "a: 1\nb: 2\n...\n"},
		{"a:   # note\nb: 1\n", set("a", "2"), "a: 2   # note\nb: 1\n"},
		{"a: # note\nb: 1\n", set("a.c", "2"), "a: # note\n  c: 2\nb: 1\n"},
		{"a: one\n  two # c\nb: 1\n", set("a", "x"), "a: x # c\nb: 1\n"},
		{"a: |\n  one\n  # two\n\nb: 1\n", set("a", "x"), "a: x\n\nb: 1\n"},
		{"a: |\n  no line end", set("b", "1"), "b: 1\na: |\n  no line end"},
		{"a: &n 1\n", set("a", "2"), "a: &n 2\n"},
		{"a: &n\n  k: 1\nb: *n\n", set("b.j", "2"), "a: &n\n  k: 1\nb: {k: 1, j: 2}\n"},
		{"a: &n {k: 1}\nb:\n  <<: *n\n", set("b.k", "2"), "a: &n {k: 1}\nb:\n  <<: *n\n  k: 2\n"},
		{"a: # c\n# d\n- 1\n- 2\nb: 1\n", set("a", "[3]"), "a: # c\n# d\n- 3\nb: 1\n"},
		{"terminal: {backend: dokcer}", set("terminal.backend", "docker"), "terminal: {backend: docker}"},
		{"command_allowlist:\n- a # c\n\nb: 1\n", add, "command_allowlist:\n- a # c\n- \"x\"\n\nb: 1\n"},
		{"command_allowlist: []\n", add, "command_allowlist: [\"x\"]\n"},
		{"command_allowlist: [\n  a, # c\n]\n", add, "command_allowlist: [\n  a, \"x\", # c\n]\n"},
		{"command_allowlist: '[\"a\\\\s\"]'\n", add, "command_allowlist: [\"a\\\\s\", \"x\"]\n"},
		{"command_allowlist: [x]\n", add, "command_allowlist: [x]\n"},
		{"approvals:\n  mode: off\nb: 1\n", grant, "approvals:\n  mode: off\n  grants:\n    - rule: \"r\"\n      targets:\n        - \"/t\"\nb: 1\n"},
		{"command_allowlist:\n  - x\n  # c\n  - a\n  - 'x' # d\nb: 1\n", remove, "command_allowlist:\n  # c\n  - a\nb: 1\n"},
		{"command_allowlist: # c\n  - x\nb: 1\n", remove, "command_allowlist: [] # c\nb: 1\n"},
		{"command_allowlist: [x, a, x]\n", remove, "command_allowlist: [a]\n"},
		{"command_allowlist: [\n  a, # c\n  x\n]\n", remove, "command_allowlist: [\n  a, # c\n  \n]\n"},
	} {
		s := newScratch(t, tc.before)
		if err := tc.change(s.home); err != nil {
			t.Errorf("%q: %v", tc.before, err)
			continue
		}
		same(t, tc.before, s.read(s.home.ConfigFile()), tc.after)
	}
}

func TestRefusedSavesChangeNothing(t *testing.T) {
	const before = "a: &n 1\nb: *n\nmodel: name\ncommand_allowlist: ls\n"
	s := newScratch(t, before)
	for _, tc := range [][3]string{
		{"approvals.mode", "yolo", "expected one of"},
		{"approvals.deny", "rm *", "expected a list"},
		{"approvals.deny", "[*a*]", "put quotes"},
		{"aprovals.mode", "off", "did you mean"},
		{"approvals", "{mode: yolo}", "expected one of"},
		{"terminal.sandbox", "some", "expected one of"},
		{"display.colour", "#fff", "comment"},
		{"display.name", "room #2", "comment"},
		{"model.default", "x", "expected a section"},
		{"a", "2", "anchor"},
		{"a..b", "2", "not a key"},
	} {
		if err := Set(s.home, tc[0], tc[1]); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("Set(%q, %q) = %v, want an error about %q", tc[0], tc[1], err, tc[2])
		}
	}
	wantError(t, AddAllowed(s.home, "x"), s.home.ConfigFile(), 4, "expected a list")
	wantError(t, Replace(s.home, s.environ, []byte(before), []byte("\nterminal: 1")), s.home.ConfigFile(), 2, "section")
	wantError(t, Replace(s.home, s.environ, []byte("older"), []byte("a: 1")), s.home.ConfigFile(), 0, "changed by something else")
	same(t, "text", s.read(s.home.ConfigFile()), before)

	s.must(Replace(s.home, s.environ, []byte(before), []byte("a: 1")))
	same(t, "text", s.read(s.home.ConfigFile()), "a: 1")
}

func TestStoredStringsLoadBackLiterally(t *testing.T) {
	for _, start := range []string{"", "command_allowlist: []\napprovals: {grants: []}\n"} {
		s := newScratch(t, start)
		entries := awkwardStrings()
		grant := Grant{Rule: "rule", Targets: entries}
		for range 2 {
			s.must(AddAllowed(s.home, entries...))
			s.must(AddGrants(s.home, grant))
		}
		c := s.load()
		same(t, "allowlist", c.Allowlist, entries)
		same(t, "grants", c.Approvals.Grants, []Grant{grant})

		for _, want := range []bool{true, false} {
			for _, entry := range entries {
				removed, err := RemoveAllowed(s.home, entry)
				s.must(err)
				same(t, "removed "+entry, removed, want)
			}
			removed, err := RemoveGrant(s.home, Grant{Rule: "rule", Targets: slices.Sorted(slices.Values(entries))})
			s.must(err)
			same(t, "removed the grant", removed, want)
		}
		c = s.load()
		same(t, "entries left", len(c.Allowlist)+len(c.Approvals.Grants), 0)
	}
}

func TestRemoveAllowedKnowsTheExpandedEntry(t *testing.T) {
	s := newScratch(t, "command_allowlist: ['${TOOL} *']")
	s.write(s.home.EnvFile(), "TOOL=make")
	removed, err := RemoveAllowed(s.home, "make *")
	s.must(err)
	same(t, "result", []any{removed, s.read(s.home.ConfigFile())}, []any{true, "command_allowlist: []"})
}

const savers = 50

func saveOne(home Home, name string) error {
	if err := AddAllowed(home, name); err != nil {
		return err
	}
	return AddGrants(home, Grant{Rule: "rule", Targets: []string{name}})
}

func TestMain(m *testing.M) {
	if name := os.Getenv("HERMA_TEST_SAVER"); name != "" {
		if err := saveOne(Home{Dir: os.Args[1]}, name); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func TestConcurrentSaversLoseNothing(t *testing.T) {
	inProcess := func(home Home, name string) error {
		command := exec.Command(os.Args[0], home.Dir)
		command.Env = []string{"HERMA_TEST_SAVER=" + name, "GORACE=atexit_sleep_ms=0"}
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	for kind, save := range map[string]func(Home, string) error{"goroutines": saveOne, "processes": inProcess} {
		s := newScratch(t, "")
		var group sync.WaitGroup
		for i := range savers {
			group.Go(func() {
				if err := save(s.home, fmt.Sprint("entry ", i)); err != nil {
					t.Error(err)
				}
				if _, err := LoadCached(s.home, s.environ); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		c := s.load()
		same(t, kind, []int{len(c.Allowlist), len(c.Approvals.Grants)}, []int{savers, savers})
	}
}

// Whatever the text, loading and editing end in a result or an error.
func FuzzEdit(f *testing.F) {
	seed, err := os.ReadFile("testdata/config.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(seed))
	f.Add("? a\n: &x !!map {b, c: }\ncommand_allowlist: [a: b, *x, ]\n")
	f.Add("a: !!null\ncommand_allowlist: &l\n- |+\n x\n\n-\n")
	f.Fuzz(func(t *testing.T, text string) {
		var all files
		all[userConfig].data, all[userEnv].data = []byte(text), []byte(text)
		if c, _, err := decode(Home{}, nil, all); err == nil {
			c.Settings()
			c.Get("a")
		}
		d, have, err := parseList("", allowlistKey, text)
		if err != nil {
			return
		}
		for i := range have {
			_, _ = d.remove(allowlistKey, have, i)
			_, _ = d.prune(allowlistKey, have, i)
		}
		_, _ = d.extend(allowlistKey, have, []*node{quoted("x")})
		if edited, err := d.set("a.b", list(quoted("x"))); err == nil {
			_, root, _ := parseSettings("", edited)
			same(t, "a.b", inline(root.at("a.b")), `["x"]`)
		}
	})
}
