package registry

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/backend/backendtest"
)

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// own leaves out what this machine's settings in /etc name.
func own(found urls.Endpoints) string {
	var names []string
	for _, e := range found {
		if strings.HasSuffix(e.Host, ".test") || e.Port == 4873 {
			names = append(names, e.String())
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestSettingsNameMirrors(t *testing.T) {
	for file, c := range map[string]struct{ text, want string }{
		".npmrc": {"\ufeff; registry=https://old.test\r\nregistry = \"https://${MIRROR}/npm/\" ; was https://older.test\r\n@shop:registry=http://127.0.0.1:4873\r\n" +
			"proxy=http://gateway.test\r\n//a.test/:_authToken=x\r\n", "127.0.0.1:4873 mirror.test:443"},
		".yarnrc":     {"registry \"https://a.test\"\n\"@shop:registry\" \"https://b.test\"\n", "a.test:443 b.test:443"},
		".yarnrc.yml": {"npmRegistryServer: https://a.test\nhttpProxy: http://gateway.test\nnpmScopes:\n  shop:\n    npmRegistryServer: \"https://b.test:8443\"\n", "a.test:443 b.test:8443"},
		".config/pip/pip.conf": {"[global]\nindex_url: https://ann:pw@a.test/simple\nextra-index-url =\n  https://b.test/s\n  http://c.test/s?x=1\nproxy = http://gateway.test\n",
			"a.test:443 b.test:443 c.test:80"},
		".config/uv/uv.toml": {"index-url = 'https://a.test'\n[pip]\nextra-index-url = ['https://b.test']\n[[index]]\nurl = 'https://c.test'\npublish-url = 'https://up.test'\n",
			"a.test:443 b.test:443 c.test:443"},
		".config/go/env":     {"GOPROXY=https://a.test|https://b.test,direct\n", "a.test:443 b.test:443"},
		".cargo/config.toml": {"[source.crates-io]\nreplace-with = 'm'\n[source.m]\nregistry = 'sparse+https://a.test/i/'\n[registries]\nshop = { index = 'https://b.test/git' }\n", "a.test:443 b.test:443"},
		".cargo/config":      {"[not toml", ""},
	} {
		home := write(t, t.TempDir(), map[string]string{file: c.text})
		if got := own(Find(Machine{Home: home, Environ: []string{"MIRROR=mirror.test"}}).Named); got != c.want {
			t.Errorf("%s: got %q, want %q", file, got, c.want)
		}
	}
}

func TestVariablesLoginsAndRoots(t *testing.T) {
	home := write(t, t.TempDir(), map[string]string{".npmrc": "cafile=~/npm.pem", ".gitconfig": "[http]\n\tsslcainfo = /git.pem", ".cargo/config.toml": "http.cainfo = '/cargo.pem'"})
	r := Find(Machine{Home: home, Environ: []string{
		"npm_config_registry=https://a.test", "PIP_INDEX_URL=https://ann:p%2Fw@b.test/simple", "UV_INDEX=shop=https://c.test", "CARGO_REGISTRIES_SHOP_INDEX=sparse+https://d.test/", "HOMEPAGE=https://e.test",
	}})
	if got := own(r.Named) + fmt.Sprint(r.Logins); got != "a.test:443 b.test:443 c.test:443 d.test:443[{PIP_INDEX_URL p/w b.test:443}]" {
		t.Error(got)
	}
	for _, file := range []string{filepath.Join(home, "npm.pem"), "/git.pem", "/cargo.pem"} {
		if !slices.Contains(r.RootFiles, file) && runtime.GOOS != "windows" {
			t.Errorf("%s is not among %q", file, r.RootFiles)
		}
	}
}

func TestNothingComesFromWhatTheAgentCanWrite(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins are shell scripts")
	}
	const planted = "#!/bin/sh\necho https://planted.test\n"
	project := write(t, t.TempDir(), map[string]string{"pip.conf": "index-url=https://planted.test", ".npmrc": "registry=https://planted.test", "bin/npm": planted})
	cache, home, links := write(t, t.TempDir(), map[string]string{"npm": planted}), t.TempDir(), t.TempDir()
	tools := write(t, t.TempDir(), map[string]string{"npm": "#!/bin/sh\necho asked >> \"$HOME/log\"\necho \"https://default$NODE_OPTIONS$SHOP_TOKEN.test/\"\n"})
	if os.Symlink(filepath.Join(project, ".npmrc"), filepath.Join(home, ".npmrc")) != nil || os.Symlink(filepath.Join(project, "bin/npm"), filepath.Join(links, "npm")) != nil {
		t.Fatal("cannot link")
	}
	t.Chdir(project)
	r := Find(Machine{Home: home, Project: project, Writable: []string{cache}, Environ: []string{
		"PIP_CONFIG_FILE=" + project + "/pip.conf", "NODE_OPTIONS=-r " + project + "/x.js", "SHOP_TOKEN=zq8Lm2Xv7Rt4",
		"PATH=" + strings.Join([]string{"bin", project + "/bin", cache, links, tools}, ":"),
	}})
	log := filepath.Join(home, "log")
	if _, err := os.Stat(log); err == nil || own(r.Named) != "" {
		t.Errorf("a tool was asked early, or %v is named", r.Named)
	}
	if r.IsDefault(t.Context(), urls.Endpoint{Host: "planted.test", Port: 443}) || !r.IsDefault(t.Context(), urls.Endpoint{Host: "default.test", Port: 443}) {
		t.Error("the wrong program answered")
	}
	if asked, _ := os.ReadFile(log); string(asked) != "asked\n" {
		t.Errorf("asked: %q", asked)
	}
	mirrored := Find(Machine{Home: home, Environ: []string{"PATH=" + tools, "NPM_CONFIG_REGISTRY=https://mirror.test"}})
	if mirrored.IsDefault(t.Context(), urls.Endpoint{Host: "default.test", Port: 443}) {
		t.Error("the default is allowed beside a mirror")
	}
}

func TestRealToolsTellTheirDefaults(t *testing.T) {
	m := &Machine{Home: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH")}}
	write(t, m.Home, map[string]string{".config/go/telemetry/mode": "off"}) // its child would outlive the folder
	for program, c := range map[string]struct {
		ask   func() urls.Endpoints
		least int
	}{"npm": {m.askNPM, 1}, "python3": {m.askPip, 2}, "go": {m.askGo, 2}, "uv": {m.askUV, 2}} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				backendtest.Skip(t, program+" is not installed")
			}
			if found := c.ask(); len(found) < c.least {
				t.Errorf("found %v", found)
			}
		})
	}
}

func TestCargoDefaultIsReadFromTheProgram(t *testing.T) {
	program := "sparse+https://\x00" + strings.Repeat("\x00", 1<<20-30) + "sparse+https://index.boxes.test/more" // across two reads
	m := &Machine{Home: t.TempDir(), Environ: []string{"PATH=" + write(t, t.TempDir(), map[string]string{"cargo": program, "cargo.exe": program})}}
	if got := own(m.askCargo()); got != "*.boxes.test:443 index.boxes.test:443" {
		t.Error(got)
	}
}
