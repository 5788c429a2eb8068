package tools

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/egress"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/tools/gate"
)

func (g *Guard) webOptions() egress.Options {
	options := g.options.Web
	options.Policy = func() (*urls.Policy, error) {
		current, err := g.Gate()
		if err != nil {
			return nil, err
		}
		return current.URLs()
	}
	options.Getenv = func(name string) string {
		cfg, err := g.options.Config()
		if err != nil || name == "SEARXNG_URL" && cfg.Web.SearchBackend == "tavily" || name == "TAVILY_API_KEY" && cfg.Web.SearchBackend == "searxng" {
			return ""
		}
		return cfg.Env.Get(name)
	}
	return options
}

// HTTPClient returns a client that obeys the URL policy at every connection and redirect.
func (g *Guard) HTTPClient() *http.Client { return egress.NewClient(g.webOptions()) }

type extractArgs struct {
	URLs      []string `json:"urls"`
	CharLimit int      `json:"char_limit"`
}

type extractedPage struct {
	URL       string `json:"url"`
	Title     string `json:"title,omitempty"`
	Content   string `json:"content,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	Error     string `json:"error,omitempty"`
}

type results[T extractedPage | egress.Result] struct {
	Results []T `json:"results"`
}

func (g *Guard) webExtract(ctx context.Context, args extractArgs) (results[extractedPage], error) {
	const mostPages, usualLength = 5, 15_000
	var out results[extractedPage]
	if len(args.URLs) == 0 || len(args.URLs) > mostPages {
		return out, errors.New("give between 1 and 5 urls")
	}
	client := g.HTTPClient()
	defer client.CloseIdleConnections()
	var failures []error
	for _, url := range args.URLs {
		fetched, err := g.extract(ctx, client, url, min(cmp.Or(max(0, args.CharLimit), usualLength), 2*maxOutput))
		if err != nil {
			fetched, failures = extractedPage{URL: g.Redact(url), Error: g.Redact(err.Error())}, append(failures, err)
		}
		out.Results = append(out.Results, fetched)
	}
	if len(failures) == len(args.URLs) {
		return out, errors.Join(failures...)
	}
	return out, nil
}

func (g *Guard) extract(ctx context.Context, client *http.Client, url string, limit int) (extractedPage, error) {
	current, err := g.Gate()
	if err != nil {
		return extractedPage{}, err
	}
	actions := []gate.Action{{Kind: gate.Fetch, Text: url}}
	if _, err := g.allow(ctx, current, actions...); err != nil {
		return extractedPage{}, err
	}
	fetched, err := egress.Extract(ctx, client, url, limit)
	var refused *urls.Refusal
	if errors.As(err, &refused) { // at a redirect, or because the name resolved otherwise the second time
		findings := []action.Finding{rules.JudgeRefusal(refused, false)}
		err = &Refusal{Message: "BLOCKED by herma. " + refused.Detail + "\n" + gate.DoNotRetry, Findings: findings, By: "floor"}
		result := gate.Result{Decision: policy.Decision{Findings: findings}}
		err = errors.Join(err, current.Record(actions, &result, gate.Outcome{Verdict: action.Block, By: "floor"}))
	}
	return extractedPage{URL: g.Redact(fetched.URL), Title: g.Redact(fetched.Title), Content: g.Redact(fetched.Text), Truncated: fetched.Truncated}, err
}

type webSearchArgs struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

func (g *Guard) webSearch(ctx context.Context, args webSearchArgs) (results[egress.Result], error) {
	if strings.TrimSpace(args.Query) == "" {
		return results[egress.Result]{}, errors.New("the query is empty")
	}
	found, err := egress.Search(ctx, g.webOptions(), g.Redact(args.Query), args.Limit)
	for i, r := range found {
		found[i] = egress.Result{Title: g.Redact(r.Title), URL: g.Redact(r.URL), Snippet: g.Redact(r.Snippet)}
	}
	return results[egress.Result]{Results: append([]egress.Result{}, found...)}, err
}
