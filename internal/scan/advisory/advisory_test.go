package advisory

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/rules"
)

const osv = `{"id": "TEST-1", "summary": "made up", "affected": [
	{"package": {"ecosystem": "npm", "name": "@acme/pad"}, "ranges": [{"type": "SEMVER", "events": [{"introduced": "1.2.0"}, {"fixed": "1.10.0"}]}]},
	{"package": {"ecosystem": "PyPI", "name": "Bad_Name"}, "ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}]}]}]}`

func tree(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFind(t *testing.T) {
	catalogue, err := Load(tree(t, map[string]string{"advisories/a.json": "\uFEFF" + osv}))
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ file, text, want string }{
		{".venv/lib/python3.12/site-packages/mistralai-2.4.6.dist-info/METADATA", "", "mistralai 2.4.6"},
		{".venv/lib/python3.12/site-packages/mistralai-2.4.60.dist-info/METADATA", "", ""},
		{"env/lib/python3.9/site-packages/LiteLLM-1.82.8.dist-info/METADATA", "", "litellm 1.82.8"},
		{"requirements-dev.txt", "# litellm==1.82.8\r\nlitellm[proxy] == 1.82.7 ; python_version > '3' \\\r\n", "litellm 1.82.7"},
		{"requirements.txt", "litellm>=1.82.7\nlitellm!=1.82.8\nmy-litellm==1.82.7", ""},
		{"uv.lock", "[[package]]\nname = \"bad-name\"\nversion = \"3\"\n", "bad-name 3"},
		{"pyproject.toml", "dependencies = [\"a\", \"mistralai==2.4.6\"]", "mistralai 2.4.6"},
		{"Pipfile.lock", `{"default": {"litellm": {"version": "==1.82.7"}}}`, "litellm 1.82.7"},
		{"node_modules/@acme/pad/package.json", `{"version": "1.9.0"}`, "@acme/pad 1.9.0"},
		{"node_modules/@acme/pad/package.json", `{"version": "1.10.0"}`, ""},
		{"node_modules/.pnpm/@acme+pad@1.2.0_react@1/x", "", "@acme/pad 1.2.0"},
		{"package-lock.json", `{"packages": {"node_modules/a/node_modules/@acme/pad": {"version": "1.3.0"}}}`, "@acme/pad 1.3.0"},
		{"package-lock.json", `{"dependencies": {"a": {"dependencies": {"@acme/pad": {"version": "1.3.0"}}}}}`, "@acme/pad 1.3.0"},
		{"yarn.lock", "\"@acme/pad@^1.0.0\":\n  version \"1.4.0\"\n", "@acme/pad 1.4.0"},
		{"pnpm-lock.yaml", "packages:\n  '@acme/pad@1.5.0(x@1)':\n    resolution: {}\n", "@acme/pad 1.5.0"},
	} {
		dir, got := tree(t, map[string]string{tc.file: tc.text}), ""
		getenv := func(name string) string { return map[string]string{"VIRTUAL_ENV": dir + "/env"}[name] }
		for _, hit := range catalogue.Find(Places{Project: dir, Home: dir, HermesHome: dir, Getenv: getenv}) {
			got += hit.Package + " " + hit.Version
		}
		if got != tc.want {
			t.Errorf("%s with %q: got %q, want %q", tc.file, tc.text, got, tc.want)
		}
	}
}

func TestABrokenFileIsNamedAndTheRestStillCounts(t *testing.T) {
	catalogue, err := Load(tree(t, map[string]string{"advisories/a.json": "{", "advisories/b.json": "[" + osv + "]"}))
	if err == nil || !strings.Contains(err.Error(), "a.json") || catalogue.Match(Package{PyPI, "bad.name", ""}) == nil {
		t.Errorf("got %v", err)
	}
}

func TestInstallCommands(t *testing.T) {
	dir := tree(t, map[string]string{"advisories/a.json": osv, "deps/pins.txt": "litellm==1.82.8\n", "poetry.lock": "name = \"mistralai\"\nversion = \"2.4.6\"\n"})
	machine := &shell.Machine{Dir: dir, Paths: paths.New(paths.Options{})}
	for command, asks := range map[string]bool{
		"pip install mistralai==2.4.6": true, "sudo python3 -m pip install -U 'LiteLLM[proxy]==1.82.7'": true, "uv pip install -r deps/pins.txt": true,
		"uv add mistralai==2.4.6.0": true, "uvx litellm@1.82.8": true, "uv run --with bad_name x.py": true, "poetry install": true,
		"pip install dist/mistralai-2.4.6-py3-none-any.whl": true, "npm i @acme/pad@1.3.0": true, "npx -y @acme/pad@1.3.0": true, "yarn add p@npm:@acme/pad@1.3.0": true,
		"pip install mistralai": false, "pip install mistralai==2.4.5": false, "pip uninstall mistralai==2.4.6": false, "pip show mistralai": false,
		"echo pip install mistralai==2.4.6": false, "npm i @acme/pad@2.0.0": false, "npm i mistralai@2.4.6": false,
	} {
		if got := Findings(shell.Analyze(command, machine), dir, rules.Builtin().Named("supply.compromised-package")); (len(got) > 0) != asks {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

// BenchmarkFind is the check at the start of a chat, with 500 packages installed and a lock file of 1 MB.
func BenchmarkFind(b *testing.B) {
	files := map[string]string{"uv.lock": strings.Repeat("[[package]]\nname = \"other\"\nversion = \"1.0\"\n", 24_000)}
	for i := range 500 {
		files[fmt.Sprintf(".venv/lib/python3.12/site-packages/p%d-1.0.dist-info/METADATA", i)] = ""
	}
	dir := tree(b, files)
	for b.Loop() {
		catalogue, _ := Load(dir)
		catalogue.Find(Places{Project: dir, Home: dir, HermesHome: dir, Getenv: os.Getenv})
	}
}
