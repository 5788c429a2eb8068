//go:build unix

package service

import (
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/config"
)

// recorder stands in for systemctl and launchctl. As launchd does, it refuses to load twice, or to act on what is not loaded.
const recorder = `#!/bin/sh
case $1 in
print) read -r state <"$0.state"; test "$state" = loaded; exit ;;
bootstrap) "$0" print && exit 5; echo loaded >"$0.state" ;;
bootout) "$0" print || exit 3; echo >"$0.state" ;;
kickstart) "$0" print || exit 113 ;;
esac
echo "$*" >>"${0%/*}/calls"
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// installed returns a service whose program has an awkward path, and whose supervisor is the recorder alone.
func installed(t *testing.T, system string) (s *Service, program, calls string) {
	dir := t.TempDir()
	program = filepath.Join(dir, "my 100% $tools & more")
	for _, name := range []string{"systemctl", "launchctl", filepath.Base(program)} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(recorder), 0o700))
	}
	t.Setenv("PATH", dir)
	home, err := config.Locate([]string{"HOME=" + dir}, "work")
	must(t, err)
	getenv := func(name string) string { return map[string]string{"PATH": `/a "b\:/c`}[name] }
	s, err = For(system, home, getenv)
	must(t, err)
	must(t, s.Install(t.Context(), program, getenv))
	return s, program, filepath.Join(dir, "calls")
}

func TestTheSupervisorIsDriven(t *testing.T) {
	for system, want := range map[string]string{
		"linux":  "--user daemon-reload,--user enable N,--user restart N,--user start N,--user restart N,--user stop N,--user stop N,--user start N,--user disable --now N,",
		"darwin": "bootstrap D F,kickstart D/N,bootout D/N,bootstrap D F,bootout D/N,bootstrap D F,bootout D/N,",
	} {
		s, _, calls := installed(t, system)
		for _, verb := range []Verb{Start, Restart, Stop, Stop, Start, Uninstall} {
			must(t, s.Do(t.Context(), verb))
		}
		made, _ := os.ReadFile(calls)
		if got := strings.NewReplacer(s.File, "F", s.Name, "N", fmt.Sprintf("gui/%d", os.Getuid()), "D", "\n", ",").Replace(string(made)); got != want {
			t.Errorf("%s: got %s", system, got)
		}
		if err := s.Do(t.Context(), Start); err == nil || !strings.Contains(err.Error(), "herma gateway install") {
			t.Errorf("%s: after uninstalling, got %v", system, err)
		}
	}
}

func TestThePropertyListReadsBack(t *testing.T) {
	s, program, _ := installed(t, "darwin")
	var plist struct {
		Args []string `xml:"dict>array>string"`
	}
	text, _ := os.ReadFile(s.File)
	if err := xml.Unmarshal(text, &plist); err != nil || !slices.Equal(plist.Args, []string{program, "--profile", "work", "gateway", "run"}) {
		t.Errorf("got %q, %v", plist.Args, err)
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil && os.Getenv("HERMA_TEST_ALL") != "1" {
		t.Skip("systemd-analyze is not installed")
	}
	must(t, err)
	s, _, _ := installed(t, "linux")
	verify := exec.Command(analyze, "verify", s.File)
	verify.Env = []string{"HOME=" + t.TempDir()}
	if out, err := verify.CombinedOutput(); err != nil || strings.Contains(string(out), s.Name) {
		t.Errorf("%v: %s", err, out)
	}
}
