package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/secrets"
)

// urlPolicy is the policy for fetching, and the blocklist files as they were when it was read.
type urlPolicy struct {
	mu     sync.Mutex
	policy *urls.Policy
	files  []fs.FileInfo // nil for one that is missing
}

// URLs returns the policy for fetching. An edit to a blocklist file takes effect at once.
func (g *Gate) URLs() (*urls.Policy, error) {
	security := &g.Config.Security
	options := urls.Options{AllowPrivate: security.AllowPrivateURLs, AllowedHosts: security.AllowedPrivateHosts}
	if list := security.WebsiteBlocklist; list.Enabled {
		options.BlockedDomains, options.BlocklistFiles = list.Domains, list.SharedFiles
	}
	g.urls.mu.Lock()
	defer g.urls.mu.Unlock()
	files := make([]fs.FileInfo, len(options.BlocklistFiles))
	for i, name := range options.BlocklistFiles {
		files[i], _ = os.Stat(name) // reading it gives the error
	}
	var err error
	if g.urls.policy == nil || !slices.EqualFunc(files, g.urls.files, isUnchanged) {
		g.urls.policy, err = urls.NewPolicy(options)
		g.urls.files = files
	}
	return g.urls.policy, err
}

func isUnchanged(a, b fs.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (g *Gate) judgeFetch(ctx context.Context, fetch *action.Action, resolve urls.Resolver) []action.Finding {
	allowed, err := g.URLs()
	if err != nil {
		return []action.Finding{g.rules.Named("url.no-policy").Finding(err.Error())}
	}
	if !fetch.Followed && g.holdsSecret(fetch.Text) {
		return []action.Finding{g.rules.Named("url.credential").Finding("the URL holds what looks like a key or a password")}
	}
	_, refusal := allowed.Check(ctx, fetch.Text, resolve)
	if refusal == nil || refusal.Reason == urls.Unresolved && allowed.Trusts(refusal.Host) && g.hasProxy() {
		return nil
	}
	f := g.rules.JudgeRefusal(refusal, g.Session.AskPrivate)
	f.Detail += g.blocker(f.Detail)
	g.credit(&f, "security.website_blocklist.domains", g.Config.Security.WebsiteBlocklist.Domains, func(entry string) bool { return quotesRule(f.Detail, entry) })
	return []action.Finding{f}
}

// hasProxy reports whether a name that does not resolve here may resolve on the way.
func (g *Gate) hasProxy() bool {
	return slices.ContainsFunc([]string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"}, func(name string) bool {
		return g.Config.Env.Get(name) != "" || g.Config.Env.Get(strings.ToLower(name)) != ""
	})
}

// holdsSecret reads a URL both as it is written and as its server will decode it.
func (g *Gate) holdsSecret(address string) bool {
	redactor := g.Secrets().In(secrets.Source)
	decoded, _ := url.PathUnescape(address) // with a stray % it is read only as written
	return urls.CarriesCredential(address) || redactor.Redact(address) != address || redactor.Redact(decoded) != decoded
}

// Endpoints returns those that security.egress lets a confined program reach.
func (g *Gate) Endpoints() (urls.Endpoints, error) {
	egress := &g.Config.Security.Egress
	entries := slices.Clone(egress.Allow)
	for _, name := range slices.Sorted(maps.Keys(egress.Credentials)) {
		entries = append(entries, egress.Credentials[name]...)
	}
	endpoints, err := urls.ParseEndpoints(entries)
	if err != nil {
		return nil, fmt.Errorf("security.egress: %w", err)
	}
	return endpoints, nil
}

// judgeConnect resolves nothing, since a look-up would carry the name outside before anyone has allowed it.
func (g *Gate) judgeConnect(ctx context.Context, connect *action.Action) []action.Finding {
	to, err := urls.ParseEndpoint(connect.Text)
	if err != nil {
		return []action.Finding{g.Finding("url.invalid", err.Error())}
	}
	policy, err := g.URLs()
	allowed, listErr := g.Endpoints()
	if err := errors.Join(err, listErr); err != nil {
		return []action.Finding{g.Finding("url.no-policy", err.Error())}
	}
	allowed = append(allowed, connect.Allowed...)
	if _, refusal := policy.CheckEndpoint(ctx, to, allowed, nil); refusal != nil && refusal.Reason != urls.Unresolved {
		return []action.Finding{g.rules.JudgeRefusal(refusal, false)}
	}
	if allowed.Has(to) {
		return nil
	}
	f := g.Finding("net.unlisted-host", "connects to "+to.String())
	f.Targets = []string{to.String()}
	return []action.Finding{f}
}
