package config

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestSourceFollowsEditsAndKeepsTheLastGoodOne(t *testing.T) {
	s := newScratch(t, "approvals: [")
	source := NewSource(s.home, s.environ)
	_, err := source.Current()
	wantError(t, err, s.home.ConfigFile(), 1, "not valid YAML")

	current := func(text string) *Config {
		s.write(s.home.ConfigFile(), text)
		c, err := source.Current()
		s.must(err)
		return c
	}
	first := current("approvals: {deny: [a]}")
	same(t, "pointer is kept", current("approvals: {deny: [a]}") == first, true)
	same(t, "same size, same instant", current("approvals: {deny: [b]}").Approvals.Deny, []string{"b"})

	current("approvals: {deny: b}")
	stale := current("approvals: {deny: b}")
	same(t, "last good", stale.Approvals.Deny, []string{"b"})
	if len(stale.Warnings) != 1 || !strings.Contains(stale.Warnings[0], "config.yaml:1: approvals.deny") {
		t.Errorf("warnings: %q", stale.Warnings)
	}
	same(t, "warnings once mended", current("approvals: {deny: [b]}").Warnings, nil)

	s.write(s.home.EnvFile(), "HERMES_YOLO_MODE=1\nA=1")
	later := current("")
	same(t, "yolo, A and deny", []any{later.Yolo, later.Env.Get("A"), len(later.Approvals.Deny)}, []any{false, "1", 0})
}

func TestSourceSeesAFileSwappedForOneAsOld(t *testing.T) {
	s := newScratch(t, "approvals: {deny: [a]}")
	other, old := s.home.ConfigFile()+".new", time.Now().Add(-time.Hour)
	s.write(other, "approvals: {deny: [b]}")
	s.must(os.Chtimes(s.home.ConfigFile(), old, old))
	s.must(os.Chtimes(other, old, old))
	source := NewSource(s.home, s.environ)
	expect := func(want string) {
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				if c, err := source.Current(); err != nil || c.Approvals.Deny[0] != want {
					t.Errorf("got %v, %v; want deny %s", c, err, want)
				}
			})
		}
		group.Wait()
	}
	expect("a")
	s.must(os.Rename(other, s.home.ConfigFile()))
	expect("b")
}

func forHook(c *Config) (settings []Setting) {
	all := c.Settings()
	for i, k := range c.keys() {
		if k.traits&agentOnly == 0 {
			settings = append(settings, all[i])
		}
	}
	return settings
}

func TestLoadCachedAgreesWithLoad(t *testing.T) {
	s := sample(t)
	s.write(s.home.ConfigFile(), s.read(s.home.ConfigFile())+"speech: {voice: a, api_key: written-out-key, more: [1, {token: written-out-token}]}\n"+strings.Repeat("#\n", largestUncached))
	check := func(when string) {
		t.Helper()
		for range 2 {
			cached, err := LoadCached(s.home, s.environ)
			s.must(err)
			loaded := s.load()
			same(t, when, []any{forHook(cached), cached.Secrets()}, []any{forHook(loaded), loaded.Secrets()})
		}
	}
	s.load()
	if _, err := os.Stat(s.home.extractFile()); err == nil {
		t.Fatal("Load wrote the cache")
	}
	check("at first")
	written, err := os.Stat(s.home.extractFile())
	s.must(err)
	s.must(SetEnv(s.home, "IMAGE", "other"))
	check("after a variable changed")
	now, err := os.Stat(s.home.extractFile())
	s.must(err)
	same(t, "the cache was used", os.SameFile(written, now), true)

	good := s.read(s.home.extractFile())
	same(t, "the cache holds a variable's value", strings.Contains(good, "made-up"), false)
	for _, damaged := range []string{"", good[:len(good)/2], good[1:]} {
		s.write(s.home.extractFile(), damaged)
		check("with a damaged cache")
	}
	s.must(Set(s.home, "approvals.timeout", "121"))
	check("after an edit")
	s.write(filepath.Join(s.managed, configName), "approvals: {timeout: soon}\nsecurty: {a: 1}\nbrowser: {allow_private_urls: 1}")
	check("with managed settings and warnings")

	s.must(os.RemoveAll(filepath.Dir(s.home.extractFile())))
	s.write(filepath.Dir(s.home.extractFile()), "a file in the way")
	check("with no room for a cache")

	s.must(os.Remove(filepath.Dir(s.home.extractFile())))
	s.write(s.home.ConfigFile(), strings.Repeat("#\n", largestUncached)+"approvals: {deny: 1}")
	for range 2 {
		_, err = LoadCached(s.home, s.environ)
		wantError(t, err, s.home.ConfigFile(), largestUncached+1, "expected a list")
	}
}

func BenchmarkLoad(b *testing.B) {
	s := sample(b)
	for name, load := range map[string]func(Home, []string) (*Config, error){"parsed": Load, "cached": LoadCached} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				home, err := Locate(s.environ, "")
				s.must(err)
				_, err = load(home, s.environ)
				s.must(err)
			}
		})
	}
}
