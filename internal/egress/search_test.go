package egress

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

const query = `a&b="c" é`

func TestSearXNG(t *testing.T) {
	n := newNetwork(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/searx/search" || r.FormValue("q") != query || r.FormValue("format") != "json" {
			t.Errorf("asked for %s", r.URL)
		}
		fmt.Fprintf(w, `{"query": "", "results": [{"url": "https://www.bad.example/"}, {"url": "https://gіthub.com/"}, {"url": "http://169.254.169.254/"},
			{"url": "https://example.com/%s", "title": "T", "content": "C", "score": 1.5}]}`, min(r.FormValue("pageno"), "3"))
	})
	n.env = map[string]string{"SEARXNG_URL": "http://nas.lan:8080/searx/", "TAVILY_API_KEY": "unused"}
	n.settings.BlockedDomains = []string{"bad.example"}
	all := []Result{{"T", "https://example.com/1", "C"}, {"T", "https://example.com/2", "C"}, {"T", "https://example.com/3", "C"}}
	for limit, want := range map[int][]Result{2: all[:2], 0: all} {
		if got, err := Search(t.Context(), n.options(), query, limit); !slices.Equal(got, want) || err != nil {
			t.Errorf("limit %d: got %v, %v", limit, got, err)
		}
	}
	n.expectDialled(t, "192.168.1.5:8080")
}

func TestTavily(t *testing.T) {
	n := newNetwork(t, httptest.NewTLSServer, func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Query      string
			MaxResults int `json:"max_results"`
		}
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body.Query != query || body.MaxResults != 20 || r.Method+r.Host+r.URL.Path != "POSTapi.tavily.com/search" {
			t.Errorf("asked for %s with %+v, %v", r.URL, body, err)
		}
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"results": [{"title": "T", "url": "https://example.com/", "content": "C", "raw_content": null}]}`)
	})
	search := func(key string) ([]Result, error) {
		s, endpoint, err := chooseService(func(name string) string { return map[string]string{"TAVILY_API_KEY": key}[name] }, query)
		if err != nil {
			return nil, err
		}
		client := n.trusting(serviceClient(n.options(), endpoint))
		client.Transport.(*guard).transport.TLSClientConfig.ServerName = "example.com"
		return s.collect(t.Context(), client, new(urls.Policy), 5)
	}
	if got, err := search("right"); !slices.Equal(got, []Result{{"T", "https://example.com/", "C"}}) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := search("wrong"); err == nil || !strings.Contains(err.Error(), "check TAVILY_API_KEY") {
		t.Errorf("with a wrong key: %v", err)
	}
	if _, err := search(""); !errors.Is(err, ErrNoSearch) {
		t.Errorf("with no key: %v", err)
	}
}

func TestSearchErrors(t *testing.T) {
	n := newNetwork(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/closed/search":
			w.WriteHeader(http.StatusForbidden)
		case "/moved/search":
			http.Redirect(w, r, "http://10.0.0.9/", http.StatusFound)
		default:
			_, _ = io.WriteString(w, "<html>")
		}
	})
	for address, want := range map[string]string{
		"http://nas.lan/closed": "search.formats", "http://nas.lan/moved": "302", "http://nas.lan/search": "not JSON",
		"nas.lan": "not a URL", "http://169.254.169.254": "metadata",
	} {
		n.env = map[string]string{"SEARXNG_URL": address}
		if _, err := Search(t.Context(), n.options(), query, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
	n.expectDialled(t, "192.168.1.5:80")
}
