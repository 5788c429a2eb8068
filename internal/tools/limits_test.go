//go:build unix

package tools_test

import (
	"testing"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/tools"
)

func TestLimitsOnReading(t *testing.T) {
	s := newSession(t, "tool_output: {max_lines: 2, max_line_length: 3}")
	s.write("notes", "äöüß\nabc\nlast\n")
	s.want(s.call("read_file", "path", "notes", "limit", 100), `1|äöü... [truncated]\n2|abc\n"`, "offset 3")
}

func TestCodeIsEndedOnTime(t *testing.T) {
	s := newSession(t, "code_execution: {timeout: 0.2}")
	s.needs("python3")
	s.want(s.call("execute_code", "code", "import time\ntime.sleep(60)"), "timed out after 200ms")
}

func TestSkillWritesCanBeGated(t *testing.T) {
	const skill = "~/.hermes/skills/notes/reference.txt"
	free := newSession(t, "")
	free.want(free.save(skill, "x"), written)
	s := newSession(t, "skills: {write_approval: true}")
	s.want(s.save(skill, "x"), blocked)
	s.holds(skill, absent)
}

func TestAHookCanAsk(t *testing.T) {
	const asks = `{command: "echo '{\"action\":\"approve\",\"message\":\"sure?\"}'"}`
	asAgent := func(o *tools.Options) { o.Session.Scope.Platform = config.PlatformCLI }
	s := newSession(t, "hooks_auto_accept: true\nhooks: {pre_tool_call: ["+asks+"]}").restart(asAgent)
	s.want(s.save("new", "x"), blocked, "sure?")
	s.holds("new", absent)
	s.answers(approval.Once)
	s.want(s.save("new", "x"), written)
	s.prompts(2)

	s.write(settings, "hooks_auto_accept: true\nhooks: {pre_tool_call: ["+asks+`, {command: "sh -c 'exit 2'"}]}`)
	s.want(s.save("new", "y"), blocked)
	s.prompts(0)

	s.write(settings, "approvals: {mode: 'off'}")
	s.write("~/../managed/config.yaml", "hooks: {pre_tool_call: ["+asks+"]}")
	s.want(s.save("new", "z"), written)
	s.prompts(1)
}
