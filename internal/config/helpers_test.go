package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func init() { SystemDir = "" }

// scratch is a home and a managed folder of a test's own.
type scratch struct {
	testing.TB
	home    Home
	managed string
	environ []string
}

func newScratch(t testing.TB, config string, environ ...string) *scratch {
	t.Helper()
	user := t.TempDir()
	s := &scratch{TB: t, managed: filepath.Join(user, "managed")}
	t.Setenv("HERMES_MANAGED_DIR", s.managed)
	s.environ = append(environ, "HOME="+user, "HERMES_MANAGED_DIR="+s.managed) //nolint:gocritic // The argument is not used again.
	var err error
	s.home, err = Locate(s.environ, "")
	s.must(err)
	if config != "" {
		s.write(s.home.ConfigFile(), config)
	}
	return s
}

func (s *scratch) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scratch) write(path, text string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

func (s *scratch) read(path string) string {
	s.Helper()
	data, err := os.ReadFile(path)
	s.must(err)
	return string(data)
}

func (s *scratch) load() *Config {
	s.Helper()
	config, err := Load(s.home, s.environ)
	s.must(err)
	return config
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func wantError(t testing.TB, err error, file string, line int, cause string) {
	t.Helper()
	fault, ok := errors.AsType[*Error](err)
	if !ok || fault.File != file || fault.Line != line || !strings.Contains(fault.Cause, cause) {
		t.Errorf("got error %v, want one at %s:%d about %q", err, file, line, cause)
	}
}

// sample is the files in testdata, grown to over 400 commented keys.
func sample(t testing.TB) *scratch {
	s := newScratch(t, "")
	var filler strings.Builder
	for section := range 35 {
		fmt.Fprintf(&filler, "\n# What feature %d does, and when to use it.\nfeature_%d:\n", section, section)
		for key := range 10 {
			fmt.Fprintf(&filler, "  # A line that explains this setting.\n  setting_%d: value %d\n", key, key)
		}
	}
	s.write(s.home.ConfigFile(), s.read("testdata/config.yaml")+filler.String())
	s.write(s.home.EnvFile(), s.read("testdata/dotenv"))
	return s
}
