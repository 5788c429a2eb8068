package sandbox_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/setting"
)

var tokenStores = [...]struct {
	program, file string
	renews        bool
}{
	{"sops", ".config/sops/age/keys.txt", false},
	{"oci", ".oci/key.pem", false},
	{"oci", ".oci/sessions/a/token", true},
	{"hf", ".cache/huggingface/token", true},
	{"skopeo", ".config/containers/auth.json", false},
	{"terraform", ".terraformrc", false},
	{"s3cmd", ".s3cfg", false},
	{"rclone", ".config/rclone/rclone.conf", true},
	{"glab", ".config/glab-cli/config.yml", true},
	{"doctl", "Library/Application Support/doctl/config.yaml", false},
	{"fly", ".fly/config.yml", true},
	{"pulumi", ".pulumi/credentials.json", true},
	{"vercel", ".local/share/com.vercel.cli/auth.json", true},
	{"wrangler", ".config/.wrangler/config/default.toml", true},
	{"helm", ".config/helm/repositories.yaml", true},
	{"composer", ".config/composer/auth.json", false},
	{"uv", ".local/share/uv/credentials/credentials.toml", false},
	{"opencode", ".local/share/opencode/auth.json", true},
}

func TestATokenIsOpenToItsOwnToolAlone(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	for _, store := range tokenStores {
		s.write(store.file, secret)
	}
	s.noneWorks("grep -rs made-up .")
	s.works("cat ~/.cache/huggingface/token; mkdir ~/.cache/huggingface/hub ~/.config/.wrangler/logs; : >~/.local/share/uv/credentials/lock")
	for _, store := range tokenStores {
		s.needs.Keys = sandbox.KeysOf(s.home, store.program, "")
		script := "f=~/'" + store.file + `'; cat "$f"; `
		if store.renews {
			script += `cp "$f" "$f.new"; mv "$f.new" "$f"`
		} else {
			script += `test ! -w "$f"`
		}
		s.contains(s.works(script), secret)
	}
}

func TestMinorStoresGetNoPlaceholder(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.outside("mkdir -p ~/.oci ~/.cache/huggingface ~/.config/containers")
	for _, s.needs.Keys = range [][]string{nil, {s.home}} {
		made := strings.Split(s.works("find ~"), "\n")
		for _, entry := range paths.New(paths.Options{Home: s.home}).Protected() {
			if entry.Minor && entry.Path != s.home+"/.oci" && slices.Contains(made, entry.Path) {
				t.Errorf("%s was made", entry.Path)
			}
		}
	}
}

func TestEveryMinorStoreHasAProgram(t *testing.T) {
	var keys []string
	for program := range strings.FieldsSeq("kubectl helm terraform pulumi argocd podman gsutil hcloud s3cmd rclone glab hub fly vercel netlify wrangler firebase " +
		"railway supabase stripe databricks kaggle hf uv poetry composer cargo gem qwen opencode cursor-agent copilot") {
		keys = append(keys, sandbox.KeysOf("/home/a", program, "publish")...)
	}
	for _, entry := range paths.New(paths.Options{Home: "/home/a"}).Protected() {
		if entry.Minor && !slices.ContainsFunc(keys, func(key string) bool { return word.Within(entry.Path, key) }) {
			t.Errorf("no program gets %s", entry.Path)
		}
	}
}

func TestAStoreIsFollowedWhereAVariableMovesIt(t *testing.T) {
	require(t, "git")
	atBothLevels(t, func(s *scratch) {
		moved := map[string]string{
			"KUBECONFIG": "work/one:" + s.home + "/project/two", "GOOGLE_APPLICATION_CREDENTIALS": "work/account.json", "GNUPGHOME": "work/gpg",
			"XDG_CONFIG_HOME": "etc", "CARGO_HOME": "rust", "ZDOTDIR": "zsh", "DOCKER_CONFIG": "project", "NPM_CONFIG_USERCONFIG": "work/npm",
			"CLAUDE_CONFIG_DIR": "claude", "NETRC": "project/file", "PGPASSFILE": "../../../../../../../../dev/stdin",
		}
		s.paths.Moves = paths.FindMoves(s.home, func(name string) string {
			if moved[name] == "" {
				return ""
			}
			return s.home + "/" + moved[name]
		})
		names := []string{"work/one", "project/two", "work/account.json", "work/gpg/private-keys-v1.d/a", "etc/gh/hosts.yml", "rust/credentials.toml"}
		for _, name := range names {
			s.write(name, secret)
		}
		s.write("etc/pip/pip.conf", "[global]\nindex-url = https://a:"+secret+"@mirror.example/\n")
		s.write("work/npm", "registry=https://mirror.example/\n_authToken="+secret+"\n")
		s.outside("mkdir ~/zsh ~/claude; git init -q; git add file; git -c user.name=A -c user.email=a@example.com commit -qm first")
		s.contains(s.fails("cd; cat etc/pip/pip.conf work/npm project/file "+strings.Join(names, " ")+"; false"), "https://mirror.example/\nregistry=https://mirror.example/\n"+original)
		s.noneWorks(": >zsh/.zshrc", ": >claude/CLAUDE.md", "mkdir -p etc/git; : >etc/git/config")
		if s.needs.Keys = sandbox.KeysOf(s.home, "kubectl", "get"); s.options.Sandbox == setting.SandboxProtect {
			s.contains(s.works("cd; echo; cat work/one project/two work/account.json rust/credentials.toml; echo"), "\n"+strings.Repeat(secret, 3)+"\n")
		}
	})
}
