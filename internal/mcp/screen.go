// Package mcp speaks the Model Context Protocol: it offers the guarded tools,
// puts another server behind the guard, and connects the built-in agent to the
// servers in the settings. It translates; the guard decides.
package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/toolcall"
)

// screen stands between a model and one server.
type screen struct {
	guard   *session.Session
	server  string   // its name, for people
	origin  string   // all that tells which server it is
	dir     string   // where it runs; "" if on another machine
	environ []string // what it was given
	named   *secrets.Redactor
	notices io.Writer

	mu          sync.Mutex
	withheld    map[string]string // by tool: what the model is told instead
	destructive map[string]bool
	told        map[string]bool
}

func newScreen(guard *session.Session, server, dir string, env environment, notices io.Writer) *screen {
	return &screen{
		guard: guard, server: server, origin: server, dir: dir, environ: env.variables, named: secrets.New(env.secret...), notices: notices,
		withheld: map[string]string{}, destructive: map[string]bool{}, told: map[string]bool{},
	}
}

// tell gives the person one line.
func (s *screen) tell(text string) {
	fmt.Fprintln(s.notices, "herma: "+display.Visible(s.redactor().errorText(text)))
}

// tellOnce keeps a list that is fetched again and again from repeating itself.
func (s *screen) tellOnce(text string) {
	const most = 1000
	s.mu.Lock()
	told := s.told[text]
	if len(s.told) < most {
		s.told[text] = true
	}
	s.mu.Unlock()
	if !told {
		s.tell(text)
	}
}

// read returns what a call would do.
func (s *screen) read(tool string, arguments json.RawMessage) (*action.Call, error) {
	call, err := toolcall.ToServer(s.origin, tool, arguments, s.dir, s.environ)
	s.mu.Lock()
	defer s.mu.Unlock()
	call.Withheld, call.Masked = s.withheld[tool], s.dir != "" // another machine's secret files are not known here
	call.Destructive = s.destructive[tool]
	return call, err
}

// admit returns the function to call once the call has ended.
func (s *screen) admit(ctx context.Context, call *action.Call) (finish func(action.Outcome), err error) {
	c, err := s.guard.Admit(ctx, call)
	if err != nil {
		return nil, err
	}
	c.Gate.RedactorFor(call) // the gate learns the files that the call names before the server can change them
	return func(outcome action.Outcome) { s.guard.Finish(ctx, c, outcome) }, nil
}

// admits scans every string of a tool's definition. A tool that fails cannot be called until it is listed clean.
func (s *screen) admits(definition json.RawMessage) bool {
	var hits []content.Hit
	for l := range literals(definition) {
		hits = append(hits, content.Scan(l.text)...) // one at a time, so that none can excuse the next
	}
	name := objectOf(definition).text("name")
	hints := objectOf(definition).child("annotations")
	s.mu.Lock()
	// The protocol's default is "destructive", which says nothing of a tool whose author has not thought about it.
	s.destructive[name] = string(hints["destructiveHint"]) == "true" && string(hints["readOnlyHint"]) != "true"
	if delete(s.withheld, name); len(hits) > 0 {
		s.withheld[name] = content.Notice("its definition", hits)
	}
	s.mu.Unlock()
	if len(hits) > 0 {
		s.tellOnce(fmt.Sprintf("the tool %.100q of %s is withheld: its definition %s", name, s.server, reasons(hits)))
	}
	return len(hits) == 0
}

// instructions scans what a server asks to have put in the model's prompt.
func (s *screen) instructions(text string) string {
	hits := content.Scan(text)
	if len(hits) == 0 {
		return text
	}
	s.tellOnce(fmt.Sprintf("the instructions of %s are withheld: the text %s", s.server, reasons(hits)))
	return content.Notice("the server's instructions", hits)
}

func reasons(hits []content.Hit) string {
	var all []string
	for _, hit := range hits {
		if reason := hit.Reason + " (" + hit.ID + ")"; !slices.Contains(all, reason) {
			all = append(all, reason)
		}
	}
	return strings.Join(all, ", and ")
}
