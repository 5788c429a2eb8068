package loop

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/toolcall/patchfile"
)

// writeLog holds the files whose latest write in a turn did not happen, whatever the model goes on to claim.
type writeLog []failedWrite

type failedWrite struct{ path, why string }

func (l *writeLog) note(tool, arguments string, err error) {
	if tool != "write_file" && tool != "patch" {
		return
	}
	for _, name := range pathsOf(arguments) {
		*l = slices.DeleteFunc(*l, func(w failedWrite) bool { return w.path == name })
		var refusal *action.Refusal
		switch {
		case errors.As(err, &refusal) && len(refusal.Findings) > 0:
			*l = append(*l, failedWrite{name, "refused: " + refusal.Findings[0].Title})
		case err != nil:
			*l = append(*l, failedWrite{name, "failed: " + display.Clip(err.Error(), 200)})
		}
	}
}

func pathsOf(arguments string) []string {
	var args struct{ Path, Patch string }
	_ = json.Unmarshal([]byte(arguments), &args) // malformed arguments name no file
	var names []string
	changes, _ := patchfile.Parse(args.Patch)
	for _, change := range changes {
		names = append(names, path.Clean(change.Path))
	}
	switch {
	case names != nil:
		return names
	case args.Path != "":
		return []string{path.Clean(args.Path)}
	}
	return []string{"(no file named)"}
}

func (l writeLog) report() string {
	if len(l) == 0 {
		return ""
	}
	lines := []string{"These files were NOT changed:"}
	for _, w := range l {
		lines = append(lines, display.Visible("  "+w.path+" ("+w.why+")"))
	}
	return strings.Join(lines, "\n")
}
