package paths

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// movers are the variables that put a place of the home elsewhere. What follows a variable's name is added to its value.
var movers = [...]struct{ usual, variables string }{
	{".config", "XDG_CONFIG_HOME"}, {".local/share", "XDG_DATA_HOME"}, {".cache", "XDG_CACHE_HOME"},
	{".aws/credentials", "AWS_SHARED_CREDENTIALS_FILE"}, {".azure", "AZURE_CONFIG_DIR"}, {".kube/config", "KUBECONFIG"},
	{".config/gcloud", "CLOUDSDK_CONFIG"}, {".config/gcloud/application_default_credentials.json", "GOOGLE_APPLICATION_CREDENTIALS"},
	{".docker", "DOCKER_CONFIG"}, {".config/containers/auth.json", "REGISTRY_AUTH_FILE"},
	{".gnupg", "GNUPGHOME"}, {".password-store", "PASSWORD_STORE_DIR"}, {".config/sops/age/keys.txt", "SOPS_AGE_KEY_FILE"},
	{".config/gh", "GH_CONFIG_DIR"}, {".config/glab-cli", "GLAB_CONFIG_DIR"}, {".gitconfig", "GIT_CONFIG_GLOBAL"},
	{".netrc", "NETRC"}, {".pgpass", "PGPASSFILE"}, {".config/rclone/rclone.conf", "RCLONE_CONFIG"},
	{".terraformrc", "TF_CLI_CONFIG_FILE"}, {".pulumi", "PULUMI_HOME"}, {".databrickscfg", "DATABRICKS_CONFIG_FILE"},
	{".cache/huggingface", "HF_HOME"}, {".cache/huggingface/token", "HF_TOKEN_PATH"}, {".kaggle", "KAGGLE_CONFIG_DIR"},
	{".npmrc", "NPM_CONFIG_USERCONFIG npm_config_userconfig"}, {".cargo", "CARGO_HOME"}, {".gradle", "GRADLE_USER_HOME"}, {".composer", "COMPOSER_HOME"},
	{".config/pip/pip.conf", "PIP_CONFIG_FILE"}, {".config/uv/uv.toml", "UV_CONFIG_FILE"}, {".config/go/env", "GOENV"}, {".condarc", "CONDARC"},
	{".claude", "CLAUDE_CONFIG_DIR"}, {".codex", "CODEX_HOME"}, {".gemini", "GEMINI_CLI_HOME/.gemini"}, {".copilot", "COPILOT_HOME"},
	{".bash_history", "HISTFILE"}, {".zsh_history", "ZDOTDIR/.zsh_history"},
	{".zshrc", "ZDOTDIR/.zshrc"}, {".zprofile", "ZDOTDIR/.zprofile"}, {".zlogin", "ZDOTDIR/.zlogin"}, {".zshenv", "ZDOTDIR/.zshenv"}, {".zlogout", "ZDOTDIR/.zlogout"},
}

// Move says that a place of the home, From, is at To.
type Move struct{ From, To, Variable string }

// FindMoves returns those of an environment.
func FindMoves(home string, getenv func(string) string) (moves []Move) {
	for _, mover := range movers {
		for variable := range strings.FieldsSeq(mover.variables) {
			variable, rest, _ := strings.Cut(variable, "/")
			for _, value := range filepath.SplitList(getenv(variable)) {
				if move := (Move{path.Join(home, mover.usual), path.Join(value, rest), variable}); path.IsAbs(value) && move.To != move.From && !isStream(move.To) {
					moves = append(moves, move)
				}
			}
		}
	}
	return moves
}

func isStream(name string) bool {
	return word.Within(name, "/proc") || word.Within(name, "/dev") && !word.Below(name, "/dev/shm")
}

// WithMoved adds to some places where they, or parts of them, have been moved to.
func (p *Policy) WithMoved(names ...string) []string {
	all := slices.Clone(names)
	for _, move := range p.Moves {
		for _, name := range names {
			if word.Within(name, move.From) {
				all = append(all, move.To+name[len(move.From):])
			} else if word.Below(move.From, name) {
				all = append(all, move.To)
			}
		}
	}
	return all
}

// moved lists the protected places that are elsewhere too. A folder that holds the home, the project or all temporary files is not taken for a store.
func (p *Policy) moved() (entries []Entry) {
	for _, move := range p.Moves {
		from, count := strings.TrimPrefix(move.From, path.Clean(p.Home)+"/"), len(entries)
		for _, entry := range withAgentSettings(inUserHome[:]) {
			if word.Within(entry.Path, from) {
				entry.Path, entry.Minor = move.To+entry.Path[len(from):], true
				entries = append(entries, entry)
			}
		}
		if len(entries) == count && lookUp(inUserHome[:], from) == Credential { // one file of a store
			entries = append(entries, Entry{Path: move.To, Class: Credential, Minor: true})
		}
	}
	return slices.DeleteFunc(entries, func(e Entry) bool {
		return slices.ContainsFunc([]string{p.Home, p.Project, p.TempDir, "/tmp", "/var/tmp"}, func(dir string) bool { return word.Within(dir, e.Path) })
	})
}
