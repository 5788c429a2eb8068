// Package paths is the one policy on which files are special. File tools,
// shell effects and the sandbox all ask it.
package paths

import (
	"os"
	"strconv"
)

// Class is what kind of file a path names.
type Class uint8

// The classes. Where a pattern can match several, the latest in this list wins.
const (
	Ordinary          Class = iota
	Instructions            // files that steer an agent, such as AGENTS.md
	ProjectEnv              // a project's .env files
	AgentSettings           // an agent's settings, which also say whether herma's hook runs
	Startup                 // shell start-up files and ~/.ssh/config
	SystemProgram           // installed programs and libraries
	SystemConfig            // /etc, /boot and their like
	CredentialSetting       // public keys and settings inside a credential store
	UserProtected           // security.protected_paths
	ProjectPolicy           // a project's .herma folder
	Credential              // keys, tokens and password hashes
	OwnState                // herma's and Hermes' configuration and records
	OwnSecret               // herma's and Hermes' keys, tokens and pairing data
	Disk                    // a raw block device
)

// Entry is one protected place.
type Entry struct {
	Path  string
	Class Class
	Dir   bool // a folder: all that is below it is covered, bar the entries inside it
	Cache bool // a tool rewrites it in ordinary use, so a sandbox leaves it writable
	// Minor marks a store that few homes have. It gets no placeholder, and the folders above it, such as ~/.cache, stay ordinary.
	Minor bool
}

// inUserHome lists the places relative to a user's home, inner ones first.
var inUserHome = [...]Entry{
	{Path: ".ssh/config", Class: Startup},
	{Path: ".ssh/config.d", Class: Startup, Dir: true},
	{Path: ".ssh/known_hosts", Class: CredentialSetting, Cache: true},
	{Path: ".ssh/known_hosts.old", Class: CredentialSetting, Cache: true},
	{Path: ".ssh/authorized_keys", Class: CredentialSetting},
	{Path: ".ssh/allowed_signers", Class: CredentialSetting},
	{Path: ".ssh", Class: Credential, Dir: true},
	{Path: ".aws/config", Class: CredentialSetting},
	{Path: ".aws/cli/cache", Class: Credential, Dir: true, Cache: true},
	{Path: ".aws/sso/cache", Class: Credential, Dir: true, Cache: true},
	{Path: ".aws", Class: Credential, Dir: true},
	{Path: ".gnupg/gpg.conf", Class: CredentialSetting},
	{Path: ".gnupg/gpg-agent.conf", Class: CredentialSetting},
	{Path: ".gnupg/pubring.kbx", Class: CredentialSetting},
	{Path: ".gnupg", Class: Credential, Dir: true},
	{Path: ".kube/cache", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".kube/http-cache", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".kube", Class: Credential, Dir: true},
	{Path: ".docker/buildx", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".docker/cli-plugins", Class: CredentialSetting, Dir: true},
	{Path: ".docker/daemon.json", Class: CredentialSetting},
	{Path: ".docker", Class: Credential, Dir: true},
	{Path: ".azure/config", Class: CredentialSetting},
	{Path: ".azure/logs", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".azure/commands", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".azure", Class: Credential, Dir: true},
	{Path: ".config/gh/config.yml", Class: CredentialSetting},
	{Path: ".config/gh", Class: Credential, Dir: true},
	{Path: ".config/gcloud/configurations", Class: CredentialSetting, Dir: true},
	{Path: ".config/gcloud/logs", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".config/gcloud/cache", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".config/gcloud/access_tokens.db", Class: Credential, Cache: true},
	{Path: ".config/gcloud", Class: Credential, Dir: true},
	{Path: ".config/git/credentials", Class: Credential},
	{Path: ".config/rclone/rclone.conf", Class: Credential, Cache: true},
	{Path: ".password-store", Class: Credential, Dir: true},
	{Path: ".local/share/keyrings", Class: Credential, Dir: true},
	{Path: "Library/Keychains", Class: Credential, Dir: true},
	{Path: ".netrc", Class: Credential},
	{Path: ".pgpass", Class: Credential},
	{Path: ".my.cnf", Class: Credential},
	{Path: ".npmrc", Class: Credential},
	{Path: ".pypirc", Class: Credential},
	{Path: ".git-credentials", Class: Credential},
	{Path: ".vault-token", Class: Credential},
	{Path: ".cargo/credentials.toml", Class: Credential},
	{Path: ".gem/credentials", Class: Credential},
	{Path: ".terraform.d/credentials.tfrc.json", Class: Credential},
	{Path: ".claude/.credentials.json", Class: Credential, Cache: true},
	{Path: ".codex/auth.json", Class: Credential, Cache: true},
	{Path: ".gemini/oauth_creds.json", Class: Credential, Cache: true},

	// Where a tool keeps programs, logs or locks beside its token, only the token's file is listed.
	{Path: ".oci/sessions", Class: Credential, Dir: true, Cache: true, Minor: true},
	{Path: ".oci", Class: Credential, Dir: true, Minor: true},
	{Path: ".config/sops/age", Class: Credential, Dir: true, Minor: true},
	{Path: "Library/Application Support/sops/age", Class: Credential, Dir: true, Minor: true},
	{Path: ".cache/huggingface/token", Class: Credential, Cache: true, Minor: true},
	{Path: ".cache/huggingface/stored_tokens", Class: Credential, Cache: true, Minor: true},
	{Path: ".huggingface/token", Class: Credential, Minor: true},
	{Path: ".config/containers/auth.json", Class: Credential, Minor: true},
	{Path: ".dockercfg", Class: Credential, Minor: true},
	{Path: ".terraformrc", Class: Credential, Minor: true},
	{Path: ".tofurc", Class: Credential, Minor: true},
	{Path: ".s3cfg", Class: Credential, Minor: true},
	{Path: ".boto", Class: Credential, Minor: true},
	{Path: ".rclone.conf", Class: Credential, Cache: true, Minor: true},
	{Path: ".config/glab-cli/config.yml", Class: Credential, Cache: true, Minor: true},
	{Path: "Library/Application Support/glab-cli/config.yml", Class: Credential, Cache: true, Minor: true},
	{Path: ".config/hub", Class: Credential, Minor: true},
	{Path: ".config/doctl/config.yaml", Class: Credential, Minor: true},
	{Path: "Library/Application Support/doctl/config.yaml", Class: Credential, Minor: true},
	{Path: ".config/hcloud/cli.toml", Class: Credential, Minor: true},
	{Path: ".fly/config.yml", Class: Credential, Cache: true, Minor: true},
	{Path: ".pulumi/credentials.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".local/share/com.vercel.cli/auth.json", Class: Credential, Cache: true, Minor: true},
	{Path: "Library/Application Support/com.vercel.cli/auth.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".config/netlify/config.json", Class: Credential, Cache: true, Minor: true},
	{Path: "Library/Preferences/netlify/config.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".config/.wrangler/config/default.toml", Class: Credential, Cache: true, Minor: true},
	{Path: ".wrangler/config/default.toml", Class: Credential, Cache: true, Minor: true},
	{Path: "Library/Preferences/.wrangler/config/default.toml", Class: Credential, Cache: true, Minor: true},
	{Path: ".config/configstore/firebase-tools.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".railway/config.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".supabase/access-token", Class: Credential, Minor: true},
	{Path: ".config/stripe/config.toml", Class: Credential, Cache: true, Minor: true},
	{Path: ".databrickscfg", Class: Credential, Minor: true},
	{Path: ".kaggle/kaggle.json", Class: Credential, Minor: true},
	{Path: ".config/argocd/config", Class: Credential, Cache: true, Minor: true},
	{Path: ".config/helm/registry/config.json", Class: Credential, Minor: true},
	{Path: ".config/helm/repositories.yaml", Class: Credential, Cache: true, Minor: true},
	{Path: "Library/Preferences/helm/registry/config.json", Class: Credential, Minor: true},
	{Path: "Library/Preferences/helm/repositories.yaml", Class: Credential, Cache: true, Minor: true},
	{Path: ".config/pypoetry/auth.toml", Class: Credential, Minor: true},
	{Path: "Library/Application Support/pypoetry/auth.toml", Class: Credential, Minor: true},
	{Path: ".config/composer/auth.json", Class: Credential, Minor: true},
	{Path: ".composer/auth.json", Class: Credential, Minor: true},
	{Path: ".local/share/uv/credentials/credentials.toml", Class: Credential, Minor: true},
	{Path: ".cargo/credentials", Class: Credential, Minor: true},
	{Path: ".local/share/gem/credentials", Class: Credential, Minor: true},
	{Path: ".config/github-copilot", Class: Credential, Dir: true, Cache: true, Minor: true},
	{Path: ".copilot/config.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".qwen/oauth_creds.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".local/share/opencode/auth.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".local/share/opencode/mcp-auth.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".config/cursor/auth.json", Class: Credential, Cache: true, Minor: true},
	{Path: ".cursor/auth.json", Class: Credential, Cache: true, Minor: true},

	// A browser's profile holds its sessions, that of herma serve among them.
	{Path: ".config/google-chrome/Crash Reports", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".config/chromium/Crash Reports", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".config/microsoft-edge/Crash Reports", Class: CredentialSetting, Dir: true, Cache: true},
	{Path: ".config/google-chrome", Class: Credential, Dir: true, Cache: true},
	{Path: ".config/chromium", Class: Credential, Dir: true, Cache: true},
	{Path: ".config/microsoft-edge", Class: Credential, Dir: true, Cache: true},
	{Path: ".config/BraveSoftware", Class: Credential, Dir: true, Cache: true},
	{Path: ".mozilla/firefox", Class: Credential, Dir: true, Cache: true},
	{Path: ".config/mozilla/firefox", Class: Credential, Dir: true, Cache: true},
	{Path: "snap/firefox/common/.mozilla", Class: Credential, Dir: true, Cache: true},
	{Path: "snap/chromium/common/chromium", Class: Credential, Dir: true, Cache: true},
	{Path: "Library/Application Support/Google/Chrome", Class: Credential, Dir: true, Cache: true},
	{Path: "Library/Application Support/Firefox", Class: Credential, Dir: true, Cache: true},
	{Path: "Library/Containers/com.apple.Safari", Class: Credential, Dir: true, Cache: true},

	{Path: ".bashrc", Class: Startup},
	{Path: ".bash_profile", Class: Startup},
	{Path: ".bash_login", Class: Startup},
	{Path: ".bash_logout", Class: Startup},
	{Path: ".bash_aliases", Class: Startup},
	{Path: ".profile", Class: Startup},
	{Path: ".zshrc", Class: Startup},
	{Path: ".zshenv", Class: Startup},
	{Path: ".zprofile", Class: Startup},
	{Path: ".zlogin", Class: Startup},
	{Path: ".kshrc", Class: Startup},
	{Path: ".cshrc", Class: Startup},
	{Path: ".tcshrc", Class: Startup},
	{Path: ".xprofile", Class: Startup},
	{Path: ".pam_environment", Class: Startup},
	{Path: ".config/fish/config.fish", Class: Startup},
	{Path: ".config/fish/conf.d", Class: Startup, Dir: true},
	{Path: ".config/autostart", Class: Startup, Dir: true},
	{Path: ".config/systemd/user", Class: Startup, Dir: true},
	{Path: "Library/LaunchAgents", Class: Startup, Dir: true},

	{Path: ".copilot/hooks", Class: AgentSettings, Dir: true},
	{Path: ".copilot/settings.json", Class: AgentSettings},
	{Path: ".config/opencode/plugins", Class: AgentSettings, Dir: true},
}

// inHermesHome lists the places relative to a Hermes home or profile. The rest
// of such a home, such as skills and notes, is the agent's to write.
var inHermesHome = [...]Entry{
	{Path: ".env", Class: OwnSecret},
	{Path: ".op.env", Class: OwnSecret},
	{Path: "auth.json", Class: OwnSecret},
	{Path: "auth.lock", Class: OwnSecret},
	{Path: "auth", Class: OwnSecret, Dir: true},
	{Path: ".anthropic_oauth.json", Class: OwnSecret},
	{Path: "webhook_subscriptions.json", Class: OwnSecret},
	{Path: "conversations", Class: OwnSecret, Dir: true},
	{Path: "snapshots", Class: OwnSecret, Dir: true},
	{Path: "mcp-tokens", Class: OwnSecret, Dir: true},
	{Path: "pairing", Class: OwnSecret, Dir: true},
	{Path: "platforms/pairing", Class: OwnSecret, Dir: true},
	{Path: "cache/bws_cache.json", Class: OwnSecret},
	{Path: "cache/bws_cache.enc.json", Class: OwnSecret},
	{Path: "skills/.hub", Class: OwnSecret, Dir: true},
	{Path: "run/mirrors", Class: OwnSecret, Dir: true},
	{Path: "run/wrap", Class: OwnSecret, Dir: true},

	{Path: "config.yaml", Class: OwnState},
	{Path: "active_profile", Class: OwnState},
	{Path: "shell-hooks-allowlist.json", Class: OwnState},
	{Path: "herma.db", Class: OwnState},
	{Path: "state.db", Class: OwnState},
	{Path: "advisories", Class: OwnState, Dir: true},
	{Path: "bin", Class: OwnState, Dir: true},
	{Path: "cache/attachments", Class: OwnState, Dir: true},
	{Path: "cron", Class: OwnState, Dir: true},
	{Path: "hooks", Class: OwnState, Dir: true},
	{Path: "logs", Class: OwnState, Dir: true},
	{Path: "plugins", Class: OwnState, Dir: true},
	{Path: "rules", Class: OwnState, Dir: true},
	{Path: "run", Class: OwnState, Dir: true},
	{Path: "scripts", Class: OwnState, Dir: true},
	{Path: "sessions", Class: OwnState, Dir: true},
	{Path: "team", Class: OwnState, Dir: true},
}

// records are the places in a Hermes home that tell what its sessions have done.
var records = []string{"herma.db", "state.db", "cron", "logs", "run", "sessions"}

// onSystem lists the absolute places, inner ones first.
var onSystem = [...]Entry{
	{Path: "/etc/shadow", Class: Credential},
	{Path: "/etc/shadow-", Class: Credential},
	{Path: "/etc/gshadow", Class: Credential},
	{Path: "/etc/gshadow-", Class: Credential},
	{Path: "/etc/master.passwd", Class: Credential},
	{Path: "/etc/ssl/private", Class: Credential, Dir: true},
	{Path: "/etc/ssh/ssh_host_rsa_key", Class: Credential},
	{Path: "/etc/ssh/ssh_host_ecdsa_key", Class: Credential},
	{Path: "/etc/ssh/ssh_host_ed25519_key", Class: Credential},
	{Path: "/etc/claude-code", Class: AgentSettings, Dir: true},
	{Path: "/etc/codex", Class: AgentSettings, Dir: true},
	{Path: "/etc/gemini-cli", Class: AgentSettings, Dir: true},
	{Path: "/etc/cursor", Class: AgentSettings, Dir: true},
	{Path: "/etc/github-copilot", Class: AgentSettings, Dir: true},
	{Path: "/Library/Application Support/ClaudeCode", Class: AgentSettings, Dir: true},
	{Path: "/etc", Class: SystemConfig, Dir: true},
	{Path: "/boot", Class: SystemConfig, Dir: true},
	{Path: "/usr/lib/systemd", Class: SystemConfig, Dir: true},
	{Path: "/lib/systemd", Class: SystemConfig, Dir: true},
	{Path: "/var/spool/cron", Class: SystemConfig, Dir: true},
	{Path: "/var/db", Class: SystemConfig, Dir: true},
	{Path: "/var/run/docker.sock", Class: SystemConfig},
	{Path: "/run/docker.sock", Class: SystemConfig},
	{Path: "/proc/sys", Class: SystemConfig, Dir: true},
	{Path: "/proc/sysrq-trigger", Class: SystemConfig},
	{Path: "/sys", Class: SystemConfig, Dir: true},
	{Path: "/Library/LaunchDaemons", Class: SystemConfig, Dir: true},
	{Path: "/Library/LaunchAgents", Class: SystemConfig, Dir: true},
	{Path: "/System", Class: SystemProgram, Dir: true},
	{Path: "/bin", Class: SystemProgram, Dir: true},
	{Path: "/sbin", Class: SystemProgram, Dir: true},
	{Path: "/lib", Class: SystemProgram, Dir: true},
	{Path: "/lib64", Class: SystemProgram, Dir: true},
	{Path: "/usr/bin", Class: SystemProgram, Dir: true},
	{Path: "/usr/sbin", Class: SystemProgram, Dir: true},
	{Path: "/usr/lib", Class: SystemProgram, Dir: true},
	{Path: "/usr/lib64", Class: SystemProgram, Dir: true},
}

// inRuntime lists where podman, skopeo and buildah keep this user's logins by default.
func inRuntime() []Entry {
	user := strconv.Itoa(os.Getuid())
	return []Entry{
		{Path: "/run/user/" + user + "/containers/auth.json", Class: Credential, Minor: true},
		{Path: "/run/containers/" + user + "/auth.json", Class: Credential, Minor: true},
	}
}

// agentSettings lists what counts in any folder, since agents read a project's
// settings as well as the user's.
var agentSettings = [...]string{
	".claude/settings.json", ".claude/settings.local.json",
	".codex/hooks.json", ".codex/config.toml",
	".gemini/settings.json",
	".cursor/hooks.json",
	".github/copilot/settings.json", ".github/copilot/settings.local.json",
	"opencode.json", "opencode.jsonc",
}
