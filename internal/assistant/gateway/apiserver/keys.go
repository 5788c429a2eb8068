package apiserver

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const (
	keyVariable  = "API_SERVER_KEY"
	minPublicKey = 16
)

// readKeys returns each caller's key: API_SERVER_KEY is that of "api", and API_SERVER_KEY_CI that of "api:ci".
func readKeys(vars *platform.Variables, shared string, public bool) map[string]string {
	keys := map[string]string{}
	add := func(caller, variable, key string) {
		switch {
		case key == "":
			return
		case public && len(key) < minPublicKey:
			vars.Faultf("%s needs %d characters or more when other machines can connect", variable, minPublicKey)
		case keys[caller] != key && slices.Contains(slices.Collect(maps.Values(keys)), key):
			vars.Faultf("%s is the same as another caller's key", variable)
		}
		keys[caller] = key
	}
	add("api", keyVariable, vars.Get(keyVariable, shared))
	for _, assignment := range vars.Env.All() {
		variable, _, _ := strings.Cut(assignment, "=")
		if name, ok := strings.CutPrefix(variable, keyVariable+"_"); ok {
			add("api:"+strings.ToLower(name), variable, vars.Get(variable, ""))
		}
	}
	if len(keys) == 0 {
		vars.Need(keyVariable, "")
	}
	return keys
}

// caller returns whose key a request bears, or "".
func (a *Adapter) caller(r *http.Request) (found string) {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	for caller, key := range a.keys {
		if platform.Same(given, key) && strings.EqualFold(scheme, "Bearer") {
			found = caller
		}
	}
	return found
}
