package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/setting"
)

// NoAllowlist is the warning that nobody is listed. People may be paired all the same.
const NoAllowlist = "No user allowlists configured. All unauthorized users will be denied. " +
	"List ids in .env (such as TELEGRAM_ALLOWED_USERS=your_id), or admit people with herma pairing approve."

// Warnings says what is too open, or shut, on the named chat platforms.
func Warnings(cfg *setting.Access, platforms []string) (warnings []string) {
	anyone := false
	for _, name := range platforms {
		p := settingsOf(cfg, name)
		inGroups := slices.Concat(p.list("GROUP_ALLOWED_USERS"), p.list("GROUP_ALLOWED_CHATS"))
		anyone = anyone || p.allowAll() != "" || len(p.allowed())+len(inGroups)+len(p.list("ALLOWED_ROLES")) > 0
		switch risk := "can run commands here and approve them"; {
		case p.allowAll() != "":
			warnings = append(warnings, fmt.Sprintf("%s is on: anyone on %s %s, whatever the allowlists say.", p.allowAll(), name, risk))
		case slices.Contains(p.allowed(), "*"):
			warnings = append(warnings, fmt.Sprintf(`An allowlist holds "*": anyone on %s %s.`, name, risk))
		case slices.Contains(inGroups, "*"):
			warnings = append(warnings, fmt.Sprintf(`A group allowlist holds "*": anyone in a %s group with the bot %s.`, name, risk))
		}
		if i := slices.IndexFunc(p.list("ALLOWED_USERS"), func(id string) bool { return strings.HasPrefix(id, "@") }); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("%q in the allowlist of %s matches nobody: list ids, not names or domains.", p.list("ALLOWED_USERS")[i], name))
		}
	}
	if len(platforms) > 0 && !anyone {
		warnings = append(warnings, NoAllowlist)
	}
	return warnings
}
