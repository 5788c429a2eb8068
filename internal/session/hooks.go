package session

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard"
)

// veto is the session's [guard.Veto]: it runs hooks.pre_tool_call for what herma's own agent calls.
func (s *Session) veto(ctx context.Context, c *guard.Case) *guard.Objection {
	cfg := c.Gate.Config
	if platform := c.Gate.Session.Scope.Platform; platform == "" || platform == config.PlatformMCP || c.Call.Arguments == nil {
		return nil
	}
	var questions []string // a later hook's refusal beats them
	managed := false
	for i := range cfg.Hooks {
		hook := &cfg.Hooks[i]
		name := matchedName(hook.Matcher, c.Call)
		if name == "" {
			continue
		}
		if why := cfg.SkipsHook(hook); why != "" {
			s.NoticeOnce("warning: the hook " + display.Visible(c.Gate.Secrets().Redact(hook.Command)) + " does not run: " + why)
			continue
		}
		reply, err := runHook(ctx, hook, c, name)
		whose := "the user's hook"
		if hook.Layer != nil {
			whose = "a hook of " + hook.Layer.String()
		}
		if err != nil && (hook.FailClosed || ctx.Err() != nil) {
			return &guard.Objection{Detail: fmt.Sprintf("%s has to check it, and %v", whose, err)}
		} else if err != nil {
			s.NoticeOnce(fmt.Sprintf("warning: the hook %s is passed over, as it is not fail_closed: %v", display.Visible(hook.Argv[0]), err))
		} else if objection := reply.objection(whose, c.Call.Arguments); objection != nil {
			return objection
		} else if strings.EqualFold(reply.Action, "approve") {
			questions = append(questions, whose+" asks: "+display.Clip(c.Gate.Secrets().Redact(cmp.Or(reply.Message, "may it run?")), 400))
			managed = managed || hook.Layer != nil
		}
	}
	if questions == nil {
		return nil
	}
	return &guard.Objection{Detail: strings.Join(questions, "; "), Asks: true, Managed: managed}
}

// matchedName returns the spelling of a tool's name that a matcher picks, out of those that Hermes has used, or "".
// A matcher that only Python can read picks every tool.
func matchedName(matcher string, call *action.Call) string {
	names := []string{call.Tool}
	if call.Server != "" {
		server, tool := config.Identifier(call.Server), config.Identifier(call.Tool)
		names = []string{"mcp__" + server + "__" + tool, "mcp_" + server + "_" + tool}
	} else if call.Tool == "process" || call.Tool == "cronjob" {
		names = append(names, call.Tool+"_manage")
	}
	pattern, err := regexp.Compile("^(?:" + matcher + ")$")
	for _, name := range names {
		if matcher == "" || err != nil || pattern.MatchString(name) {
			return name
		}
	}
	return ""
}

type hookInput struct {
	Event     string            `json:"hook_event_name"`
	Tool      string            `json:"tool_name"`
	Arguments json.RawMessage   `json:"tool_input"`
	Session   string            `json:"session_id"`
	Dir       string            `json:"cwd"`
	Profile   string            `json:"profile"`
	Extra     map[string]string `json:"extra"`
}

// hookReply has both of the spellings that Hermes takes.
type hookReply struct {
	Action, Decision string
	Message, Reason  string
	Args             map[string]json.RawMessage
	ToolInput        map[string]json.RawMessage `json:"tool_input"`
}

// runHook follows Hermes: status 2 refuses, and any other but 0 is a failure unless the output gives a verdict.
func runHook(ctx context.Context, hook *config.Hook, c *guard.Case, name string) (reply hookReply, err error) {
	arguments := c.Call.Arguments
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = json.RawMessage("{}")
	}
	var input bytes.Buffer
	encoder := json.NewEncoder(&input)
	encoder.SetEscapeHTML(false) // many hooks only search the text
	who := c.Call.Caller.Session
	if encoder.Encode(hookInput{"pre_tool_call", name, plainJSON(arguments), who, c.Gate.Session.Dir, c.Gate.Config.Home.Profile,
		map[string]string{"task_id": who, "tool_call_id": c.Call.ID}}) != nil {
		return hookReply{Action: "block", Message: "its arguments are not JSON"}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, hook.Timeout)
	defer cancel()
	var stdout, stderr head
	cmd := exec.CommandContext(ctx, hook.Argv[0], hook.Argv[1:]...)
	cmd.Env = append(slices.Clip(c.Gate.Config.Env.All()), "HERMES_HOME="+c.Gate.Config.Home.Dir)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &input, &stdout, &stderr, time.Second
	_ = cmd.Run() // its state says how it went
	switch {
	case ctx.Err() != nil:
		return reply, fmt.Errorf("it did not answer in %v", hook.Timeout)
	case cmd.ProcessState == nil:
		return reply, errors.New("it cannot be started")
	}
	output := bytes.TrimSpace(stdout.kept)
	_ = json.Unmarshal(output, &reply) // any other JSON is no opinion
	switch status := cmd.ProcessState.ExitCode(); {
	case status == 2:
		return hookReply{Action: "block", Message: cmp.Or(reply.Message, reply.Reason, strings.TrimSpace(string(stderr.kept)))}, nil
	case len(output) > 0 && !json.Valid(output):
		return reply, errors.New("its answer is not JSON")
	case status < 0 && len(output) == 0:
		return reply, errors.New("it was killed")
	case status != 0 && !reply.says("block") && !reply.says("modify") && !strings.EqualFold(reply.Action, "approve"):
		return reply, fmt.Errorf("it ended with status %d", status)
	}
	return reply, nil
}

// plainJSON writes arguments again, so that an escape such as \u0072m cannot hide a word from a hook.
func plainJSON(raw json.RawMessage) json.RawMessage {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if decoder.UseNumber(); decoder.Decode(&value) != nil {
		return raw
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was just decoded
	return bytes.TrimSpace(out.Bytes())
}

func (r *hookReply) says(verdict string) bool {
	return strings.EqualFold(r.Action, verdict) || strings.EqualFold(r.Decision, verdict)
}

// objection takes a rewritten call for a refusal, since what runs has to be what was judged and recorded.
func (r *hookReply) objection(whose string, arguments json.RawMessage) *guard.Objection {
	if r.says("block") {
		return &guard.Objection{Detail: whose + " says: " + display.Clip(cmp.Or(r.Message, r.Reason, "no"), 400)}
	}
	var given map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &given) // then any change is one
	changes := r.Args
	if changes == nil {
		changes = r.ToolInput
	}
	for name, value := range changes {
		if r.says("modify") && !reflect.DeepEqual(plainJSON(value), plainJSON(given[name])) {
			wanted, _ := json.Marshal(changes) // it was just decoded
			return &guard.Objection{Detail: whose + " wants other arguments: " + display.Clip(string(plainJSON(wanted)), 4000), Advice: "Send the call again with those."}
		}
	}
	return nil
}

// head keeps the first megabyte of what a hook prints.
type head struct{ kept []byte }

func (h *head) Write(data []byte) (int, error) {
	h.kept = append(h.kept, data[:min(len(data), 1<<20-len(h.kept))]...)
	return len(data), nil
}
