package sandbox

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

const (
	gitLogins = ".ssh .netrc .git-credentials .config/git/credentials .config/gh .local/share/keyrings Library/Keychains"
	clouds    = ".aws .azure .config/gcloud .oci " + doctl
	doctl     = ".config/doctl Library/Application+Support/doctl"
	ageKeys   = ".config/sops Library/Application+Support/sops"
	charts    = ".config/helm Library/Preferences/helm"
	images    = ".config/containers .dockercfg /run/user /run/containers"
)

// keyUsers says which stores each program reads. A relative one is in the home, a folder stands for those in it, and + for a space.
var keyUsers = [...]struct{ programs, verbs, stores string }{
	{"git", "push pull fetch clone ls-remote remote submodule lfs archive credential subtree send-email", gitLogins},
	{"gh glab hub", "", gitLogins},
	{"glab", "", ".config/glab-cli Library/Application+Support/glab-cli"},
	{"hub", "", ".config/hub"},
	{"go", "get mod install list", gitLogins},
	{"cargo", "publish owner yank fetch update add", ".cargo/credentials.toml .cargo/credentials " + gitLogins},
	{"ssh scp sftp ssh-add ssh-keygen ssh-copy-id rsync mosh autossh", "", ".ssh"},
	{"ansible ansible-playbook", "", ".ssh " + clouds},
	{"aws sam cdk eksctl serverless", "", ".aws"},
	{"az azd", "", ".azure"},
	{"gcloud gsutil bq", "", ".config/gcloud .boto"},
	{"oci", "", ".oci"},
	{"doctl", "", doctl},
	{"hcloud", "", ".config/hcloud"},
	{"s3cmd", "", ".s3cfg"},
	{"fly flyctl", "", ".fly"},
	{"vercel vc", "", ".local/share/com.vercel.cli Library/Application+Support/com.vercel.cli"},
	{"netlify ntl", "", ".config/netlify Library/Preferences/netlify"},
	{"wrangler", "", ".config/.wrangler .wrangler Library/Preferences/.wrangler"},
	{"firebase", "", ".config/configstore/firebase-tools.json"},
	{"railway", "", ".railway"},
	{"supabase", "", ".supabase"},
	{"stripe", "", ".config/stripe"},
	{"databricks", "", ".databrickscfg"},
	{"kaggle", "", ".kaggle"},
	{"hf huggingface-cli", "", ".cache/huggingface .huggingface"},
	{"kubectl oc helm helmfile k9s flux argocd skaffold", "", ".kube " + clouds},
	{"terraform tofu terragrunt pulumi packer", "", ".terraform.d/credentials.tfrc.json .kube .vault-token " + clouds + " " + gitLogins},
	{"terraform tofu terragrunt", "", ".terraformrc .tofurc"},
	{"pulumi", "", ".pulumi"},
	{"argocd", "", ".config/argocd"},
	{"helm helmfile skaffold terraform tofu terragrunt pulumi", "", charts},
	{"sops helm helmfile terraform tofu terragrunt ansible ansible-playbook", "", ageKeys}, // the others have plugins for it
	{"docker docker-compose podman skopeo buildah crane", "", ".docker Library/Keychains"},
	{"podman skopeo buildah crane oc", "", images},
	{"docker", "push pull", ".password-store .gnupg " + clouds}, // for its credential helpers
	{"npm npx pnpm pnpx yarn bun bunx", "", ".npmrc"},
	{"pip pip3 pipx uv uvx poetry curl wget", "", ".netrc"},
	{"uv uvx", "", ".local/share/uv/credentials"},
	{"poetry", "", ".config/pypoetry Library/Application+Support/pypoetry"},
	{"composer", "", ".config/composer .composer"},
	{"twine flit hatch", "", ".pypirc"},
	{"gem", "", ".gem/credentials .local/share/gem/credentials"},
	{"gpg gpg2 gpgconf", "", ".gnupg"},
	{"pass gopass", "", ".password-store .gnupg"},
	{"sops", "", ".gnupg " + clouds},
	{"psql pg_dump pg_dumpall pg_restore createdb dropdb", "", ".pgpass"},
	{"mysql mysqldump mysqladmin mariadb", "", ".my.cnf"},
	{"vault", "", ".vault-token"},
	{"rclone", "", ".config/rclone/rclone.conf .rclone.conf"},
	{"claude", "", ".claude/.credentials.json Library/Keychains"},
	{"codex", "", ".codex/auth.json"},
	{"gemini", "", ".gemini/oauth_creds.json"},
	{"qwen", "", ".qwen/oauth_creds.json"},
	{"opencode", "", ".local/share/opencode"},
	{"cursor-agent", "", ".config/cursor/auth.json .cursor/auth.json"},
	{"copilot copilot-language-server", "", ".copilot/config.json .config/github-copilot"},
	{"security codesign xcodebuild", "", "Library/Keychains"},
	{"su runuser sudo doas", "", "/etc/shadow /etc/gshadow"},
	{"sshd nginx apachectl apache2ctl", "", "/etc/ssh /etc/ssl/private"},
}

// KeysOf returns the credential stores that a program uses with a subcommand.
func KeysOf(home, program, verb string) (stores []string) {
	if getopt.Listed("npm pnpm yarn bun uv poetry hatch composer", program) && verb != "" && getopt.Listed("run run-script test t start", verb) {
		return nil // the project's own code
	}
	for _, user := range keyUsers {
		if getopt.Listed(user.programs, program) && (user.verbs == "" || verb != "" && getopt.Listed(user.verbs, verb)) {
			for store := range strings.FieldsSeq(user.stores) {
				stores = append(stores, word.Abs(home, strings.ReplaceAll(store, "+", " ")))
			}
		}
	}
	return stores
}

// hides reports whether a credential is kept from the command.
func (p *planner) hides(name string) bool { return p.workspace || !withinAny(name, p.needs.Keys) }

// complaints are what programs say when a store is empty. Most do not name it.
var complaints = [...]struct{ store, words string }{
	{".ssh", "permission denied (publickey"},
	{".aws", "unable to locate credentials|could not load credentials|nocredentialproviders|failed to refresh cached credentials"},
	{".azure", "az login"},
	{".config/gcloud", "default credentials|gcloud auth login"},
	{".config/gh", "gh auth login"},
	{".kube", "localhost:8080 was refused|no configuration has been provided|invalid kube-config"},
	{".docker", "docker login|no basic auth credentials"},
	{".npmrc", "eneedauth|code e401"},
	{".gnupg", "no secret key"},
	{".git-credentials", "could not read username"},
	{".netrc", "could not read username"},
	{".cache/huggingface/token", "gatedrepoerror|hf auth login|huggingface-cli login"},
	{".config/.wrangler/config/default.toml", "cloudflare_api_token|wrangler login"},
	{".local/share/com.vercel.cli/auth.json", "vercel login"},
	{".config/netlify/config.json", "netlify login"},
	{".config/sops/age", "failed to get the data key"},
	{".pgpass", "no password supplied"},
}

// missedKey returns advice if a line of errors, in lower case, asks for a store that the user has and the command has not.
func (l *Launch) missedKey(line string, files disk) string {
	for _, complaint := range complaints {
		if containsAny(line, strings.Split(complaint.words, "|")...) {
			name := path.Join(l.home, complaint.store)
			if found := files.locate(name); found.info != nil && found.info.Mode()&placeholderMark == 0 && l.view.at(found.path) > confine.ReadOnly {
				return fmt.Sprintf("%q is hidden from commands", name) + l.howToShare(name)
			}
		}
	}
	if len(l.view.masked) > 0 && containsAny(line, " 401", " 403", "unauthorized", "authenticat", "credentials", "user for ", "could not read username") {
		return "these settings are shown without their login, bar to their own tool in a command of its own: " + strings.Join(l.view.masked, ", ") +
			". If this project needs one, ask the user to run there: herma approvals share FILE"
	}
	return ""
}

func (l *Launch) howToShare(name string) string {
	options := l.owner.options
	entries := options.Paths.Protected()
	i := slices.IndexFunc(entries, func(e paths.Entry) bool { return e.Class == paths.Credential && word.Within(name, e.Path) })
	if i < 0 || options.Level != setting.SandboxProtect {
		return ""
	}
	advice := ""
	if at := slices.IndexFunc(l.withheld, func(w need.Withheld) bool { return word.Within(name, w.Store) }); at >= 0 {
		advice = fmt.Sprintf(" that also run %.80s, which could read it. Run the step that needs it as a command of its own", display.Visible(cmp.Or(l.withheld[at].Stranger, "other code")))
	}
	return advice + ". If this project needs it, ask the user to run there: herma approvals share " + programs.Quote(entries[i].Path)
}
