package config

import (
	"cmp"
	"slices"
	"strings"
)

// providersValue is custom_providers, which like providers is read only when it is needed.
type providersValue struct{ field **node }

func (v providersValue) read(n *node) *Error {
	if !n.isList() {
		return n.errorf(`expected a list, with "- name:" before each provider, found %s`, n.describe())
	}
	*v.field = n
	return nil
}

func (v providersValue) show() *node { return cmp.Or(*v.field, list()) }

// named returns the user's own entry for a provider. One that is only called custom is known by its address.
func (a *Agent) named(provider, baseURL string) *node {
	if entry := a.providers.child(provider); entry.isMap() || a.customProviders == nil {
		return entry
	}
	slug := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), " ", "-") }
	for _, entry := range a.customProviders.children {
		sameAddress := baseURL != "" && strings.TrimRight(entry.field("base_url", "api", "url"), "/") == strings.TrimRight(baseURL, "/")
		if provider != "" && slug(entry.field("name")) == slug(provider) || sameAddress && (provider == "custom" || provider == "auto" || provider == "") {
			return entry
		}
	}
	return nil
}

// routingFor returns provider_routing as OpenRouter takes it. It says which companies may see a conversation.
func (a *Agent) routingFor(model string) *node {
	routing := a.routing.overlay(a.routing.child("models").child(model))
	return mapping(slices.DeleteFunc(slices.Clone(routing.children), func(entry *node) bool {
		return entry.key == "models" || entry.text == "" && len(entry.children) == 0 || entry.isNull()
	})...)
}
