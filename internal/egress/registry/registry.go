// Package registry finds the package registries that the user's own tools use. It holds no list of them:
// each comes from a setting outside the project, or else from the tool's installation.
package registry

import (
	"cmp"
	"context"
	"iter"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

// Registries is safe for concurrent use.
type Registries struct {
	Named  urls.Endpoints // by settings and variables
	Logins []Login
	// RootFiles hold the certificates that the settings of these tools, and of git, trust.
	RootFiles []string
	// GitProxyKeys are git's settings that give a host or a remote a proxy of its own.
	GitProxyKeys []string

	machine  *Machine
	defaults []func() urls.Endpoints
}

// Login is a password in the address that a variable gives for a registry.
type Login struct {
	Variable, Password string
	Host               urls.Endpoint
}

// Find reads the settings of npm, pnpm, yarn, pip, uv, Go, cargo and git. It starts no program, and passes over what it cannot read.
func Find(m Machine) *Registries {
	r := &Registries{machine: &m}
	if !r.npm() {
		r.later(m.askNPM)
	}
	if !r.yarn() {
		r.later(m.askYarn)
	}
	if !r.pip() {
		r.later(m.askPip)
	}
	if !r.uv() {
		r.later(m.askUV)
	}
	r.git()
	r.golang()
	r.later(m.askGo)
	if !r.cargo() {
		r.later(m.askCargo)
	}
	return r
}

func (r *Registries) later(ask func() urls.Endpoints) {
	r.defaults = append(r.defaults, sync.OnceValue(ask))
}

// IsDefault reports whether an endpoint is the default of an installed tool that has no setting. It asks each tool once.
func (r *Registries) IsDefault(ctx context.Context, e urls.Endpoint) bool {
	answers := make(chan bool, len(r.defaults))
	for _, ask := range r.defaults {
		go func() { answers <- ask().Has(e) }()
	}
	for range r.defaults {
		select {
		case found := <-answers:
			if found {
				return true
			}
		case <-ctx.Done():
			return false
		}
	}
	return false
}

// add takes in the addresses in a setting's value, and reports whether there is one.
func (r *Registries) add(value string) bool {
	found := endpointsIn(value)
	for _, e := range found {
		if !slices.Contains(r.Named, e) {
			r.Named = append(r.Named, e)
		}
	}
	return len(found) > 0
}

// addVariables does so for each variable whose name, in capitals, matches.
func (r *Registries) addVariables(matches func(name string) bool) (found bool) {
	for _, pair := range r.machine.Environ {
		name, value, _ := strings.Cut(pair, "=")
		if !matches(strings.ToUpper(name)) {
			continue
		}
		found = r.add(value) || found
		for e, address := range addressesIn(value) {
			if password, _ := address.User.Password(); address.User != nil {
				r.Logins = append(r.Logins, Login{name, cmp.Or(password, address.User.Username()), e})
			}
		}
	}
	return found
}

func oneOf(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func endpointsIn(text string) urls.Endpoints {
	var all urls.Endpoints
	for e := range addressesIn(text) {
		all = append(all, e)
	}
	return all
}

// addressesIn yields the web addresses in a list. What leads one, such as sparse+ or name=, is left out.
func addressesIn(text string) iter.Seq2[urls.Endpoint, *url.URL] {
	return func(yield func(urls.Endpoint, *url.URL) bool) {
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`,|"'`, r) }) {
			lead, rest, _ := strings.Cut(item, "://")
			scheme := lead[strings.LastIndexAny(lead, "+=")+1:]
			address, err := url.Parse(scheme + "://" + rest)
			port := map[string]string{"http": "80", "https": "443"}[scheme]
			if err != nil || port == "" {
				continue
			}
			if e, err := urls.ParseEndpoint(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port))); err == nil && !yield(e, address) {
				return
			}
		}
	}
}
