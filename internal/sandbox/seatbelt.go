package sandbox

import (
	"fmt"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

const (
	sandboxExec    = "/usr/bin/sandbox-exec"
	seatbeltHeader = "(version 1)\n(allow default)\n"

	seatbeltDevices = `(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx")` +
		` (literal "/dev/dtracehelper") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))` + "\n"
	seatbeltHooks     = `(deny file-write-create file-write-data (require-all (subpath %s) (regex #"/\.git/(modules/.+/)?hooks/[^./]+$")))` + "\n"
	seatbeltDisks     = `(deny file-read-data file-write* (regex #"^/dev/r?disk"))` + "\n"
	seatbeltLaunchers = "(deny appleevent-send)\n(deny lsopen)\n"
	seatbeltNoNetwork = `(deny network-outbound (remote ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
(deny network-inbound (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
(deny network-outbound (literal "/private/var/run/mDNSResponder"))
`
)

// seatbeltProfile writes a view in Seatbelt's language, where the last rule that matches wins.
func (s *Sandbox) seatbeltProfile(v *view, needs need.Set) string {
	var profile strings.Builder
	profile.WriteString(seatbeltHeader)
	add := func(action, filter, name string) {
		fmt.Fprintf(&profile, "(%s (%s %s))\n", action, filter, seatbeltString(name))
	}
	for _, rule := range v.rules() {
		if rule.Access == confine.Hidden {
			// Names stay visible, as paths through a hidden folder must resolve.
			add("deny file-read-data file-write* network-outbound", "subpath", rule.Path)
			continue
		}
		if rule.Path != "/" {
			add("allow file-read-data network-outbound", "subpath", rule.Path)
		}
		if rule.Access == confine.Writable {
			add("allow file-write*", "subpath", rule.Path)
		} else {
			add("deny file-write*", "subpath", rule.Path)
		}
	}
	for _, pin := range v.pins() {
		add("deny file-write-unlink", "literal", pin)
	}
	for _, dir := range [...]string{s.options.Paths.Home, s.options.Paths.Project} {
		if dir != "" && !needs.GitHooks && !needs.GitSettings {
			fmt.Fprintf(&profile, seatbeltHooks, seatbeltString(paths.Resolve(dir, true)))
		}
	}
	profile.WriteString(seatbeltDisks)
	if s.options.Level == setting.SandboxWorkspace {
		profile.WriteString(seatbeltDevices + seatbeltLaunchers)
	}
	if s.options.NoNetwork {
		profile.WriteString(seatbeltNoNetwork)
	}
	return profile.String()
}

func seatbeltString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}
