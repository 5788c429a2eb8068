package rules

import (
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// remoteRules cover the changes elsewhere that depend on more than a subcommand and its flags.
var remoteRules = []Rule{
	{
		ID: "infra.unreviewed-apply", Title: "Changes infrastructure without a review", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "A change can replace a resource, and so destroy its data.", Safer: "terraform plan -out=FILE, then apply that file.",
		Hit:      []string{"yes yes | terraform apply"},
		Miss:     []string{"terraform apply", "terraform apply plan.out"},
		programs: "terraform tofu terragrunt", onCall: func(c *call) *match { return c.when(c.Piped && c.says("apply") && !c.says("apply *")) },
	},
	{
		ID: "infra.repository-delete", Title: "Deletes from a code host", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "Issues, releases and unmerged branches go with a repository.", Safer: "Archive it.",
		Hit:      []string{"gh api -X DELETE repos/me/shop"},
		Miss:     []string{"gh api repos/me/shop"},
		programs: "gh glab", onCall: func(c *call) *match {
			return c.when(c.says("api") && (sendsDelete(c) || anyWord(c.Args(), isDeleteMutation)))
		},
	},
	{
		ID: "infra.http-delete", Title: "Sends a DELETE request to another machine", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "An API deletes as surely as its command-line tool does.",
		Hit: []string{"curl -X DELETE https://api.example.com/v1/volumes/7", "curl -XDELETE search.example.com:9200/_all", "http DELETE example.com/a",
			"curl -X DELETE localhost:9200/orders", `python3 -c "import requests; requests.delete(f'https://example.com/orders/{n}')"`,
			`node -e "fetch('https://example.com/orders/1', {method: 'DELETE'})"`, `curl https://example.com/graphql -d '{"query":"mutation { volumeDelete(id: 7) }"}'`},
		Miss: []string{`python3 -c "import requests; requests.delete(base + '/1'); requests.delete('http://localhost:8000/a')"`,
			"curl -X DELETE http://localhost:3000/items/1", "curl -X POST https://example.com/delete", "curl -X DELETE localhost:9200/orders/_doc/1",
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
