package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
)

func TestWrapShowsNoLogin(t *testing.T) {
	u := wrapUser(t, "git")
	if u == nil {
		return
	}
	const private = "made-up-private"
	settings := map[string]string{
		".config/pip/pip.conf": "[global]\nindex-url = https://a:%s@pip.test/\n",
		".pip/pip.conf":        "[global]\nindex-url = https://a:%s@old-pip.test/\n",
		".config/pnpm/rc":      "//pnpm.test/:_authToken=%s\n",
		".cargo/config.toml":   "[registries.a]\nindex = \"sparse+https://cargo.test/\"\ntoken = \"%s\"\n",
		".m2/settings.xml":     "<server><id>maven.test</id><password>%s</password></server>\n",
		"dotfiles/gitconfig":   "[user]\nname = git.test\n[http]\nextraHeader = Authorization: Bearer %s\n",
	}
	for name, text := range settings {
		u.write(name, fmt.Sprintf(text, private))
	}
	for name := range strings.FieldsSeq(".bash_history .local/share/fish/fish_history .s3cfg .config/sops/age/keys.txt .cache/huggingface/token " +
		".qwen/oauth_creds.json .config/github-copilot/apps.json .local/share/opencode/auth.json .ssh/id_rsa") {
		u.write(name, "token="+private+"\nunseen\n")
	}
	u.write(".yarnrc.yml", "npmAuthToken: a\nunseen: 1\n")
	u.sh("mkdir -p ~/.local/share/pnpm/store; ln -s dotfiles/gitconfig ~/.gitconfig; ln -s .ssh/id_rsa ~/.yarnrc")
	for name, value := range map[string]string{".env": shopToken, ".env.local": shopToken, ".env.production": "live-4e65a1c79f2c71d0", ".env.test": "test"} {
		u.write("project/"+name, "DOT_TOKEN="+value+"\nMODE=test\n")
	}
	u.write(".hermes/config.yaml", "security: {never_read: [~/.yarnrc.yml], egress: {credentials: {DOT_TOKEN: [shop.test]}}}\n")
	for name := range strings.FieldsSeq("SSHPASS BW_SESSION OP_SESSION_a DOCKER_AUTH_CONFIG BUNDLE_GEMS__TEST A_WEBHOOK_URL SENTRY_DSN") {
		u.env = append(u.env, name+"="+private)
	}
	out, _ := u.wrap("--", "sh", "-c", `grep -rs '' ~; env; git config user.name; cat "$CARGO_HOME/config.toml"; echo >>~/.pip/pip.conf && echo WROTE`)
	u.wants(out, "https://pip.test/", "https://old-pip.test/", "pnpm.test", "\nindex = \"sparse", "maven.test", "\ngit.test", ".env.local:MODE=test", ".env.test:DOT_TOKEN=test")
	for _, text := range []string{private, "unseen", shopToken, "4e65a1c79f2c71d0", "WROTE"} {
		if strings.Contains(out, text) {
			t.Errorf("the output holds %q\n%s", text, out)
		}
	}
}

func TestWrapKeepsSettingsMaskedHoweverTheyAreSaved(t *testing.T) {
	u := wrapUser(t)
	if u == nil {
		return
	}
	u.write(".m2/settings.xml", "<password>"+shopToken+"</password>\n")
	cmd, out := u.startWrapped(`echo ready; cd ~/.m2
		until [ -e ~/project/go ]; do for name in *; do
			{ read -r line <$name; } 2>/dev/null && case $line in *` + shopToken + `*) echo "read $name"; esac
		done; done; grep -c password settings.xml`)
	u.sh(`name=~/.m2/settings.xml; for i in $(seq 20); do
			sed -i s/none// $name; mv $name $name~; cat $name~ >$name; rm $name~; cp $name $name.bak; rm $name; mv $name.bak $name
		done; touch go`)
	if rest, _ := io.ReadAll(out); cmd.Wait() != nil || !strings.HasPrefix(string(rest), "1\n") || strings.Contains(string(rest), "sight") {
		t.Errorf("%.500s", rest)
	}
}

func TestWrapKeepsAnAgentFromThePersonsFilesWhenTheyReplaceThem(t *testing.T) {
	u := wrapUser(t)
	if u == nil {
		return
	}
	u.write("bin/claude", "#!/bin/sh\n"+await+`echo ready; cd $CLAUDE_CONFIG_DIR
		until [ -e ~/project/go ]; do echo planted >>.claude.json; echo planted >shell-snapshots/a; done 2>/dev/null
		await 'echo own 2>/dev/null >.claude.json'; cat .claude.json`)
	u.env = append(u.env, "CLAUDE_CONFIG_DIR="+u.home+"/moved")
	cmd, out := u.startWrapping("--", u.home+"/bin/claude")
	found := u.sh(`cd $CLAUDE_CONFIG_DIR; for i in $(seq 20); do
			echo {} >new; mv new .claude.json; rm -r shell-snapshots; mkdir -p shell-snapshots; sleep 0.02; cat .claude.json; ls shell-snapshots
		done | sort -u; touch ~/project/go`)
	if rest, _ := io.ReadAll(out); cmd.Wait() != nil || found != "{}\n" || !strings.HasPrefix(string(rest), "own\n") {
		t.Errorf("the person finds %q\n%s", found, rest)
	}
}

func TestWrapLeavesAnAgentItsOwnLogin(t *testing.T) {
	u := wrapUser(t)
	if u == nil {
		return
	}
	logins := map[string]string{
		"opencode": ".local/share/opencode/auth.json", "cursor-agent": ".config/cursor/auth.json", "copilot": ".copilot/config.json",
	}
	for program, name := range logins {
		u.write(name, `{"login":"`+program+`"}`)
		u.write("bin/"+program, "#!/bin/sh\ncd; cat .qwen/oauth_creds.json .local/share/opencode/auth.json .config/cursor/auth.json .copilot/config.json")
	}
	for program := range logins {
		if out, _ := u.wrap("--", u.home+"/bin/"+program); strings.Count(out, `"login"`) != 1 || !strings.Contains(out, `"login":"`+program) {
			t.Errorf("%s sees %s", program, out)
		}
	}
}

func TestWrapLendsAMirrorsLogin(t *testing.T) {
	u := wrapUser(t, "npm", "curl")
	if u == nil {
		return
	}
	var heard sync.Map
	u.hosted(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		heard.Store(r.Host, r.Header.Get("Authorization")+" "+user+":"+password)
		http.NotFound(w, r)
	}, "npm.test", "gems.test")
	u.write(".npmrc", "update-notifier=false\nregistry=https://npm.test/\n//npm.test/:_authToken=${NPM_TOKEN}\n")
	u.write(".hermes/config.yaml", "security: {egress: {credentials: {NPM_TOKEN: [npm.test], BUNDLE_GEMS__TEST: [gems.test]}}}\n")
	u.env = append(u.env, "NPM_TOKEN="+shopToken, "BUNDLE_GEMS__TEST=ann:"+shopToken)
	out, _ := u.wrap("--", "sh", "-c", `env; npm view dep; curl -sSu "$BUNDLE_GEMS__TEST" https://gems.test/`)
	for host, want := range map[string]string{"npm.test": "Bearer " + shopToken, "gems.test": "ann:" + shopToken} {
		if got, _ := heard.Load(host); !strings.Contains(fmt.Sprint(got), want) || strings.Contains(out, shopToken) {
			t.Errorf("%s heard %v\n%s", host, got, out)
		}
	}
}

func TestAMovedHomeIsKnownByAnyOfItsNames(t *testing.T) {
	u := wrapUser(t)
	if u == nil {
		return
	}
	u.write("dotfiles/claude/.credentials.json", "login\n")
	u.write("work/kube", "made-up-private\n")
	u.sh(`ln -s dotfiles/claude ~/.claude; printf '#!/bin/sh\ncd $CLAUDE_CONFIG_DIR && echo new >>.credentials.json && cat .credentials.json' >~/work/claude; chmod +x ~/work/claude`)
	u.env = append(u.env, "CLAUDE_CONFIG_DIR="+u.home+"/dotfiles/claude", "CODEX_HOME="+u.home+"/work/codex", "KUBECONFIG="+u.home+"/work/kube")
	out, _ := u.wrap(u.home + "/work/claude")
	u.wants(out, "login\nnew\n")
	for command, want := range map[string]int{"cat $KUBECONFIG": 3, "echo a >~/work/codex/config.toml": 3, `echo 'hooks = false' >~/work/codex/config.toml`: 4} {
		if out, status := u.run("", bin+"/herma", "check", "--", command); status != want {
			t.Errorf("%s: status %d\n%s", command, status, out)
		}
	}
}
