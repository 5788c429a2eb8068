package tools

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/egress"
)

type extractArgs struct {
	URLs      []string `json:"urls" jsonschema:"Up to 5 http or https addresses."`
	CharLimit int      `json:"char_limit,omitempty" jsonschema:"The most characters for each page."`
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

func (u *use) webExtract(ctx context.Context, args extractArgs) (results[extractedPage], error) {
	const mostPages, usualLength = 5, 15_000
	var out results[extractedPage]
	if len(args.URLs) == 0 || len(args.URLs) > mostPages {
		return out, errors.New("give between 1 and 5 urls")
	}
	client := u.HTTPClient(u.tool)
	defer client.CloseIdleConnections()
	var failures []error
	for _, url := range args.URLs {
		page, err := egress.Extract(ctx, client, url, min(cmp.Or(max(0, args.CharLimit), usualLength), 2*maxOutput))
		if errors.Is(err, egress.ErrMalformed) { // the guard refuses it on the record
			err = cmp.Or(u.admit(ctx, u.Session, action.Action{Kind: action.Fetch, Text: url}), err)
		}
		fetched := extractedPage{URL: u.Redact(page.URL), Title: u.Redact(page.Title), Content: u.Redact(page.Text), Truncated: page.Truncated}
		if err != nil {
			fetched, failures = extractedPage{URL: u.Redact(url), Error: u.Redact(err.Error())}, append(failures, err)
		}
		out.Results = append(out.Results, fetched)
	}
	if len(failures) == len(args.URLs) {
		return out, errors.Join(failures...)
	}
	return out, nil
}

type webSearchArgs struct {
	Query string `json:"query" jsonschema:"What to look for."`
	Limit int    `json:"limit,omitempty" jsonschema:"How many results; 5 unless given."`
}

func (u *use) webSearch(ctx context.Context, args webSearchArgs) (results[egress.Result], error) {
	if strings.TrimSpace(args.Query) == "" {
		return results[egress.Result]{}, errors.New("the query is empty")
	}
	found, err := egress.Search(ctx, u.WebOptions(), u.Redact(args.Query), args.Limit)
	for i, r := range found {
		found[i] = egress.Result{Title: u.Redact(r.Title), URL: u.Redact(r.URL), Snippet: u.Redact(r.Snippet)}
	}
	return results[egress.Result]{Results: append([]egress.Result{}, found...)}, err
}
