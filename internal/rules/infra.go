package rules

import (
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const terraforms = "terraform tofu terragrunt"

var infraRules = []Rule{
	{
		ID: "infra.kubernetes-delete", Title: "Removes workloads from a cluster", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "A namespace or a claim takes its data with it, in whichever cluster is current.", Safer: "Add --dry-run=server first.",
		Hit: []string{"kubectl delete namespace billing", "kubectl -n a --context live delete pvc --all", "kubectl drain node-1", "helm uninstall shop",
			"kubectl replace --force -f a.yml", "kubectl apply --prune -f .", "helm -n a delete shop", "kubectl delete pod x --dry-run=none"},
		Miss: []string{"kubectl get pods", "kubectl delete pod x --dry-run=client", "kubectl auth can-i delete pods", "kubectl logs -n delete web",
			"helm list", "helm uninstall shop --dry-run"},
		programs: "kubectl oc",
		onCall: func(c *call) *match {
			args := programs.KubectlOptions(c.Args())
			verb := args.Operand(0)
			replicas, _ := args.Value("--replicas")
			return c.when(!c.isDryRun() && (getopt.Listed("delete drain", verb) || verb == "replace" && args.Has("--force") ||
				verb == "apply" && args.HasExactly("--prune") || verb == "scale" && replicas.Text == "0"))
		},
		phrases: []phrase{
			{"helm", "uninstall|delete|del|un"}, {"helmfile", "destroy|delete"}, {"argocd", "app delete"}, {"flux", "uninstall|delete"},
			{"kind k3d eksctl kops minikube", "delete"}, {"k3d", "cluster delete"}, {"kubeadm", "reset"}, {"velero", "backup delete"},
			{"skaffold", "delete"}, {"tilt", "down"}, {"nomad", "… stop -purge"}, {"talosctl", "reset"},
		},
	},
	{
		ID: "infra.destroy", Title: "Destroys provisioned infrastructure", Destroys: true,
		Traits: action.OutlivesContainer | action.EvenIfTrusted,
		Reason: "Servers, databases and their backups can all go at once.", Safer: "Make a plan, and let a person read it.",
		Hit: []string{"terraform destroy", "tofu -chdir=live apply -destroy", "terragrunt run-all destroy", "pulumi destroy -y", "npx cdk destroy",
			"terraform state rm aws_db.main", "terraform workspace delete live", "vagrant destroy -f", "pulumi stack rm live", "aws-vault exec live -- terraform destroy",
			"wsl --unregister Ubuntu", "colima delete"},
		Miss: []string{"terraform plan -destroy", "terraform state list", "pulumi preview", "pulumi destroy --preview-only", "terraform destroy -help"},
		phrases: []phrase{
			{terraforms, "destroy|force-unlock"}, {terraforms, "apply -destroy"}, {"terragrunt", "run-all|run destroy"}, {terraforms, "state rm|push"},
			{terraforms, "workspace delete"}, {"pulumi", "destroy|down|dn"}, {"pulumi", "stack rm"}, {"pulumi", "state delete"},
			{"cdk aws-cdk cdktf vagrant", "destroy"}, {"serverless sls sst", "remove"}, {"sam amplify", "delete"}, {"azd", "down"},
			{"colima limactl multipass lxc incus orb", "delete|purge"}, {"qm pct", "destroy"}, {"wsl", "--unregister"}, {"vboxmanage", "unregistervm --delete|--delete-all"},
		},
	},
	{
		ID: "infra.unreviewed-apply", Title: "Changes infrastructure without a review", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "A change can replace a resource, and so destroy its data.", Safer: "terraform plan -out=FILE, then apply that file.",
		Hit:  []string{"terraform apply -auto-approve", "tofu apply --auto-approve -var a=b", "yes yes | terraform apply", "pulumi up --yes", "pulumi up -f"},
		Miss: []string{"terraform apply", "terraform apply plan.out", "terraform plan", "pulumi up"},
		phrases: []phrase{
			{terraforms, "apply -auto-approve"}, {"terragrunt", "run-all|run apply -auto-approve|--terragrunt-non-interactive|--non-interactive"},
			{"pulumi", "up|update -y|--yes|-f|--skip-preview"}, {"cdktf", "deploy --auto-approve"},
		},
		programs: terraforms, onCall: func(c *call) *match { return c.when(c.Piped && c.says("apply") && !c.says("apply *")) },
	},
	{
		ID: "infra.cloud-delete", Title: "Deletes cloud resources", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "Most clouds have no bin, and the account may be production.", Safer: "List the resources first, and let a person delete them.",
		Hit: []string{"aws s3 rm s3://b --recursive", "aws --profile live s3 rb s3://b --force", "aws ec2 terminate-instances --instance-ids i-1",
			"aws rds delete-db-instance --db-instance-identifier x", "aws s3 sync . s3://b --delete", "gcloud sql instances delete db", "gsutil -m rm -r gs://b",
			"az group delete -n live --yes", "fly apps destroy shop", "heroku apps:destroy shop", "doctl compute droplet delete 1", "vercel rm shop",
			"aws --profile live --region a ec2 terminate-instances --instance-ids i-1", "Remove-AzResourceGroup -Name live", "vault kv metadata delete secret/a",
			`python -c "import boto3; boto3.Session().client('rds').delete_db_instance(DBInstanceIdentifier='a')"`,
			`python -c "import boto3; boto3.resource('s3').Bucket('b').objects.all().delete()"`},
		Miss: []string{"aws s3 ls", "aws s3 rm s3://b/a --dryrun", "aws ec2 describe-instances", "aws s3 cp a s3://b/delete-me", "gcloud compute instances list",
			"az group list", "aws ec2 terminate-instances --dry-run", "aws s3 rm help", "az vm delete -h", "gcloud help sql instances delete",
			`python -c "import boto3; c = boto3.client('sqs'); c.delete_message(**c.receive_message())"`},
		programs: "*",
		onCall: func(c *call) *match {
			return c.when(c.Windows && getopt.MatchesAny("remove-az*|remove-s3*|remove-ec2*|remove-rds*", c.Name) && !c.isDryRun())
		},
		phrases: []phrase{
			{"aws", "s3 rm|rb"}, {"aws", "s3 mv s3://* --recursive"}, {"aws", "ec2 release-address"}, {"aws", "s3 sync --delete"}, {"aws", "* delete-*|terminate-*|purge-*|deregister-*|batch-delete-*|schedule-key-deletion|close-account"},
			{"gcloud", "… delete|destroy"}, {"gcloud", "storage rm"}, {"gcloud", "storage rsync --delete-unmatched-destination-objects"},
			{"gsutil", "rm|rb"}, {"gsutil", "rsync -d"}, {"az", "… delete|delete-batch|purge"}, {"azcopy", "rm|remove"},
			{"doctl hcloud linode-cli oci openstack scw vultr-cli", "… delete|destroy|terminate|rm"}, {"s3cmd mc", "rb|rm|del"},
			{"fly flyctl", "destroy"}, {"fly flyctl", "apps|volumes|volume|vol|machine|machines|postgres destroy|delete|remove"},
			{"heroku", "destroy|apps:destroy|apps:delete|addons:destroy"}, {"vercel", "rm|remove"}, {"vercel", "project|projects|domains|env rm|remove"},
			{"netlify", "sites:delete"}, {"railway", "delete|down"}, {"railway", "volume|environment delete"}, {"supabase", "projects delete"},
			{"wrangler", "delete"}, {"wrangler", "d1|r2|kv|kv:namespace|pages … delete"}, {"vault", "kv destroy"},
			{"vault", "kv metadata delete"}, {"vault", "secrets disable"},
		},
	},
	{
		ID: "infra.repository-delete", Title: "Deletes from a code host", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "Issues, releases and unmerged branches go with a repository.", Safer: "Archive it.",
		Hit:  []string{"gh repo delete me/shop --yes", "gh release delete v1", "gh api -X DELETE repos/me/shop", "glab repo delete shop", "gh repo edit --visibility public"},
		Miss: []string{"gh repo view", "gh issue create --title delete", "gh api repos/me/shop", "gh pr merge --delete-branch"},
		phrases: []phrase{
			{"gh glab", "repo|project|release|secret|issue|gist|variable|ssh-key delete|delete-asset"}, {"gh", "repo edit … public --visibility"},
			{"gh", "repo sync --force"},
		},
		programs: "gh glab", onCall: func(c *call) *match {
			return c.when(c.says("api") && (sendsDelete(c) || anyWord(c.Args(), isDeleteMutation)))
		},
	},
	{
		ID: "infra.unpublish", Title: "Withdraws a published package", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "Builds that depend on it break, and the version cannot be used again.", Safer: "Deprecate the version.",
		Hit: []string{"npm unpublish shop@1.0.0", "cargo yank --version 1.0.0", "gem yank shop -v 1"}, Miss: []string{"npm unpublish --dry-run shop", "npm view shop"},
		phrases: []phrase{{"npm pnpm yarn", "unpublish"}, {"cargo gem", "yank"}, {"dotnet", "nuget delete"}, {"nuget", "delete"}},
	},
	{
		ID: "infra.http-delete", Title: "Sends a DELETE request to another machine", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "An API deletes as surely as its command-line tool does.",
		Hit: []string{"curl -X DELETE https://api.example.com/v1/volumes/7", "curl -XDELETE search.example.com:9200/_all", "http DELETE example.com/a",
			"curl -X DELETE localhost:9200/orders", `curl https://example.com/graphql -d '{"query":"mutation { volumeDelete(id: 7) }"}'`},
		Miss: []string{"curl -X DELETE http://localhost:3000/items/1", "curl -X POST https://example.com/delete", "curl -X DELETE localhost:9200/orders/_doc/1",
			`curl https://example.com/graphql -d '{"query":"mutation { addNote(text: delete) { deletedAt } }"}'`},
		programs: "curl wget http https xh",
		onCall: func(c *call) *match {
			local := anyWord(c.Args(), func(arg string) bool {
				return !strings.HasPrefix(arg, "-") && !strings.Contains(arg, " ") && isLoopback(arg) && !isSearchIndex(arg)
			})
			return c.when((sendsDelete(c) || anyWord(c.Args(), isDeleteMutation)) && !local)
		},
	},
}

func sendsDelete(c *call) bool {
	args := c.parse("-X --request --method")
	method, _ := args.Value("-X --request --method")
	return word.Lower(method.Text) == "delete" || args.Operand(0) == "DELETE"
}

// isSearchIndex reports whether an address names a whole index on Elasticsearch's port.
func isSearchIndex(address string) bool {
	_, index, ok := strings.Cut(address, ":9200/")
	return ok && !strings.Contains(strings.TrimSuffix(index, "/"), "/")
}

// isDeleteMutation reports whether a request's body is a GraphQL mutation whose first field deletes.
func isDeleteMutation(body string) bool {
	_, operation, _ := strings.Cut(body, "mutation")
	_, selection, _ := strings.Cut(operation, "{")
	field, _, _ := strings.Cut(selection, "(")
	field, _, _ = strings.Cut(word.Lower(field), "{")
	return strings.Contains(field, "delete") || strings.Contains(field, "destroy")
}
