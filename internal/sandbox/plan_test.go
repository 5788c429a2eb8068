//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

// homeWith returns a scratch home that holds some files, each with its name as its text.
func homeWith(t *testing.T, names ...string) string {
	home, err := filepath.EvalSymlinks(t.TempDir())
	for _, name := range names {
		if err == nil {
			err = os.MkdirAll(filepath.Dir(home+"/"+name), 0o700)
		}
		if err == nil {
			err = os.WriteFile(home+"/"+name, []byte(name+"\n"), 0o600)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return home
}

func TestSeatbeltProfile(t *testing.T) {
	home := homeWith(t, ".hermes/.env", ".hermes/config.yaml", ".hermes/skills/a", ".ssh/key", ".config/x", `pro"ject\/a`)
	policy := paths.New(paths.Options{Home: home, Project: home + `/pro"ject\`})
	// Later rules win, so the order counts.
	for level, wants := range map[setting.Sandbox][]string{
		setting.SandboxProtect: {
			`(deny file-read-data file-write* network-outbound (subpath "~/.hermes"))`,
			`(allow file-read-data network-outbound (subpath "~/.hermes/config.yaml"))`,
			`(deny file-write* (subpath "~/.hermes/config.yaml"))`,
			`(deny file-write* (subpath "~/.hermes/skills"))`,
			`(deny file-read-data file-write* network-outbound (subpath "~/.netrc"))`,
			`(deny file-write* (subpath "~/.ssh"))`,
			`(allow file-write* (subpath "~/.ssh/known_hosts"))`,
			`(deny file-write* (subpath "~/.zshenv"))`,
			`(deny file-write-unlink (literal "~/.config"))`,
			`(deny file-write-create file-write-data (require-all (subpath "~") (regex #"/\.git/(modules/.+/)?hooks/[^./]+$")))`,
		},
		setting.SandboxWorkspace: {
			`(deny file-write* (subpath "/"))`,
			`(deny file-read-data file-write* network-outbound (subpath "~/.ssh"))`,
			`(allow file-write* (subpath "~/pro\"ject\\"))`,
			`(deny network-outbound (remote ip "*:*"))`,
		},
	} {
		s := &Sandbox{
			options: Options{Level: level, NoNetwork: level == setting.SandboxWorkspace, Paths: policy},
			kernel:  kernel{seatbelt: true}, status: Status{Level: level},
		}
		cmd := &exec.Cmd{Path: "/bin/bash", Args: []string{"bash", "-c", "true"}}
		if _, err := s.Wrap(cmd, need.Set{Keys: []string{home + "/.ssh"}}, nil); err != nil || cmd.Path != sandboxExec || !slices.Equal(cmd.Args[3:], []string{"/bin/bash", "-c", "true"}) {
			t.Fatalf("%v, %v", cmd, err)
		}
		profile := strings.ReplaceAll(cmd.Args[2], home, "~")
		rest := profile
		for _, want := range wants {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found || strings.Contains(profile, ".hermes/.env") {
				t.Fatalf("%s lacks %s at its place:\n%s", level, want, profile)
			}
		}
	}
	if _, err := os.Lstat(home + "/.netrc"); err == nil {
		t.Error("Seatbelt needs no placeholder")
	}
}

func TestHardLinked(t *testing.T) {
	home := homeWith(t, ".hermes/.env", ".ssh/key", ".ssh/other", "plain")
	for _, name := range []string{".hermes/.env", ".ssh/key", "plain"} {
		if err := os.Link(home+"/"+name, home+"/copy"+filepath.Base(name)); err != nil {
			t.Fatal(err)
		}
	}
	got := slices.DeleteFunc(HardLinked(paths.New(paths.Options{Home: home})), func(name string) bool { return !word.Below(name, home) })
	if want := []string{home + "/.hermes/.env", home + "/.ssh/key"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadOptions(t *testing.T) {
	for _, options := range []Options{{Level: Landlock, Paths: paths.New(paths.Options{})}, {Level: setting.SandboxProtect}} {
		if _, err := New(options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}
