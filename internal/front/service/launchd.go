package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/retry"
)

type launchd struct{ label, file string }

const plistText = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>%s
	<key>ProgramArguments</key><array>%s</array>
	<key>EnvironmentVariables</key><dict>%s</dict>
	<key>WorkingDirectory</key>%s
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>30</integer>
	<key>ExitTimeOut</key><integer>45</integer>
</dict>
</plist>
`

func plistString(text string) string { return "<string>" + html.EscapeString(text) + "</string>" }

func (l launchd) describe(p *process) string {
	var args, environ strings.Builder
	for _, arg := range p.args {
		args.WriteString(plistString(arg))
	}
	for _, variable := range p.environ {
		name, value, _ := strings.Cut(variable, "=")
		environ.WriteString("<key>" + name + "</key>" + plistString(value))
	}
	return fmt.Sprintf(plistText, plistString(l.label), &args, &environ, plistString(p.home.User))
}

// drive stops the gateway by unloading it, since launchd starts again what it has loaded.
func (l launchd) drive(ctx context.Context, verb Verb) error {
	domain := fmt.Sprintf("gui/%d", os.Getuid())
	target := domain + "/" + l.label
	loaded := func() bool { return run(ctx, "launchctl", "print", target) == nil }
	if loaded() {
		if verb == Start {
			return run(ctx, "launchctl", "kickstart", target)
		}
		err := run(ctx, "launchctl", "bootout", target)
		// That may return while the gateway still lets its turns end.
		for deadline := time.Now().Add(time.Minute); loaded(); {
			if time.Now().After(deadline) || retry.Sleep(ctx, 200*time.Millisecond) != nil {
				return cmp.Or(err, errors.New("the gateway has not stopped within a minute"))
			}
		}
	}
	if verb == Stop || verb == Uninstall {
		return nil
	}
	return run(ctx, "launchctl", "bootstrap", domain, l.file)
}
