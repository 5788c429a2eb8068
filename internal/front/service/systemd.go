package service

import (
	"context"
	"fmt"
	"strings"
)

type systemd struct{ unit string }

const unitText = `# Written by herma gateway install, which replaces it. Put changes in a drop-in: systemctl --user edit %s
[Unit]
Description=herma gateway: chat platforms, approvals and cron jobs

[Service]
Type=exec
ExecStart=:%s
Environment=%s
WorkingDirectory=%%h
Restart=on-failure
RestartSec=5
# Status 2 is a wrong setting or token, which a restart does not mend.
RestartPreventExitStatus=2
# Only herma gets SIGTERM, so that running commands can finish. It allows them 20 seconds.
KillMode=mixed
TimeoutStopSec=45

[Install]
WantedBy=default.target
`

func (s systemd) describe(p *process) string {
	return fmt.Sprintf(unitText, s.unit, unitWords(p.args), unitWords(p.environ))
}

// unitWords leaves $ alone, which the colon before the command makes plain.
func unitWords(words []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + escape.Replace(word) + `"`
	}
	return strings.Join(quoted, " ")
}

func (s systemd) drive(ctx context.Context, verb Verb) error {
	calls := [][]string{{string(verb), s.unit}}
	switch verb {
	case Install:
		calls = [][]string{{"daemon-reload"}, {"enable", s.unit}, {"restart", s.unit}}
	case Uninstall:
		calls = [][]string{{"disable", "--now", s.unit}}
	}
	for _, call := range calls {
		if err := run(ctx, "systemctl", append([]string{"--user"}, call...)...); err != nil {
			return err
		}
	}
	return nil
}
