package session

import (
	"errors"
	"net/http"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/egress"
)

// WebOptions returns what a client needs to obey the session's settings.
func (s *Session) WebOptions() egress.Options {
	options := s.options.Web
	options.Policy = func() (*urls.Policy, error) {
		current, err := s.Gate()
		if err != nil {
			return nil, err
		}
		return current.URLs()
	}
	options.Getenv = func(name string) string {
		cfg, err := s.options.Config()
		if err != nil || name == "SEARXNG_URL" && cfg.Web.SearchBackend == "tavily" || name == "TAVILY_API_KEY" && cfg.Web.SearchBackend == "searxng" {
			return ""
		}
		return cfg.Env.Get(name)
	}
	return options
}

// HTTPClient returns a client each of whose requests, redirects included, is a call of the named tool.
func (s *Session) HTTPClient(tool string) *http.Client { return s.httpClient(tool, false) }

// MediaClient is for a message's attachments. Their URLs are a platform's, and Telegram's hold the bot's token.
func (s *Session) MediaClient() *http.Client { return s.httpClient("media", true) }

func (s *Session) httpClient(tool string, given bool) *http.Client {
	client := egress.NewClient(s.WebOptions())
	client.Transport = &admitting{Client: http.Client{Transport: client.Transport}, session: s, tool: tool, given: given}
	return client
}

// admitting takes a request along the path. The transport behind it checks the very address that it dials.
type admitting struct {
	http.Client // for CloseIdleConnections
	session     *Session
	tool        string
	given       bool // no agent writes its URLs
}

func (a *admitting) RoundTrip(request *http.Request) (*http.Response, error) {
	fetch := action.Action{Kind: action.Fetch, Text: request.URL.String(), Followed: a.given || request.Response != nil}
	c, err := a.session.Admit(request.Context(), &action.Call{Tool: a.tool, Actions: []action.Action{fetch}})
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	response, err := a.Transport.RoundTrip(request)
	outcome := action.Ended(err)
	if refused, ok := errors.AsType[*urls.Refusal](err); ok { // the name has resolved otherwise the second time
		outcome.Status, err = action.Refused, &action.Refusal{Message: "BLOCKED by herma. " + refused.Detail + "\n" + action.DoNotRetry, By: "floor"}
	}
	a.session.Finish(request.Context(), c, outcome)
	return response, err
}
