package pairing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/config"
)

// Hermes copies a paired user into the platform's allowlist if there is one.
// Revoking has to undo that, whichever program approved.

// allowlists names a platform's variables, its own first.
func allowlists(platform string) []string {
	if strings.HasPrefix(platform, "whatsapp") {
		return []string{"WHATSAPP_ALLOWED_USERS", "WHATSAPP_CLOUD_ALLOWED_USERS"}
	}
	return []string{strings.ToUpper(platform) + "_ALLOWED_USERS"}
}

func listed(cfg *config.Config, name string) (ids []string) {
	for id := range strings.SplitSeq(cfg.Env.Get(name), ",") {
		if id = strings.TrimSpace(id); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

func inHomeFile(cfg *config.Config, name string) bool {
	setting, _ := cfg.Get(name)
	return setting.Source == cfg.Home.EnvFile()
}

func (s *Store) addToAllowlist(platform, userID string) error {
	cfg, err := config.Load(s.home, s.environ)
	if err != nil {
		return err
	}
	name := allowlists(platform)[0]
	ids := listed(cfg, name)
	// A stranger chooses their own address, which must not read as "*" or as two.
	if len(ids) == 0 || !inHomeFile(cfg, name) || strings.ContainsAny(userID, ",* ") || slices.ContainsFunc(ids, covers(platform, userID)) {
		return nil
	}
	return config.SetEnv(s.home, name, strings.Join(append(ids, userID), ","))
}

func covers(platform, userID string) func(string) bool {
	return func(id string) bool { return id == "*" || Canonical(platform, id) == userID }
}

func (s *Store) removeFromAllowlist(platform, userID string) (still []string, err error) {
	cfg, err := config.Load(s.home, s.environ)
	if err != nil {
		return nil, fmt.Errorf("the user is unpaired, but may still be in %s: %w", allowlists(platform)[0], err)
	}
	for _, name := range allowlists(platform) {
		ids := listed(cfg, name)
		rest := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return Canonical(platform, id) == userID })
		if len(rest) < len(ids) && inHomeFile(cfg, name) {
			if err := config.SetEnv(s.home, name, strings.Join(rest, ",")); err != nil {
				return nil, fmt.Errorf("the user is unpaired, but still in %s: %w", name, err)
			}
			ids = rest
		}
		if slices.ContainsFunc(ids, covers(platform, userID)) {
			still = append(still, name)
		}
	}
	return append(still, otherWaysIn(cfg, platform, userID)...), nil
}

func otherWaysIn(cfg *config.Config, platform, userID string) (names []string) {
	prefix := strings.ToUpper(platform)
	for _, name := range []string{prefix + "_GROUP_ALLOWED_USERS", "GATEWAY_ALLOWED_USERS"} {
		if slices.ContainsFunc(listed(cfg, name), covers(platform, userID)) {
			names = append(names, name)
		}
	}
	for _, name := range []string{prefix + "_ALLOW_ALL_USERS", "GATEWAY_ALLOW_ALL_USERS"} {
		if slices.Contains([]string{"true", "1", "yes"}, strings.ToLower(strings.TrimSpace(cfg.Env.Get(name)))) {
			names = append(names, name)
		}
	}
	if slices.ContainsFunc(cfg.Platform(platform).AllowFrom, covers(platform, userID)) {
		names = append(names, "platforms."+platform+".allow_from")
	}
	return names
}
