package config

import (
	"cmp"
	"errors"
	"strings"
)

// Gateway holds the gateway's settings from config.yaml. Tokens and allowlists
// are variables, which it reads from [Env].
type Gateway struct {
	Strangers             Strangers // unauthorized_dm_behavior
	GroupSessionsPerUser  bool
	ThreadSessionsPerUser bool
	Approvers             []string // approvals.approvers, each platform:user_id
	HealthAddress         string   // "" for none

	platforms map[string]Platform
	// short holds NAME.unauthorized_dm_behavior, written at the top level.
	short struct{ telegram, discord, slack, whatsapp, email Strangers }
}

// approver needs the platform, since the same id can be someone else's on another.
func approver(s string) (string, error) {
	if name, id, _ := strings.Cut(s, ":"); !hasAdapter(name) || id == "" || id == "*" {
		return "", errors.New("expected one person as platform:user_id, such as telegram:123456789")
	}
	return s, nil
}

// Strangers says what a private message from an unknown user gets. "" is unset.
type Strangers string

// The values of unauthorized_dm_behavior.
const (
	StrangersPair    Strangers = "pair"
	StrangersIgnore  Strangers = "ignore"
	StrangersDecline Strangers = "decline"
)

// Platform is one entry of platforms.
type Platform struct {
	Fault     error // a value could not be read, so the platform must not start
	Enabled   bool  // enabled: true
	Disabled  bool  // enabled: false
	Token     string
	Strangers Strangers
	DMPolicy  string
	AllowFrom []string

	RequireAuthenticatedSender bool
	AuthservID                 string

	Host         string
	Port         int // 0 if unset
	Key          string
	Secret       string
	RateLimit    int
	MaxBodyBytes int
	Routes       map[string]Route

	written *node
}

// Route is one webhook's address under /webhooks/.
type Route struct {
	Enabled      bool
	Secret       string
	Events       []string
	Prompt       string
	Deliver      string
	DeliverExtra map[string]string `json:"deliver_extra"`
	DeliverOnly  bool              `json:"deliver_only"`
}

// Platform returns a platform's settings, which are the defaults if it has none.
func (g *Gateway) Platform(name string) Platform {
	p, ok := g.platforms[name]
	if !ok && name == "whatsapp" {
		p, ok = g.platforms["whatsapp_cloud"]
	}
	if !ok {
		_ = readKeys(mapping(), p.keys())
	}
	switch name {
	case "telegram":
		p.Strangers = cmp.Or(p.Strangers, g.short.telegram)
	case "discord":
		p.Strangers = cmp.Or(p.Strangers, g.short.discord)
	case "slack":
		p.Strangers = cmp.Or(p.Strangers, g.short.slack)
	case "whatsapp":
		p.Strangers = cmp.Or(p.Strangers, g.short.whatsapp)
	case "email":
		p.Strangers = cmp.Or(p.Strangers, g.short.email)
	}
	return p
}

// keys is the table for one entry of platforms.
func (p *Platform) keys() []key {
	return []key{
		{name: "enabled", value: enabledValue{p}},
		{name: "token", value: text{&p.Token, nil}},
		{name: "unauthorized_dm_behavior", value: strangersValue{&p.Strangers}},
		{name: "dm_policy", value: oneOf(&p.DMPolicy, "open", "pairing", "allowlist", "disabled")},
		{name: "allow_from", value: commaList{texts{&p.AllowFrom, pattern}}},
		{name: "require_authenticated_sender", preset: "true", value: flag{&p.RequireAuthenticatedSender}},
		{name: "authserv_id", value: text{&p.AuthservID, lowerCase}},
		{name: "host", value: text{&p.Host, nil}},
		{name: "port", value: amount[int]{&p.Port, 1, 1, 65535}},
		{name: "key", value: text{&p.Key, secret}},
		{name: "secret", value: text{&p.Secret, secret}},
		{name: "rate_limit", preset: "30", value: count(&p.RateLimit, 1)},
		{name: "max_body_bytes", preset: "1048576", value: count(&p.MaxBodyBytes, 1)},
		{name: "routes", value: routesValue{&p.Routes}},
	}
}

// keys is the table for one webhook route.
func (r *Route) keys() []key {
	return []key{
		{name: "enabled", preset: "true", value: flag{&r.Enabled}},
		{name: "secret", value: text{&r.Secret, secret}},
		{name: "events", value: commaList{texts{&r.Events, pattern}}},
		{name: "prompt", value: text{&r.Prompt, nil}},
		{name: "deliver", preset: "log", value: text{&r.Deliver, lowerCase}},
		{name: "deliver_extra", value: textMap{&r.DeliverExtra}},
		{name: "deliver_only", preset: "false", value: flag{&r.DeliverOnly}},
	}
}

// ChatPlatforms names the platforms on which people write to the agent.
func ChatPlatforms() []string { return []string{"telegram", "discord", "slack", "whatsapp", "email"} }
