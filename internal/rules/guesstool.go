package rules

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules/wording"
)

// toolArguments are those by which a tool for several operations is told which one.
// An argument such as dry_run excuses nothing, since most servers ignore one that they do not know.
type toolArguments struct{ Action, Operation, Method, Op json.RawMessage }

// JudgeTool guesses at a tool that herma does not know: by its name, by an argument that names the operation,
// and by what its server says of it. What it does to this machine's files is left to their rules, and the hint also to those for code.
func (s *Set) JudgeTool(call *action.Call, abs func(dir, path string) string) []action.Finding {
	changesFile := func(a action.Action) bool { return a.Kind == action.Write || a.Kind == action.Delete }
	if !call.Opaque || slices.ContainsFunc(call.Actions, func(a action.Action) bool {
		return changesFile(a) && exists(abs(cmp.Or(a.Dir, call.Dir), a.Text))
	}) {
		return nil
	}
	var given toolArguments
	_ = json.Unmarshal(call.Arguments, &given)               // what is no object names no operation
	name := call.Tool[strings.LastIndex(call.Tool, "__")+1:] // without the server's
	operation := given.destroying(name)
	hinted := call.Destructive && !slices.ContainsFunc(call.Actions, func(a action.Action) bool {
		return changesFile(a) || a.Kind == action.Shell || a.Kind == action.Code
	})
	id := guessDelete
	switch line := wording.Read(name, nil); {
	case operation != "" || hinted || wording.NameDestroys(name):
	case wording.NameMovesMoney(name):
		id = "payments.move-money"
	case line.RotatesKey():
		id = guessRotateKey
	default:
		return nil
	}
	used := strings.TrimSpace(call.Tool + " " + operation)
	f := s.Named(id).Finding("the tool " + used)
	if f.Targets = []string{strings.TrimSpace(call.Server + " " + used)}; hinted {
		f.Detail += ", which its server marks as destructive"
	}
	return []action.Finding{f}
}

// destroying returns the operation if it destroys what it names, or else what the tool's name ends with.
func (t *toolArguments) destroying(tool string) string {
	parts := append([]string{""}, word.Parts(tool)...)
	for _, value := range [...]json.RawMessage{t.Action, t.Operation, t.Method, t.Op} {
		text := strings.Trim(string(value), `"`)
		if len(text) < 64 && !strings.ContainsAny(text, " {[") && wording.NameDestroys(text) && wording.NameDestroys(parts[len(parts)-1]+" "+text) {
			return text
		}
	}
	return ""
}
