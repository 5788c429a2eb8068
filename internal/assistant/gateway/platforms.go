package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/gateway/access"
	"github.com/herma-guard/herma/internal/assistant/gateway/apiserver"
	"github.com/herma-guard/herma/internal/assistant/gateway/discord"
	"github.com/herma-guard/herma/internal/assistant/gateway/email"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/assistant/gateway/slack"
	"github.com/herma-guard/herma/internal/assistant/gateway/telegram"
	"github.com/herma-guard/herma/internal/assistant/gateway/webhook"
	"github.com/herma-guard/herma/internal/assistant/gateway/whatsapp"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/store/pairing"
)

// configured is a platform that the settings turn on. It has an adapter, or else a fault.
type configured struct {
	name    string
	adapter platform.Adapter
	fault   error
}

// configure makes the adapters, and connects none.
func configure(cfg *config.Config, options platform.Options, forward webhook.Forward) (all []configured) {
	add := func(name string) func(platform.Adapter, error) {
		return func(adapter platform.Adapter, err error) {
			if err == nil {
				all = append(all, configured{name: name, adapter: adapter})
			} else if !errors.Is(err, platform.ErrOff) {
				all = append(all, configured{name: name, fault: err})
			}
		}
	}
	add(telegram.Name)(telegram.New(cfg.Platform(telegram.Name), options))
	add(discord.Name)(discord.New(cfg.Platform(discord.Name), options))
	add(slack.Name)(slack.New(cfg.Platform(slack.Name), options))
	add(whatsapp.Name)(whatsapp.New(cfg.Platform(whatsapp.Name), options))
	add(email.Name)(email.New(cfg.Platform(email.Name), options))
	add(webhook.Name)(webhook.New(cfg.Platform(webhook.Name), options, forward))
	add(apiserver.Name)(apiserver.New(cfg.Platform(apiserver.Name), options))
	return all
}

func isChat(name string) bool {
	return slices.Contains(config.ChatPlatforms(), name)
}

// Survey returns the platforms that the settings turn on, and the warnings that
// a gateway would start with. It connects to nothing and writes nothing.
func Survey(cfg *config.Config) (platforms, warnings []string) {
	var chats []string
	for _, p := range configure(cfg, platform.Options{}, nil) {
		if platforms = append(platforms, p.name); p.fault != nil {
			warnings = append(warnings, fmt.Sprintf("%s cannot start: %v", p.name, p.fault))
		}
		if isChat(p.name) {
			chats = append(chats, p.name)
		}
	}
	warnings = append(warnings, access.Warnings(cfg.Access(), chats)...)
	if slices.Contains(chats, email.Name) {
		vars := platform.Variables{Env: cfg.Env}
		if vars.Flag("EMAIL_TRUST_FROM_HEADER", !cfg.Platform(email.Name).RequireAuthenticatedSender) {
			warnings = append(warnings, "Email senders are not authenticated: anyone can write as an allowed address.")
		}
	}
	warnings = append(warnings, cfg.ClosedRoutes()...)
	if cfg.Agent.Notify != "" {
		if to, err := parseChat(cfg, cfg.Agent.Notify); err != nil {
			warnings = append(warnings, "approvals.notify: "+err.Error())
		} else if !slices.Contains(chats, to.Platform) {
			warnings = append(warnings, "approvals.notify names "+to.Platform+", which is not configured.")
		}
	}
	return platforms, warnings
}

// parseChat reads platform[:chat_id[:thread_id]].
func parseChat(cfg *config.Config, text string) (platform.Chat, error) {
	name, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	id, thread, _ := strings.Cut(rest, ":")
	return completeChat(cfg, platform.Chat{Platform: name, ID: id, Thread: thread})
}

// completeChat checks a chat that the settings name. Without an id, it is the platform's home channel.
func completeChat(cfg *config.Config, chat platform.Chat) (platform.Chat, error) {
	chat.Platform = strings.TrimSuffix(strings.ToLower(chat.Platform), "_cloud")
	if !isChat(chat.Platform) {
		return chat, fmt.Errorf("%q is not a chat platform; write platform:chat_id, such as telegram:123456789", chat.Platform)
	}
	home := strings.ToUpper(chat.Platform) + "_HOME_CHANNEL"
	if chat.Platform == email.Name {
		home = "EMAIL_HOME_ADDRESS"
	}
	if chat.ID == "" {
		chat.ID = strings.TrimSpace(cfg.Env.Get(home))
	}
	if chat.ID = pairing.Canonical(chat.Platform, chat.ID); chat.ID == "" {
		return chat, fmt.Errorf("no chat on %s is named, and %s is not set", chat.Platform, home)
	}
	return chat, nil
}
