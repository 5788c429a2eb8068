package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// secretCommands returns the subcommands with which a program prints a value, and those with which it prints
// names with their values. Each is a list of phrases for [getopt.Says], separated by commas.
func secretCommands(program string) (values, settings string) {
	switch program {
	case "vault", "bao":
		return "kv get,print token,token create|lookup,unwrap,login,operator init,read *secret*|*creds*|*kv*|*/sts/*|*/data/*|*/key/*|*/token/*," +
			"write */decrypt/*|*secret-id|*/issue/*|*/login*", ""
	case "aws":
		return "secretsmanager get-secret-value|batch-get-secret-value,ssm get-parameter* --with-decryption,ecr|ecr-public get-login*|get-authorization-token," +
			"sts get-session-token|get-federation-token|assume-role*,sso get-role-credentials,iam create-access-key|*-service-specific-credential,kms decrypt|generate-data-key," +
			"codeartifact get-authorization-token,eks get-token,rds generate-db-auth-token,redshift|redshift-serverless get-*credentials*,ec2 get-password-data|create-key-pair," +
			"apigateway get-api-key* --include-value|--include-values,cognito-idp describe-user-pool-client,configure get *secret*|*session_token," +
			"configure export-credentials,lambda get-function-configuration", ""
	case "gcloud":
		return "… print-access-token|print-identity-token|print-refresh-token,… secrets versions access,config config-helper,… api-keys get-key-string," +
			"auth docker-helper|git-helper,sql generate-login-token,… hmac create,compute reset-windows-password", ""
	case "az":
		return "keyvault secret show|set,account get-access-token,… keys|credential|credentials|admin-key|query-key|appsettings|connection-string list|show|renew|reset," +
			"… list-keys|show-connection-string|list-publishing-profiles|list-publishing-credentials|generate-sas|create-for-rbac,acr login --expose-token|-t," +
			"containerapp secret show,containerapp secret list --show-values,staticwebapp secrets list", ""
	case "kubectl", "oc":
		return "get *secret*,create token,config view --raw|--flatten,view-secret,whoami -t|--show-token," +
			"extract --to,sa|serviceaccounts get-token|new-token", ""
	case "helm":
		return "", "get all|manifest"
	case "docker", "podman", "nerdctl":
		return "secret inspect --showsecret,swarm join-token|unlock-key", "inspect,container|service inspect,compose config|convert"
	case "docker-compose", "podman-compose":
		return "", "config"
	case "gh", "glab":
		return "auth token|git-credential,auth status -t|--show-token,config get *token", ""
	case "git":
		return "credential fill,credential-* get,config *extraheader|*token|*password --get|--get-all,config get *extraheader|*token|*password", ""
	case "op":
		return "read,inject,document get,item get --reveal|--otp|--format,signin --raw,service-account create", ""
	case "bw", "rbw":
		return "get password|item|totp|notes,list items,unlock,export --raw,code", ""
	case "bws":
		return "secret get|list", ""
	case "pass", "gopass":
		return "show|cat|otp|grep,*/*", ""
	case "lpass":
		return "show|export", ""
	case "keepassxc-cli":
		return "show -s|-a|--show-protected|--attributes,export", ""
	case "security":
		return "find-generic-password|find-internet-password -w|-g", ""
	case "secret-tool", "keyring", "keyctl", "systemd-creds":
		return "lookup|search|get|print|pipe|read|decrypt|cat", ""
	case "doppler":
		return "secrets get,configure get token,configs tokens create", "secrets download|substitute"
	case "infisical":
		return "secrets get", "export"
	case "sops":
		return "", "-d|--decrypt,decrypt"
	case "ansible-vault":
		return "", "view"
	case "dotenvx", "dotenv":
		return "keypair", "get|list,decrypt --stdout"
	case "chamber", "berglas", "aws-vault", "teller":
		return "read|access", "export|env"
	case "heroku":
		return "auth:token|authorizations:create|pg:credentials:url|redis:credentials,config:get *key*|*token*|*secret*|*pass*|*url", "config"
	case "fly", "flyctl":
		return "auth token,tokens create", ""
	case "netlify", "ntl":
		return "env:get *key*|*token*|*secret*|*pass*|*url", "env:list --plain|--json"
	case "railway":
		return "", "variables|variable|vars"
	case "supabase":
		return "projects api-keys", ""
	case "firebase":
		return "functions:secrets:access|apphosting:secrets:access|login:ci", "functions:config:get"
	case "wrangler", "turso", "doctl", "argocd", "azd":
		return "auth token,db tokens create,registry docker-config,kubernetes cluster kubeconfig show,databases connection,account generate-token,admin initial-password", "env get-values"
	case "terraform", "tofu", "terragrunt":
		return "output -raw *password*|*secret*|*token*|*key", "state pull,output -json"
	case "pulumi", "esc":
		return "config get *password*|*secret*|*token*|*key", "--show-secrets,env open"
	case "npm", "pnpm", "yarn":
		return "token create,config get *authtoken|*_password|*_auth", ""
	case "rails":
		return "credentials:fetch", "credentials:show|secrets:show"
	case "kubeadm", "rclone", "nmcli", "wg":
		return "token create|list,reveal,--show-secrets,show … private-key", "config show|dump,showconf"
	}
	if strings.HasPrefix(program, "docker-credential-") || strings.HasPrefix(program, "git-credential-") {
		return "get", ""
	}
	return "", ""
}

// printStored adds to a program's output the secret that it fetches, if it does.
func (p *invocation) printStored() {
	values, settings := secretCommands(p.Name)
	if values == "" && settings == "" {
		return
	}
	says := func(phrases string) bool {
		return phrases != "" && slices.ContainsFunc(strings.Split(phrases, ","), func(phrase string) bool { return getopt.Says(p.Args, phrase) })
	}
	secret := Secret{Keeper: InStore}
	if says(settings) || p.listsSecretsByDefault() {
		secret.Keeper = InSettings
	} else if !says(values) && (p.Name != "rbw" || !says("get")) {
		return
	}
	if p.keepsValuesBack() {
		return
	}
	secret.Name = p.Name + " " + word.Join(p.Args, " ").Text
	origin := p.Note(secret)
	if p.Name == "security" || says("configure get|export-credentials,config view") {
		origin |= word.Secret // no request is meant to carry these
	}
	p.Print(Stream{Word: word.Word{Origin: origin}})
}

func (p *invocation) listsSecretsByDefault() bool {
	args := p.parse(getopt.Spec{Values: "-p -c --project --config --env --path"})
	return getopt.Listed("doppler infisical", p.Name) && len(args.Operands) == 1 && args.Operand(0) == "secrets"
}

// keepsValuesBack knows the options with which such a command prints names, or sends the value elsewhere.
func (p *invocation) keepsValuesBack() bool {
	args := p.parse(getopt.Spec{Values: "-o -f --output --format --query --template --type"})
	output, _ := args.Value("-o --output")
	query, isQueried := args.Value("--query --template --format")
	if args.HasExactly("--help -help -h --only-names --out-file --clip --copy --no-print -no-print --set") || args.Operand(len(args.Operands)-1) == "help" {
		return true
	}
	switch p.Name {
	case "kubectl", "oc":
		form, template, _ := strings.Cut(output.Text, "=")
		if args = KubectlOptions(p.Args); args.Operand(0) == "get" && (form == "" && !isQueried || !slices.ContainsFunc(args.Operands, listsSecrets)) {
			return true
		}
		return getopt.Listed("name wide", form) || template+query.Text != "" && picksNoValue(template+query.Text)
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		if format, ok := args.Value("-f --format"); ok && strings.Contains(format.Text, "{{") {
			text := strings.ReplaceAll(format.Text, " ", "")
			return !strings.Contains(text, "Env") && !strings.Contains(text, ".Config}") && !strings.Contains(text, "Spec}") && !strings.Contains(text, "json.}") && text != "{{.}}"
		}
		kind, _ := args.Value("--type")
		return args.HasExactly("-q --quiet --services --volumes --profiles --images --networks --hash --no-interpolate -o --output") || getopt.Listed("image network volume", kind.Text)
	case "pass", "gopass":
		return args.HasExactly("-c") || getopt.Listed("insert add edit generate rm mv cp ls list find git init", args.Operand(0))
	case "sops", "op":
		return args.HasExactly("-i --in-place") && p.Name == "sops" || output.Text != ""
	case "doppler":
		return args.Operand(1) == "download" && !args.HasExactly("--no-file")
	}
	return output.Text == "none" || isQueried && picksNoValue(query.Text)
}

// listsSecrets reports whether a list of resources such as "configmap,secret" names secrets.
func listsSecrets(resources word.Word) bool {
	return slices.ContainsFunc(strings.Split(resources.Text, ","), func(kind string) bool {
		kind, _, _ = strings.Cut(word.Lower(kind), "/")
		return kind == "secret" || kind == "secrets"
	})
}

// printTraced covers the options with which a program repeats its arguments, or shows the environments of others.
func (p *invocation) printTraced() {
	switch p.Name {
	case "curl":
		if origin := originOf(p.Args) & word.Secrets; origin != 0 && getopt.Says(p.Args, "-v|--verbose|--trace|--trace-ascii") {
			p.Affect(Effect{Kind: Append, Target: literal("/dev/stderr"), Content: unknownData(origin)})
		}
	case "ps":
		if len(p.Args) > 0 && (strings.Contains(p.Args[0].Text, "e") && strings.Trim(p.Args[0].Text, "aefuwx") == "" || strings.Contains(p.Args[0].Text, "E")) {
			p.Print(Stream{Word: word.Word{Origin: p.Note(Secret{Keeper: InStore, Name: "the environments of other processes"})}})
		}
	}
}

// loaded returns the origin of the variables that a runner adds to its command's environment.
func (p *invocation) loaded(args *getopt.Args) (origin word.Origin) {
	if getopt.Listed("doppler railway aws-vault chamber infisical envchain saml2aws", p.Name) || p.Name == "op" && args.Has("--no-masking") {
		return p.Note(Secret{Keeper: InSettings, Name: "the variables from " + p.Name})
	}
	files := args.Values("--env-file")
	if getopt.Listed("dotenv dotenv-cli dotenvx env-cmd pipenv", p.Name) {
		if files = args.Values("-e -f --env-file --file"); len(files) == 0 {
			files = []word.Word{literal(".env")}
		}
	}
	for _, file := range files {
		origin |= p.Content(file).Origin
	}
	return origin
}
