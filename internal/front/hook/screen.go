package hook

import (
	"os"
	"slices"

	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/toolcall"
)

// setScreen has Claude Code run the [toolcall.Screen] in this session.
func (in *Invocation) setScreen(event *toolcall.Event) error {
	if event.Script == "" {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return os.WriteFile(event.Script, []byte(toolcall.Screen(slices.Concat([]string{self}, in.Words, []string{ScreenFlag, event.Session.Dir}))), 0o600)
}

// Screen reads the file that a failed command, and so this process, writes to.
// It returns the exit status 0 if there is surely nothing to mask in it for a session in dir.
func (in *Invocation) Screen(dir string) int {
	name := outputPath()
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > toolcall.MaxInput {
		return 1
	}
	output, errOutput := os.ReadFile(name)
	_, current, err := in.lean(gate.Session{Dir: dir, InHook: true})
	if err != nil || errOutput != nil || current.RedactorFor(toolcall.Screened(in.Environ)).Redact(string(output)) != string(output) {
		return 1
	}
	return 0
}
