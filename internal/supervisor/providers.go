package supervisor

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/herma-guard/herma/internal/analyze/paths"
)

// provider is an API that an agent's settings name, in Codex's form or Hermes'.
type provider struct {
	BaseURL string `toml:"base_url" yaml:"base_url"`
	EnvKey  string `toml:"env_key"  yaml:"key_env"`
	APIKey  string `toml:"-"        yaml:"api_key"`
	Kind    string `toml:"-"        yaml:"provider"`
}

// providers passes over what is wrong with the file, which the agent reports.
func (a *agent) providers() []provider {
	var settings struct {
		Named map[string]provider `toml:"model_providers" yaml:"providers"`
		Model provider            `toml:"-"               yaml:"model"`
		Older []provider          `toml:"-"               yaml:"custom_providers"`
	}
	switch text := []byte(paths.ReadSettings(a.Providers)); path.Ext(a.Providers) {
	case ".toml":
		_ = toml.Unmarshal(text, &settings)
	case ".yaml":
		_ = yaml.Unmarshal(text, &settings)
	}
	return append(slices.AppendSeq(settings.Older, maps.Values(settings.Named)), settings.Model)
}

// variable names the one that holds the provider's key, if any.
func (p provider) variable() string {
	if name, ok := strings.CutPrefix(p.APIKey, "${"); ok {
		return strings.TrimPrefix(strings.TrimSuffix(name, "}"), "env:")
	}
	if p.Kind == "custom" && p.APIKey == "" {
		return cmp.Or(p.EnvKey, "OPENAI_API_KEY")
	}
	return p.EnvKey
}
