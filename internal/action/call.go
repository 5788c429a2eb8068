package action

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/urls"
)

// Call is one use of a tool. A way in says what was called, and the gate fills in the rest.
type Call struct {
	Tool      string // its name, as the agent knows it
	Server    string // what is known of an MCP tool's server, if Tool does not name it
	Arguments json.RawMessage
	Actions   []Action // those found in the arguments
	// Opaque says that the tool may do more than its actions show.
	Opaque bool
	// Withheld says why the tool is not on offer, if it is not.
	Withheld string
	// Untrusted says that the tool may write, and that the settings do not trust its server to.
	Untrusted bool
	// Destructive says that the tool's server marks it so.
	Destructive bool
	// Ref is the same when a client tells of the call's end, in another process.
	Ref string
	// Lingers says that it goes on after its end is reported, as a background command does.
	Lingers bool
	// Masked says that the way in is sure to mask all that the call gives back.
	Masked bool
	// OwnKeysWithheld says that what it runs does not get the agent's own credentials.
	OwnKeysWithheld bool

	ID      string
	Caller  Caller
	Project string // "" when the session has none
	Dir     string // where it happens
	// Changes is false only for a call that provably changes no file here.
	Changes bool
	Reports []*shell.Report // the analysis of each command, program and delete
}

// Caller is who makes a call.
type Caller struct {
	Via     string // the way in, such as run or claude-code
	Session string
	User    string
	Host    string
}

// Command returns the call that runs some shell text.
func Command(text string) *Call { return &Call{Actions: []Action{{Kind: Shell, Text: text}}} }

// Kind returns the kind of the call's first action or, if it has none, the tool's name.
func (c *Call) Kind() string {
	if len(c.Actions) == 0 {
		return c.Tool
	}
	return string(c.Actions[0].Kind)
}

// Text is what a person is shown of a call.
func (c *Call) Text() string {
	if len(c.Actions) == 0 {
		return strings.TrimSpace(c.Tool + " " + string(c.Arguments))
	}
	lines := make([]string, len(c.Actions))
	for i, a := range c.Actions {
		switch {
		case a.Kind == Shell || a.Kind == Code:
			lines[i] = a.Text
		case a.Moves:
			lines[i] = "move " + a.Text
		default:
			lines[i] = string(a.Kind) + " " + a.Text
		}
	}
	return strings.Join(slices.Compact(lines), "\n") // a program may be read in several languages
}

// Kind is what an agent wants to do. Its name is the tool in the audit log.
type Kind string

// The kinds of action, with what their text is.
const (
	Shell  Kind = "shell"  // a command
	Code   Kind = "code"   // a program
	Write  Kind = "write"  // a path
	Delete Kind = "delete" // a path
	Read   Kind = "read"   // a path
	Search Kind = "search" // a folder, all of which is read
	Fetch  Kind = "fetch"  // a URL

	Connect Kind = "connect" // the HOST:PORT that a confined program asks the proxy for
)

// Action is one thing that an agent proposes.
type Action struct {
	Kind Kind
	Text string
	Dir  string // absolute; "" for the session's

	Language inline.Language // of Code; Python unless set
	Earlier  string          // what the same running shell or interpreter was given before
	Zsh      bool            // a Shell command is for zsh, not bash
	Edits    bool            // a Write changes part of the file only
	Moves    bool            // a Delete leaves the file under another name
	Content  string          // what a Write puts in, in any form
	Followed bool            // a server has written a Fetch's URL, as in a redirect
	Query    *Query          // what a Search looks for, if that is known
	Allowed  urls.Endpoints  // what the run that makes a Connect may reach, besides what the settings list
	// Result gives a file's content after a Write or a Delete, if that is known.
	Result func(before string) (after string, known bool)
}

// Query is what a search picks.
type Query struct {
	Files     programs.FileFilter
	Lines     programs.LineFilter
	NamesOnly bool // it gives back no content
}

// Outcome is how a call ended.
type Outcome struct {
	Status   Status
	ExitCode *int      // of a command
	Started  time.Time // when it really began, if a client has waited for its user and says so
}

// Status sums an outcome up. It is "" while that is not known.
type Status string

// The statuses.
const (
	Succeeded Status = "ok"
	Failed    Status = "failed"
	Refused   Status = "refused"
	Ran       Status = "ran" // the client does not say how it ended
)

// Ended returns the outcome of a call that has returned err.
func Ended(err error) Outcome {
	if err != nil {
		return Outcome{Status: Failed}
	}
	return Outcome{Status: Succeeded}
}

// Exited returns the outcome of a command.
func Exited(code int) Outcome {
	if code != 0 {
		return Outcome{Status: Failed, ExitCode: &code}
	}
	return Outcome{Status: Succeeded, ExitCode: &code}
}

// Refusal is the error for a call that may not happen.
type Refusal struct {
	Message  string // for a model: what, why, a safer form, and not to retry
	Findings []Finding
	By       string // what or who decided
	Stop     bool   // the model keeps retrying, and its turn should end
	Waiting  string // the request's id, if it stays in the inbox
}

func (r *Refusal) Error() string { return r.Message }

// DoNotRetry ends a refusal.
const DoNotRetry = "Do not retry it, reword it or reach the same end another way. If it is needed, tell the user."
