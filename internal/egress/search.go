package egress

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

const (
	defaultResults = 5
	maxResults     = 100
	maxSnippet     = 2000

	searxngPages  = 10
	tavilyURL     = "https://api.tavily.com/search"
	tavilyResults = 20
)

// ErrNoSearch says that no search service is configured.
var ErrNoSearch = errors.New("web search is not set up: set SEARXNG_URL or TAVILY_API_KEY")

// Result is one search result. It is as untrusted as the site.
type Result struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"content"`
}

// service is a search API. Both answer {"results": [Result...]}.
type service struct {
	name    string
	pages   int
	request func(ctx context.Context, page int) (*http.Request, error)
	hints   map[int]string // by HTTP status
}

// Search asks SearXNG if SEARXNG_URL is set, and else Tavily. It returns up to
// limit results (0 means 5, and the most is 100), without blocklisted and
// look-alike hosts.
func Search(ctx context.Context, options Options, query string, limit int) ([]Result, error) {
	options = options.WithDefaults()
	if strings.TrimSpace(query) == "" {
		return nil, errors.New("the search query is empty")
	}
	policy, err := options.Policy()
	if err != nil {
		return nil, err
	}
	s, endpoint, err := chooseService(options.Getenv, query)
	if err != nil {
		return nil, err
	}
	client := serviceClient(options, endpoint)
	defer client.CloseIdleConnections()
	if limit <= 0 {
		limit = defaultResults
	}
	return s.collect(ctx, client, policy, min(limit, maxResults))
}

func chooseService(getenv func(string) string, query string) (s service, endpoint string, err error) {
	if address := strings.TrimSpace(getenv("SEARXNG_URL")); address != "" {
		base, err := url.Parse(address)
		if err != nil || base.Host == "" {
			return s, "", errors.New("SEARXNG_URL is not a URL such as http://localhost:8080")
		}
		return searxng(base, query), address, nil
	}
	if key := strings.TrimSpace(getenv("TAVILY_API_KEY")); key != "" {
		return tavily(key, query), tavilyURL, nil
	}
	return s, "", ErrNoSearch
}

// serviceClient may reach the user's own endpoint even if that is private. It
// follows no redirect, which could carry the key or the query elsewhere.
func serviceClient(options Options, endpoint string) *http.Client {
	options.Policy = func() (*urls.Policy, error) {
		trusted := urls.Options{AllowPrivate: true}
		if host := urls.Host(endpoint); !urls.IsMetadata(host) {
			trusted.AllowedHosts = []string{host}
		}
		return urls.NewPolicy(trusted)
	}
	client := NewClient(options)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

func searxng(base *url.URL, query string) service {
	endpoint := *base
	endpoint.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/search") + "/search"
	return service{
		name: "SearXNG", pages: searxngPages,
		hints: map[int]string{http.StatusForbidden: "add json to search.formats in its settings.yml"},
		request: func(ctx context.Context, page int) (*http.Request, error) {
			endpoint.RawQuery = url.Values{"q": {query}, "format": {"json"}, "pageno": {strconv.Itoa(page)}}.Encode()
			return http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), nil)
		},
	}
}

func tavily(key, query string) service {
	return service{
		name: "Tavily", pages: 1,
		hints: map[int]string{http.StatusUnauthorized: "check TAVILY_API_KEY"},
		request: func(ctx context.Context, _ int) (*http.Request, error) {
			body, err := json.Marshal(struct {
				Query      string `json:"query"`
				MaxResults int    `json:"max_results"`
			}{query, tavilyResults})
			if err != nil {
				return nil, err
			}
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, tavilyURL, bytes.NewReader(body))
			if err != nil {
				return nil, err
			}
			request.Header.Set("Authorization", "Bearer "+key)
			request.Header.Set("Content-Type", "application/json")
			return request, nil
		},
	}
}

// collect reads pages until it has enough, or one brings nothing new.
func (s service) collect(ctx context.Context, client *http.Client, policy *urls.Policy, limit int) ([]Result, error) {
	var kept []Result
	seen := map[string]bool{}
	for page := 1; page <= s.pages && len(kept) < limit; page++ {
		results, err := s.page(ctx, client, page)
		if err != nil {
			return nil, fmt.Errorf("searching with %s: %w", s.name, err)
		}
		known := len(seen)
		for _, result := range results {
			if !seen[result.URL] && len(kept) < limit && mayList(ctx, policy, result.URL) {
				result.Title, _ = firstChars(result.Title, maxTitle)
				result.Snippet, _ = firstChars(result.Snippet, maxSnippet)
				kept = append(kept, result)
			}
			seen[result.URL] = true
		}
		if len(seen) == known {
			break
		}
	}
	return kept, nil
}

// mayList applies the checks that need no look-up.
func mayList(ctx context.Context, policy *urls.Policy, rawURL string) bool {
	_, refusal := policy.Check(ctx, rawURL, nil)
	return refusal == nil || refusal.Reason == urls.Unresolved
}

func (s service) page(ctx context.Context, client *http.Client, number int) ([]Result, error) {
	request, err := s.request(ctx, number)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	answer, err := fetch(client, request)
	if err != nil {
		return nil, err
	}
	if hint := s.hints[answer.status]; hint != "" {
		return nil, fmt.Errorf("%w: %s", answer.statusError(), hint)
	}
	if answer.status != http.StatusOK {
		return nil, answer.statusError()
	}
	var decoded struct {
		Results []Result `json:"results"`
	}
	if json.Unmarshal(answer.body, &decoded) != nil || decoded.Results == nil {
		return nil, errors.New("the answer is not JSON with a list of results")
	}
	return decoded.Results, nil
}
