package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

const bindsDotToken = "security: {egress: {credentials: {DOT_TOKEN: [shop.test]}}}\n"

func TestWrapMasksWhatADotenvLinksTo(t *testing.T) {
	u := wrapUser(t)
	if u == nil {
		return
	}
	u.write(".hermes/config.yaml", bindsDotToken)
	u.write("dotfiles/history", "export DOT_TOKEN="+shopToken+"\nexport PASS=unseen\n")
	u.sh("ln -s dotfiles/history ~/.bash_history; ln -s ~/.bash_history .env.planted; ln -s /proc/self/environ .env.own")
	for _, target := range []string{"project/settings/dev", "project/.env.dev", "shop.conf"} {
		u.write(target, "DOT_TOKEN="+shopToken+"\nMODE=test\n")
		u.sh("ln -sf ~/" + target + " .env")
		out, _ := u.wrap("--", "sh", "-c", `grep -x "DOT_TOKEN=$DOT_TOKEN" .env; grep -rs --exclude=roots.pem '' ~; cat .env.planted; for id in $(seq 12); do
			[ "$(cat /proc/$id/comm)" = "$(cat /proc/1/comm)" ] && head -1 /proc/$id/maps && echo unseen; done 2>/dev/null`)
		if !strings.HasPrefix(out, "DOT_TOKEN=") || !strings.Contains(out, "MODE=test") || strings.Contains(out, shopToken) || strings.Contains(out, "unseen") {
			t.Errorf("%s: %s", target, out)
		}
		u.sh("rm ~/" + target)
	}
}

func TestWrapHidesAKeyThatIsFilledInMeanwhile(t *testing.T) {
	u := wrapUser(t)
	if u == nil {
		return
	}
	u.write(".hermes/config.yaml", bindsDotToken)
	u.write("project/.env.example", "DOT_TOKEN=\n")
	for _, before := range []string{"true", "cp .env.example .env"} {
		u.sh("rm -f .env go; " + before)
		cmd, out := u.startWrapped(`cp .env.example .env 2>/dev/null; echo ready; until [ -e go ]; do cat .env; done 2>/dev/null; cat .env; true`)
		u.sh("echo DOT_TOKEN=" + shopToken + " >>.env; touch go")
		if rest, _ := io.ReadAll(out); cmd.Wait() != nil || strings.Contains(string(rest), shopToken) {
			t.Errorf("%s: %.500s", before, rest)
		}
	}
	if u.sh("rm .env .env.example"); !strings.HasPrefix(fmt.Sprint(u.wrap("--", "sh", "-c", "echo own >.env; cat .env")), "own") {
		t.Error("a project that has no use for the key cannot make its .env")
	}
}

func (u *user) lacks(out string, texts ...string) {
	u.Helper()
	for _, text := range texts {
		if strings.Contains(out, text) {
			u.Errorf("the output holds %q\n%s", text, out)
		}
	}
}

func TestWrapShowsNoHiddenFileThroughADotenv(t *testing.T) {
	if u := wrapUser(t); u != nil {
		u.write(".hermes/config.yaml", bindsDotToken)
		u.write("dotfiles/.env.aws", "DOT_TOKEN=\nREGION=unseen\n")
		u.sh("mkdir ~/.aws; ln -s ../dotfiles/.env.aws ~/.aws/env; ln -s ~/dotfiles/.env.aws .env")
		out, _ := u.wrap("--", "sh", "-c", "cat .env; grep -rs '' ~; echo ran")
		u.wants(out, "ran")
		u.lacks(out, "unseen")
	}
}

func TestWrapKeepsKeysOutOfFilesAsOutOfVariables(t *testing.T) {
	u := wrapUser(t, "bash")
	if u == nil {
		return
	}
	const private, token = "made-up-private", "ghp_5b1e07c9D4f2a8366e0b5b1e07c9d4F2a836"
	u.write(".bashrc", "export ANTHROPIC_API_KEY="+modelKey+" EDITOR=vi\nif true; then export DB_PASSWORD='"+private+"-1'; fi\n# old: "+token+`
		export LENT_TOKEN=lent-`+shopToken+`; token=$(echo computed); PATH=$PATH:/opt/node-5b1e07c9d4f2a8366e0b/bin
		DOTFILES=${XDG_CONFIG_HOME:-$HOME/.config}/shell; \. "$DOTFILES/keys"`)
	u.write(".config/shell/keys", "export MAIL_API_KEY="+private+"-2\n")
	u.write(".zshrc.pre-oh-my-zsh", "export MAIL_API_KEY="+private+"-2\n")
	u.write(".claude.json.backup", private)
	u.write("code/other/.git/config", "[remote \"a\"]\nurl = https://a:"+private+"@git.test/a\n")
	u.sh("ln -s ~/.bashrc .env.planted; mkdir -p packages; cd packages; mkdir $(seq 1000)")
	u.write(".config/fish/conf.d/keys.fish", "set -gx CHAT_TOKEN "+private+"-3\n")
	u.write(".env", "A_SECRET="+private+"-4\n")
	u.write("code/other/apps/web/.env.local", "PORT=3000\nDATABASE_URL=postgres://a:"+private+"-5@db.test/a\n")
	u.write(".claude.json", `{"theme":"dark","projects":{"`+u.project+`":{"mine":1},"`+u.home+`":{"trusted":true,"mcpServers":"`+private+`"},"/other":{"mcpServers":{"a":{"env":{"A":"`+private+`-6"}}}}}}`)
	u.write(".aider.conf.yml", "dark-mode: true\nopenai-api-key: "+private+"-7\n")
	u.write("project/server/.env", "ANTHROPIC_API_KEY="+modelKey+"\nOWN_TOKEN=own-"+shopToken+"\n")
	u.write("project/.env", "\xff\xfe"+strings.Join(strings.Split("KEY="+modelKey+"\n", ""), "\x00")+"\x00")
	u.write(".hermes/config.yaml", "terminal: {env_passthrough: [LENT_TOKEN]}\nmcp_servers: {a: {command: a, env: {A_TOKEN: "+private+"-8}}}\n")
	u.write("bin/claude", `#!/bin/bash
		given=$ANTHROPIC_API_KEY; . ~/.bashrc; [ "$given" = "$ANTHROPIC_API_KEY" ] && echo "sourced $EDITOR $token $LENT_TOKEN ${PATH##*:}"
		grep -qx "KEY=$given" .env && echo placeholder; env; grep -rs --exclude=roots.pem '' ~`)
	u.env = append(u.env, "ANTHROPIC_API_KEY="+modelKey, "CHAT_TOKEN="+private+"-3")
	out, _ := u.wrap("--", u.home+"/bin/claude")
	u.wants(out, "sourced vi computed lent-"+shopToken+" /opt/node-5b1e07c9d4f2a8366e0b/bin\nplaceholder\n", "PORT=3000", "@db.test/a", `"mine"`, `"trusted"`, "dark-mode", "own-"+shopToken)
	u.lacks(out, private, token, modelKey)
}

func TestWrapShowsNoLoginOfTheProjectsRemotes(t *testing.T) {
	u := wrapUser(t, "git")
	if u == nil {
		return
	}
	u.sh("git init -q; git remote add origin https://a:" + shopToken + "@git.test/a; git remote set-url --push origin https://b:push-" + shopToken + "@git.test/a; git config http.extraHeader 'Authorization: Basic " + shopToken + "'")
	cmd, out := u.startWrapped(await + `echo ready; git remote -v; until [ -e go ]; do grep -hs 'shop-' .git/config*; done
		await 'git remote -v | grep later.test'; git remote rename origin first; git config user.name inside; grep -rs '' ~`)
	u.sh("for i in $(seq 20); do git config user.email $i; done; git remote add later https://b:" + shopToken + "@later.test/b; touch go")
	rest, _ := io.ReadAll(out)
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	u.wants(string(rest), "https://git.test/a", "https://later.test/b")
	u.lacks(string(rest), shopToken)
	u.wants(u.read("project/.git/config"), "inside", shopToken+"@later.test", "Basic "+shopToken)
	u.wants(u.sh("git remote; git remote get-url first; git remote get-url --push first"), "first\nlater\nhttps://a:"+shopToken+"@git.test/a\nhttps://b:push-")
}

func TestAnEarlierRunUncoversNoKey(t *testing.T) {
	if u := wrapUser(t); u != nil {
		u.write(".hermes/config.yaml", bindsDotToken)
		u.write(".bashrc", "export MAIL_API_KEY=made-up-private\n")
		u.write("project/.env", "DOT_TOKEN="+shopToken+"\n")
		u.write("project/server/.env", "DOT_TOKEN="+shopToken+"\n")
		u.wrap("--", "sh", "-c", `chmod 300 server; echo 'DOT_TOKEN="export MAIL_"' >.env.local; echo 'DOT_TOKEN=DOT_TOKEN=shop-' >.env.other`)
		out, _ := u.wrap("--", "sh", "-c", "chmod 700 server; cat ~/.bashrc .env server/.env; echo >>.env")
		u.sh("chmod 700 server")
		u.wants(out, "for a bound key: .env")
		u.lacks(out, "made-up-private", shopToken[len("shop-"):])
	}
}

func TestWrapLeavesAWorkTreeItsMainOnesDotenv(t *testing.T) {
	if u := wrapUser(t, "git"); u != nil {
		u.write("project/.env", "OWN_TOKEN="+shopToken+"\n")
		u.write("keys/shop.env", "OWN_TOKEN="+shopToken+"\n")
		u.sh("git init -q; " + commit + " --allow-empty -m first; git worktree add -q ../tree")
		u.project = u.home + "/tree"
		for target, want := range map[string][]string{"project/.env": {"OWN_TOKEN=" + shopToken}, "keys/shop.env": {"OWN_TOKEN=\n", "copy the file in"}} {
			u.sh("ln -sf ~/" + target + " ~/tree/.env")
			out, _ := u.wrap("--", "cat", ".env")
			u.wants(out, want...)
		}
	}
}

func TestWrapMasksNeitherAnAgentsLoginNorAWord(t *testing.T) {
	if u := wrapUser(t); u != nil {
		u.write(".bashrc", "alias a='vim ~/.claude/settings.json' b=~/bin/claude\nexport DB_PASSWORD=developer TOOLS=/opt/developer\n")
		u.write(".claude/settings.json", `{"apiKeyHelper":"~/.key.sh","permissions":{"deny":["Read(~/.bashrc)"]},"env":{"A":"https://a:own-1@a.test"}}`)
		u.write(".key.sh", "A_TOKEN=own-2-"+shopToken)
		u.write("bin/claude", "#!/bin/sh\nA_TOKEN=own-3-"+shopToken+"; echo $A_TOKEN; cd; cat .claude/settings.json .key.sh .bashrc")
		u.sh("chmod +x ~/.key.sh ~/.bashrc")
		u.env = append(u.env, "DB_PASSWORD=developer")
		out, _ := u.wrap("--", u.home+"/bin/claude")
		u.wants(out, "own-1", "own-2", "own-3", "DB_PASSWORD= TOOLS=/opt/developer")
	}
}

func TestWrapLeavesGeminiItsKeyInTheHome(t *testing.T) {
	if u := wrapUser(t); u != nil {
		u.write(".env", "GEMINI_API_KEY="+modelKey+"\nSHOP_TOKEN="+shopToken+"\n")
		for name, want := range map[string]string{"gemini": modelKey, "codex": ""} {
			u.write("bin/"+name, "#!/bin/sh\ncat ~/.env")
			out, _ := u.wrap("--", u.home+"/bin/"+name)
			u.wants(out, "GEMINI_API_KEY="+want+"\nSHOP_TOKEN=\n")
		}
	}
}
