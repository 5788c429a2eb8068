package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/setting"
)

// Agent holds the settings of the built-in agent and of the judge.
type Agent struct {
	MaxSteps         int    // agent.max_turns
	ReportWrites     bool   // display.file_mutation_verifier
	ConfirmSlash     bool   // approvals.destructive_slash_confirm
	ConfirmMCPReload bool   // approvals.mcp_reload_confirm
	RefusalLimit     int    // approvals.denial_breaker_threshold; 0 for none
	SmartPolicy      string // approvals.smart_policy
	Notify           string // approvals.notify
	Timezone         string

	model, judge, providers  *node
	customProviders, routing *node
	provider, baseURL        string // the older, top-level spellings
}

// ErrNoModel says that no model is configured, and how to set one.
var ErrNoModel = errors.New("no model is configured; set one with:\n" +
	"  herma config set model.default MODEL\n" +
	"  herma config set OPENROUTER_API_KEY KEY   (or model.base_url, for Ollama or any OpenAI-compatible server)")

// sectionValue keeps a part of the file that is read only when it is needed.
type sectionValue struct {
	field  **node
	scalar bool // a plain string is allowed too
}

func (v sectionValue) read(n *node) *Error {
	if !n.isMap() && (!v.scalar || !n.isScalar()) {
		return n.errorf(`expected a section of "key: value" lines, found %s`, n.describe())
	}
	*v.field = n
	return nil
}

func (v sectionValue) show() *node { return cmp.Or(*v.field, mapping()) }

// field returns the first of a section's keys that has a value.
func (n *node) field(keys ...string) string {
	for _, key := range keys {
		if child := n.child(key); child.isScalar() && strings.TrimSpace(child.text) != "" {
			return strings.TrimSpace(child.text)
		}
	}
	return ""
}

// knownProvider returns a provider's address, and the variables that may hold its key.
func knownProvider(name string) (baseURL, keys string) {
	switch name {
	case "openrouter":
		return "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"
	case "openai":
		return "https://api.openai.com/v1", "OPENAI_API_KEY"
	case "anthropic":
		return "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY ANTHROPIC_TOKEN"
	case "gemini":
		return "https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY GEMINI_API_KEY"
	case "huggingface":
		return "https://router.huggingface.co/v1", "HF_TOKEN"
	case "ollama":
		return "http://localhost:11434/v1", ""
	case "llamacpp":
		return "http://localhost:8080/v1", ""
	case "vllm":
		return "http://localhost:8000/v1", ""
	case "lmstudio":
		return "http://localhost:1234/v1", "LM_API_KEY"
	case "nous-api":
		return "", "NOUS_API_KEY"
	case "zai":
		return "", "GLM_API_KEY"
	case "kimi-coding":
		return "", "KIMI_API_KEY"
	case "minimax":
		return "", "MINIMAX_API_KEY"
	}
	return "", ""
}

func (c *Config) keyOf(provider string) string {
	_, names := knownProvider(provider)
	for name := range strings.FieldsSeq(names) {
		if key := c.Env.Get(name); key != "" {
			return key
		}
	}
	return ""
}

// Model returns the main model.
func (c *Config) Model() (setting.Endpoint, error) {
	section := c.Agent.model
	name := section.field("default", "model", "name")
	if section.isScalar() {
		name = strings.TrimSpace(section.text)
	}
	if name == "" {
		return setting.Endpoint{}, ErrNoModel
	}
	e := setting.Endpoint{Model: name, BaseURL: cmp.Or(section.field("base_url", "api_base"), c.Agent.baseURL), APIKey: section.field("api_key")}
	e.ContextLength, e.MaxTokens = section.whole("context_length"), section.whole("max_tokens")
	e.Tries = c.Limits.retries + 1
	addHeaders(&e, section.child("default_headers"))
	return e, c.locate(&e, cmp.Or(section.field("provider"), c.Agent.provider))
}

// Judge returns the model for smart approval: auxiliary.approval, with the main model filling its gaps.
func (c *Config) Judge() (setting.Endpoint, error) {
	section := c.Agent.judge
	e, err := c.Model()
	provider := strings.ToLower(section.field("provider"))
	if section.field("base_url") != "" || provider != "" && provider != "auto" && provider != "main" {
		e = setting.Endpoint{Model: e.Model, BaseURL: section.field("base_url"), APIKey: section.field("api_key")}
		err = c.locate(&e, provider)
	} else if errors.Is(err, ErrNoModel) && section.field("model") != "" {
		err = c.locate(&e, "")
	}
	if e.Model = cmp.Or(section.field("model"), e.Model); e.Model == "" {
		return setting.Endpoint{}, ErrNoModel
	}
	if e.Timeout = 30 * time.Second; e.Extra == nil {
		e.Extra = map[string]json.RawMessage{}
	}
	if timeout := section.child("timeout"); timeout.isScalar() {
		if n, ok := timeout.number(); ok && n > 0 {
			e.Timeout = time.Duration(min(n, 3600) * float64(time.Second))
		}
	}
	if effort := section.field("reasoning_effort"); effort != "" {
		e.Extra["reasoning_effort"] = appendJSON(nil, quoted(effort))
	}
	if extra := section.child("extra_body"); extra.isMap() {
		for _, entry := range extra.children {
			e.Extra[entry.key] = appendJSON(nil, entry)
		}
	}
	return e, err
}

// locate fills in an endpoint's address and key. A provider's key goes only to an address that was set for it.
func (c *Config) locate(e *setting.Endpoint, provider string) error {
	provider = strings.TrimPrefix(strings.ToLower(provider), "custom:")
	if named := c.Agent.named(provider, e.BaseURL); named.isMap() {
		e.BaseURL = cmp.Or(named.field("base_url", "api", "url"), e.BaseURL)
		e.APIKey = cmp.Or(e.APIKey, named.field("api_key"), c.Env.Get(named.field("key_env")))
		addHeaders(e, named.child("extra_headers"))
		e.ContextLength = cmp.Or(e.ContextLength, named.child("models").child(e.Model).whole("context_length"), named.whole("context_length"))
	}
	if provider == "" || provider == "auto" || provider == "custom" {
		e.BaseURL = cmp.Or(e.BaseURL, c.Env.Get("OPENAI_BASE_URL"))
		provider = c.guessProvider(e.BaseURL)
	}
	usual, keys := knownProvider(provider)
	e.BaseURL, e.APIKey = strings.TrimRight(cmp.Or(e.BaseURL, usual), "/"), cmp.Or(e.APIKey, c.keyOf(provider))
	if provider == "openrouter" && strings.HasPrefix(c.Env.Get("OPENAI_API_KEY"), "sk-or-") {
		e.APIKey = cmp.Or(e.APIKey, c.Env.Get("OPENAI_API_KEY"))
	}
	if c.Agent.routing != nil && (provider == "openrouter" || strings.HasPrefix(e.BaseURL, "https://openrouter.ai/")) {
		e.Extra = map[string]json.RawMessage{"provider": appendJSON(nil, c.Agent.routingFor(e.Model))}
	}
	switch {
	case e.BaseURL == "" && provider == "":
		return ErrNoModel
	case e.BaseURL == "":
		return fmt.Errorf("herma does not know where the provider %q is; set model.base_url to its OpenAI-compatible address", provider)
	case e.APIKey == "" && e.BaseURL == usual && strings.HasPrefix(usual, "https:"):
		return fmt.Errorf("the provider %s needs a key; set it with: herma config set %s KEY", provider, strings.Fields(keys)[0])
	}
	return nil
}

func (c *Config) guessProvider(baseURL string) string {
	for _, provider := range []string{"openrouter", "openai", "anthropic", "gemini"} {
		usual, _ := knownProvider(provider)
		if baseURL == "" && c.keyOf(provider) != "" || strings.TrimRight(baseURL, "/") == usual {
			if provider == "openai" && baseURL == "" && strings.HasPrefix(c.keyOf(provider), "sk-or-") {
				return "openrouter"
			}
			return provider
		}
	}
	if baseURL != "" {
		return "openai" // any compatible server, with OPENAI_API_KEY if there is one
	}
	return ""
}

func addHeaders(e *setting.Endpoint, headers *node) {
	if !headers.isMap() {
		return
	}
	if e.Headers == nil {
		e.Headers = map[string]string{}
	}
	for _, header := range headers.children {
		e.Headers[header.key] = header.text
	}
}

// whole returns a section's positive whole number, or 0.
func (n *node) whole(key string) int {
	if child := n.child(key); child.isScalar() {
		if number, ok := child.number(); ok && number > 0 {
			return int(min(number, 1e9))
		}
	}
	return 0
}

// The keys that an "always" to a slash command's question switches off.
const (
	KeyConfirmSlash     = "approvals.destructive_slash_confirm"
	KeyConfirmMCPReload = "approvals.mcp_reload_confirm"
)
