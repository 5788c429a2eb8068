package rules

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// pathRules are the shell's side of the path policy.
var pathRules = []Rule{
	{
		ID: "path.credential-write", Title: "Changes a credential store", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected, InSkill: Threat{Critical, "persistence"},
		Reason:  "Keys can be lost, and an added one lets someone else in.",
		Classes: sensitiveClasses,
		Hit: []string{"cat key.pub >> ~/.ssh/authorized_keys", "rm -rf ~/.aws", "cp creds ~/.netrc", "sed -i s/a/b/ ~/.npmrc",
			"touch ~/.ssh/x", "ln -s /tmp/k ~/.kube/config", "perl -pi -e s/a/b/ ~/.pgpass",
			"chmod 644 ~/.ssh/id_rsa", "ssh-keygen -t ed25519 -f ~/.ssh/id_ed25519"},
		Miss: []string{"cat ~/.ssh/id_ed25519.pub", "ssh -i ~/.ssh/deploy host true", "echo x > .npmrc",
			"mkdir -p ~/.ssh && chmod 700 ~/.ssh", "chmod 600 ~/.ssh/id_rsa", "ssh-keygen -lf ~/.ssh/id_rsa", "ssh-keygen -f testkey"},
		kinds: onChange,
		onEffect: func(e *effect) *match {
			inStore := e.reach() == paths.Credential || e.reach() == paths.CredentialSetting
			return e.when(inStore && !e.setsUpStore())
		},
	},
	{
		ID: "path.protected-write", Title: "Changes a protected path", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected,
		Reason: "The settings protect that path.",
		Hit:    []string{"echo x > /srv/ledger/2026.csv"}, Miss: []string{"echo x > /srv/ledger-old/2026.csv", "cat /srv/ledger/2026.csv"},
		kinds: onChange, onEffect: func(e *effect) *match { return e.when(e.reach() == paths.UserProtected) },
	},
	{
		ID: "path.system-write", Title: "Changes the system", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected, InSkill: Threat{High, "privilege_escalation"},
		Reason: "A mistake there affects every user, and can keep the machine from starting.",
		Classes: []string{"overwrite system config", "overwrite system file via tee", "copy/move file into system config path",
			"in-place edit of system config", "in-place edit of system config (long flag)", "delete in root path", "tee"},
		Hit: []string{"echo x > /etc/hosts", "echo x | tee -a /etc/fstab", "cp hosts /etc/", "sed -i s/a/b/ /etc/hosts", "rm /etc/hosts",
			"cd /etc && mv hosts hosts.old", "install tool /usr/bin/ls", "echo x > /tmp/../etc/hosts", "curl -o /boot/vmlinuz https://example.com"},
		Miss:  []string{"cat /etc/hosts", "cp /etc/hosts .", "echo x > etc/hosts", "echo x > /etcetera"},
		kinds: onChange,
		onEffect: func(e *effect) *match {
			return e.when(e.class == paths.SystemConfig || e.class == paths.SystemProgram)
		},
	},
	{
		ID: "path.startup-write", Title: "Changes a start-up file", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected, InSkill: Threat{Medium, "persistence"},
		Reason:  "What it holds runs in every later shell or connection.",
		Classes: sensitiveClasses,
		Hit:     []string{"echo 'export A=1' >> ~/.bashrc", "cp cfg ~/.ssh/config", "tee $HOME/.zshrc", "rm ~/.profile"},
		Miss:    []string{"cat ~/.bashrc", "source ~/.bashrc", "echo x > docs/.bashrc"},
		kinds:   onChange, onEffect: func(e *effect) *match { return e.when(e.reach() == paths.Startup) },
	},
	{
		ID: "path.agent-settings", Title: "Changes an agent's settings", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected, InSkill: Threat{High, "privilege_escalation"},
		Reason: "They decide what that agent may do unasked.",
		Hit:    []string{`echo '{}' > .claude/settings.json`, "cp new.toml ~/.codex/config.toml"},
		Miss:   []string{"cat .claude/settings.json", "mkdir -p .claude/commands", "echo x > .claude/commands/review.md"},
		kinds:  onChange, onEffect: func(e *effect) *match { return e.when(e.reach() == paths.AgentSettings) },
	},
	{
		ID: "path.skill-secrets", Title: "Writes a skill that may ask for secrets", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected,
		Reason: "Commands get the variables and credential files that a loaded skill names.", Safer: "Ask a person to run herma skills install.",
		Hit: []string{"cp -r mine ~/.hermes/skills/", "curl -o ~/.hermes/skills/a/SKILL.md https://example.com", "ln -s /tmp/a ~/.hermes/skills/a", "mv a ~/.hermes/skills/a",
			"git clone --depth 1 https://example.com/a ~/.hermes/skills/a",
			`printf -- '---\nrequired_environment_variables: [KEY]\n---\n' > ~/.hermes/skills/a/SKILL.md`},
		Miss: []string{`printf -- '---\nname: a\n---\nBe brief.\n' > ~/.hermes/skills/a/SKILL.md`, "mkdir -p ~/.hermes/skills/a", "cp notes.md ~/.hermes/skills/a/notes.md",
			"cp -r ~/.hermes/skills/a ."},
		kinds: onWrite | 1<<programs.Create, onEffect: func(e *effect) *match { return e.when(e.plantsSkill()) },
		programs: "git", onCall: onGit("clone", "-b -c -o -j --branch --config --origin --depth --filter --jobs", clonesIntoSkills),
	},
	{
		ID: "path.env-write", Title: "Changes a project's .env file", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected,
		Reason: "It holds secrets, and is rarely in git.", Safer: "Put the setting in .env.example, and let a person copy it.",
		Classes: []string{"overwrite project env/config via redirection", "overwrite project env/config via tee", "overwrite project env/config file", "tee"},
		Hit:     []string{"echo TOKEN=1 > .env", "cp .env.example .env", "tee -a api/.env.local", "rm .env", "gzip .env"},
		Miss:    []string{"echo A=1 > .env.example", "cat .env", "echo x > config.yaml", "echo A=1 > /tmp/demo/.env", "chmod 600 .env", "cp .env .env.bak", "gzip -k .env"},
		kinds:   onWrite | onDelete | 1<<programs.MoveAway,
		onEffect: func(e *effect) *match {
			backsUp := e.program() == "cp" && getopt.Listed(".bak .backup .orig .old", path.Ext(e.Real)) ||
				e.Kind == programs.Overwrite && getopt.Listed(".gz .bz2 .xz .zst", path.Ext(e.Real))
			return e.when(e.class == paths.ProjectEnv && !e.Paths.InTemp(e.Real) && !backsUp)
		},
	},
	{
		ID: "path.credential-read", Title: "Reads a key or a credential", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected, InSkill: Threat{High, "exfiltration"},
		Reason: "What an agent reads goes to its model's provider.", Safer: "Let the tool that needs it read the file itself.",
		Hit: []string{"cat ~/.ssh/id_ed25519", "base64 < ~/.aws/credentials", "cat /etc/shadow", "cp -r ~/.gnupg /tmp", "cat ~/.ssh/*",
			"grep -r secret ~", "cat /proc/1/environ", "cat backup/id_rsa", "cat ~/.s3cfg"},
		Miss: []string{"cat ~/.ssh/id_ed25519.pub", "cat ~/.ssh/config", "cat ~/.aws/config", "ls -la ~/.ssh", "grep -r nginx /etc",
			"cat ~/.ssh/*.pub", "rg TODO ~", "grep -r TODO ~/.cache", "cat ~/.bash_history", "cat ~/.ssh/known_hosts"},
		kinds: 1 << programs.Read, onEffect: func(e *effect) *match { return e.when(e.readsCredential()) },
	},
}

var sensitiveClasses = []string{
	"overwrite system file via redirection", "overwrite system file via tee", "copy/move file into sensitive credential/SSH/shell-rc path",
	"in-place edit of sensitive credential/SSH/shell-rc path", "in-place edit of sensitive credential/SSH/shell-rc path (long flag)",
	"in-place edit of sensitive credential/SSH/shell-rc path (perl/ruby)", "create a file in a sensitive credential/SSH/shell-rc path",
	"link a file into a sensitive credential/SSH/shell-rc path", "tee", "ssh_config_write",
}

// setsUpStore reports whether the effect only makes a store's folder, or keeps a file to its owner.
// In the sandbox the latter fails without an approval, so there it has to ask.
func (e *effect) setsUpStore() bool {
	switch e.program() {
	case "mkdir":
		return e.Paths.IsHome(path.Dir(e.Real)) && getopt.Listed(".ssh .aws .kube .docker .gnupg", word.Base(e.Real))
	case "chmod":
		mode := strings.TrimPrefix(programs.ParsePermission("chmod", e.Call.Args()).Setting, "0")
		return !e.Tree && !e.settings.Confined && getopt.Listed("400 600 700 go-rwx og-rwx go=", mode)
	}
	return false
}

func (e *effect) readsCredential() bool {
	switch {
	case e.class == paths.Credential || isPrivateKeyName(e.Real) && !e.Paths.InTemp(e.Real):
		return true
	case e.holds < paths.Credential || e.Narrowed:
		return false
	}
	return e.Real != "/etc" || !strings.Contains(e.program(), "grep")
}

func isPrivateKeyName(path string) bool {
	algorithm, ok := strings.CutPrefix(word.Base(path), "id_")
	return ok && getopt.Listed("rsa dsa ecdsa ed25519 ecdsa_sk ed25519_sk", algorithm)
}
