package proxy

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/secrets"
)

// gitSettings holds what git -c sets.
const gitSettings = "GIT_CONFIG_PARAMETERS"

// Inside says how a confined program sees the proxy.
type Inside struct {
	Address string   // HOST:PORT of the listener that [Proxy.Serve] has
	Dir     string   // a folder of this run, readable inside at the same path; with keys, the bundle of roots is written there
	Keep    []string // secret variables that are passed on as they are, unless they are bound
}

// HasKeys reports whether any variable is bound, and so whether [Inside.Dir] is needed.
func (p *Proxy) HasKeys() bool { return len(p.keys) > 0 }

// Environ returns the NAME=value pairs for a confined program: environ without its secrets,
// a placeholder for each bound variable, and what leads tools to the proxy and has them trust it.
func (p *Proxy) Environ(environ []string, inside Inside) ([]string, error) {
	set := map[string]string{"NODE_USE_ENV_PROXY": "1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		value := "http://" + inside.Address // some clients fail at the sight of socks5://
		if name == "NO_PROXY" {
			value = "localhost,127.0.0.1,::1" // the program's own servers, and the forwarded ports
		}
		set[name], set[strings.ToLower(name)] = value, value
	}
	// These outrank a proxy in the tool's own settings, which is out of reach.
	for _, name := range []string{"npm_config_proxy", "npm_config_https_proxy", "PIP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY"} {
		set[name] = set["HTTP_PROXY"]
	}
	forGit := ""
	for _, pair := range environ {
		if value, ok := strings.CutPrefix(pair, gitSettings+"="); ok {
			forGit = value + " "
		}
	}
	for _, key := range append([]string{"http.proxy"}, p.options.GitProxyKeys...) {
		forGit += "'" + strings.ReplaceAll(key, "'", `'\''`) + "'='" + set["HTTP_PROXY"] + "' "
	}
	if forGit, isSafe := p.keys.shown(gitSettings, strings.TrimSpace(forGit)); isSafe {
		set[gitSettings] = forGit
	}
	if p.HasKeys() {
		bundle := filepath.Join(inside.Dir, "roots.pem")
		if err := os.WriteFile(bundle, p.authority.bundle(), 0o644); err != nil {
			return nil, err
		}
		for _, name := range rootVariables {
			set[name] = bundle
		}
	}
	for _, k := range p.keys {
		if !k.IsPart {
			set[k.Name] = k.placeholder
		}
	}
	var kept []string
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if _, isSet := set[name]; isSet {
			continue
		}
		if shown, isSafe := p.keys.shown(name, value); isSafe || slices.Contains(inside.Keep, name) {
			kept = append(kept, name+"="+shown)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		kept = append(kept, name+"="+set[name])
	}
	return kept, nil
}

// shown returns a variable's value with placeholders for the keys in it, and whether it then holds no secret.
func (keys keyring) shown(name, value string) (string, bool) {
	for _, k := range keys {
		value = k.masks.text(value)
	}
	isReal := func(found secrets.Value) bool {
		return !slices.ContainsFunc(keys, func(k key) bool { return found.Text == k.placeholder || found.Text == url.QueryEscape(k.placeholder) })
	}
	return value, !secrets.HoldsLogin(name) && !slices.ContainsFunc(secrets.InEnvironment([]string{name + "=" + value}), isReal)
}
