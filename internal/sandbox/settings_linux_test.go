package sandbox_test

import (
	"os"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

const login = "[url \"https://ann:" + secret + "@forge.invalid/\"]\n\tinsteadOf = forge:\n"

func TestWhatGitsOwnSettingsNameIsGuardedAndMasked(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.write(".gitconfig", "[include] path = \"git/a #1\" ; a comment\n[includeIf \"gitdir:~/work/\"]\n\tpath = ~/missing\n[core]\n\thooksPath = ~/hooks\n")
	s.write("git/a #1", "[include]\npath=b\n[init]\ntemplateDir = ~/template\n")
	s.write("git/b", login)
	s.write("hooks/pre-push", original)
	s.write("elsewhere/hook", original)
	s.link("../elsewhere/hook", "hooks/post-merge")
	s.noneWorks("echo x >>elsewhere/hook", "echo x >>'git/a #1'", "echo x >>git/b", "echo x >missing", "echo x >hooks/pre-commit", "mkdir -p template/hooks", "grep -r made-up git")
	s.contains(s.works("cat ~/git/b"), "git/b\" was shown without its login")
	s.works("echo x >~/git/notes")
}

func TestAChangeToSettingsShowsTheirLoginToNoStranger(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.write(".gitconfig", login)
	s.needs = need.Set{Changes: []string{s.home + "/.gitconfig"}}
	s.works("grep -q made-up ~/.gitconfig; echo >>~/.gitconfig")
	s.needs.HasStrangers = true
	s.noneWorks("grep made-up .gitconfig", "echo >>.gitconfig")
}

func TestAStrangerFindsNoWithheldKeyInAFile(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	const bound = "security:\n  egress:\n    credentials:\n      SHOP_TOKEN:\n        - shop.test\n      MAIL_TOKEN: [mail.test]\n"
	s.write(".bashrc", "export OPENAI_API_KEY="+secret+" GH_TOKEN=lent-5b1e07c9 SHOP_TOKEN=shop-5b1e07c9\n")
	s.write(".hermes/config.yaml", "model:\n  api_key: "+secret+"-5b1e07c9\n"+bound)
	s.env = append(s.env, "GH_TOKEN=lent-5b1e07c9")
	const both = "grep -q made-up ~/.bashrc; grep -q made-up ~/.hermes/config.yaml"
	s.works(both)
	s.needs.HasStrangers = true
	s.noneWorks("grep made-up .bashrc .hermes/config.yaml")
	s.contains(s.works("cat ~/.bashrc"), "OPENAI_API_KEY= GH_TOKEN=lent-5b1e07c9 SHOP_TOKEN=shop-5b1e07c9\n")
	s.contains(s.works("cat ~/.hermes/config.yaml"), bound)
	s.needs.Keys = []string{s.home + "/.bashrc", s.home + "/.hermes/config.yaml"}
	s.works(both)
}

func TestGitWorksOnLinkedSettings(t *testing.T) {
	require(t, "git")
	s := newScratch(t, setting.SandboxProtect)
	s.outside(`cd; mkdir -p .cargo dotfiles; echo a >dotfiles/cargo; ln -s ~/dotfiles/cargo .cargo/config.toml
		echo //mirror.invalid/:_authToken=x >project/npmrc; echo 'channels: [https://ann:x@mirror.invalid]' >project/condarc; ln -s project/npmrc .npmrc; ln -s project/condarc .condarc
		for tree in dotfiles project; do git -C $tree init -q; git -C $tree add .; git -C $tree -c user.name=A -c user.email=a@b commit -qm first; done; echo b >dotfiles/cargo`)
	if got := s.works("git status --short"); got != "" {
		t.Errorf("got %q", got)
	}
	s.noneWorks("echo >>.npmrc", "echo >>.condarc")
	s.needs = need.Set{Loans: []need.Loan{{Pattern: s.home + "/dotfiles", Program: "git"}}}
	s.contains(s.works("git -C ~/dotfiles checkout -q .; cat ~/.cargo/config.toml"), "a\n")
}

func TestNpmKeepsAllButItsLogin(t *testing.T) {
	const harmless = "electron_mirror=https://mirror.invalid/e/\ninit-author-email=a@b.invalid\nstore-dir=/store\n"
	name := t.TempDir() + "/npmrc"
	must(t, os.WriteFile(name, []byte(strings.Replace(harmless, "/store", "/store ; was x", 1)+"_auth=x\n_password=x\nnpm_token=x\nci_jwt=x\nslack_webhook=https://a.invalid/x\nsass_binary_site=https://a:b@mirror.invalid\n"), 0o600))
	if got := sandbox.NpmSettings(name, true); got != harmless || strings.Contains(sandbox.NpmSettings(name, false), "store") {
		t.Errorf("got %q", got)
	}
}
