package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/setting"
)

// Gateway holds the gateway's settings from config.yaml. Tokens and allowlists
// are variables, which it reads from [Env].
type Gateway struct {
	Strangers             setting.Strangers // unauthorized_dm_behavior
	GroupSessionsPerUser  bool
	ThreadSessionsPerUser bool
	Approvers             []string // approvals.approvers, each platform:user_id
	HidesIDs              bool     // privacy.redact_pii
	MaxSessions           int      // that run at once; 0 for no limit of the user's
	HealthAddress         string   // "" for none

	platforms *node
	// short holds NAME.unauthorized_dm_behavior, written at the top level.
	short struct{ telegram, discord, slack, whatsapp, email setting.Strangers }
}

// approver needs the platform, since the same id can be someone else's on another.
func approver(s string) (string, error) {
	if name, id, _ := strings.Cut(s, ":"); !hasAdapter(name) || id == "" || id == "*" {
		return "", errors.New("expected one person as platform:user_id, such as telegram:123456789")
	}
	return s, nil
}

// Platform returns a platform's settings, which are the defaults if it has none.
func (c *Config) Platform(name string) setting.Platform {
	g := &c.Gateway
	written := g.platforms.child(name)
	if written == nil && name == "whatsapp" {
		written = g.platforms.child("whatsapp_cloud")
	}
	p, fault := readPlatform(written)
	if fault != nil {
		p.Fault = fault
	}
	p.Env, p.Subscriptions = c.Env, c.Home.subscriptions
	short := map[string]setting.Strangers{
		"telegram": g.short.telegram, "discord": g.short.discord, "slack": g.short.slack, "whatsapp": g.short.whatsapp, "email": g.short.email,
	}
	p.Strangers = cmp.Or(p.Strangers, short[name])
	return p
}

// Access returns the settings that say who may use the gateway.
func (c *Config) Access() *setting.Access {
	return &setting.Access{Strangers: c.Gateway.Strangers, Approvers: c.Gateway.Approvers, Platform: c.Platform, Env: c.Env}
}

// platformKeys is the table for one entry of platforms.
func platformKeys(p *setting.Platform) []key {
	return []key{
		{name: "enabled", value: enabledValue{p}},
		{name: "token", value: text{&p.Token, nil}},
		{name: "unauthorized_dm_behavior", value: strangersValue{&p.Strangers}},
		{name: "dm_policy", value: oneOf(&p.DMPolicy, "open", "pairing", "allowlist", "disabled")},
		{name: "allow_from", value: commaList{texts{&p.AllowFrom, pattern}}},
		{name: "group_policy", value: oneOf(&p.GroupPolicy, "open", "pairing", "allowlist", "disabled")},
		{name: "group_allow_from", value: names(&p.GroupAllowFrom)},
		{name: "allowed_chats", value: names(&p.AllowedChats)},
		{name: "allowed_channels", value: names(&p.AllowedChannels)},
		{name: "ignored_channels", value: names(&p.IgnoredChannels)},
		{name: "allowed_topics", value: names(&p.AllowedTopics)},
		{name: "ignored_threads", value: names(&p.IgnoredThreads)},
		{name: "require_mention", value: flag{&p.RequireMention}},
		{name: "allow_admin_from", value: names(&p.DirectCommands.Admins)},
		{name: "user_allowed_commands", value: names(&p.DirectCommands.ForOthers)},
		{name: "group_allow_admin_from", value: names(&p.GroupCommands.Admins)},
		{name: "group_user_allowed_commands", value: names(&p.GroupCommands.ForOthers)},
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

// routeKeys is the table for one webhook route.
func routeKeys(r *setting.Route) []key {
	return []key{
		{name: "enabled", preset: "true", value: flag{&r.Enabled}},
		{name: "secret", value: text{&r.Secret, secret}},
		{name: "events", value: commaList{texts{&r.Events, pattern}}},
		{name: "prompt", value: text{&r.Prompt, nil}},
		{name: "toolsets", value: names(&r.Toolsets)},
		{name: "deliver", preset: "log", value: text{&r.Deliver, lowerCase}},
		{name: "deliver_extra", value: textMap{&r.DeliverExtra}},
		{name: "deliver_only", preset: "false", value: flag{&r.DeliverOnly}},
	}
}

// ChatPlatforms names the platforms on which people write to the agent.
func ChatPlatforms() []string { return []string{"telegram", "discord", "slack", "whatsapp", "email"} }

// ClosedRoutes words a warning for each webhook route that herma will not run.
func (c *Config) ClosedRoutes() (warnings []string) {
	webhook := c.Platform(platformWebhook)
	subscriptions, _ := webhook.Subscriptions() // the gateway reports a file that cannot be read
	for _, routes := range []map[string]setting.Route{webhook.Routes, subscriptions} {
		for _, name := range slices.Sorted(maps.Keys(routes)) {
			if route := routes[name]; route.Enabled && route.Unsupported != "" {
				warnings = append(warnings, fmt.Sprintf("The webhook route %q is closed: herma cannot apply its %s.", name, route.Unsupported))
			}
		}
	}
	return warnings
}

// ForModel returns a person's or a chat's id as a model may see it. As in Hermes, mentions on Discord and Slack need the real one.
func (g *Gateway) ForModel(platform, id string) string {
	if !g.HidesIDs || id == "" || platform == "discord" || platform == "slack" {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return "user_" + hex.EncodeToString(sum[:6])
}
