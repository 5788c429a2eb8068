package toolcall

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// The commands in this package's tests are text for the classifier. None is ever run.

// wrap puts a tool's call into an agent's documented payload.
func wrap(agent Agent, dir, tool, input string) string {
	shape := `{"session_id":"s","cwd":%q,"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":%s}`
	switch agent {
	case Cursor:
		shape = `{"conversation_id":"s","cursor_version":"2","workspace_roots":[%[1]q],"cwd":%[1]q,"hook_event_name":"preToolUse","tool_name":%q,"tool_input":%s}`
	case Copilot:
		shape = `{"sessionId":"s","timestamp":1,"cwd":%q,"toolName":%q,"toolArgs":%s}`
	case OpenCode:
		shape = `{"sessionID":"s","cwd":%q,"tool":%q,"args":%s}`
	}
	return fmt.Sprintf(shape, dir, tool, input)
}

func parse(agent Agent, payload []byte, environ []string) (*Event, error) {
	return Hook{Agent: agent, Environ: environ}.Parse(payload)
}

// describe shows each action, with what a write makes of a file that holds "a a".
func describe(call *Event) string {
	var all []string
	for _, a := range call.Actions {
		text := string(a.Kind) + " " + a.Text
		if a.Dir != "/p" {
			text += " in " + a.Dir
		}
		if a.Result != nil {
			if after, known := a.Result("a a\n"); known {
				text += " = " + strings.TrimSpace(after)
			}
		}
		all = append(all, strings.TrimSpace(text))
	}
	return strings.Join(all, "; ")
}

func TestTools(t *testing.T) {
	patch := "*** Begin Patch\n*** Add File: n\n+x\n*** Update File: u\n@@\n-a a\n+b\n*** Delete File: d\n*** End Patch\n"
	const patched = "write n = x; write u = b; delete d ="
	heredoc := "cd sub && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: n\n+$x\n*** End Patch\nEOF"
	for _, test := range []struct {
		agent             Agent
		tool, input, want string
	}{
		{ClaudeCode, "Bash", `{"command":"ls","description":"d"}`, "shell ls"},
		{ClaudeCode, "Bash", `{"command":"one","Command":"two","COMMAND":"three"}`, "shell one"},
		{ClaudeCode, "Monitor", `{"command":"tail -f log","timeout_ms":1}`, "shell tail -f log"},
		{ClaudeCode, "PowerShell", `{"command":"dir"}`, "code dir"},
		{ClaudeCode, "Write", `{"file_path":"/p/f","content":"x"}`, "write /p/f = x"},
		{ClaudeCode, "Edit", `{"file_path":"f","old_string":"a","new_string":"b"}`, "write f = b a"},
		{ClaudeCode, "Edit", `{"file_path":"f","old_string":"a","new_string":"b","replace_all":true}`, "write f = b b"},
		{ClaudeCode, "Edit", `{"file_path":"f","old_string":"z","new_string":"b"}`, "write f"},
		{ClaudeCode, "MultiEdit", `{"file_path":"f","edits":[{"old_string":"a","new_string":"b"},{"old_string":"b a","new_string":"c"}]}`, "write f = c"},
		{ClaudeCode, "NotebookEdit", `{"notebook_path":"n.ipynb","new_source":"x"}`, "write n.ipynb"},
		{ClaudeCode, "Read", `{"file_path":"f"}`, "read f"},
		{ClaudeCode, "Write", `{"path":"f","file_text":"x"}`, "write f = x"}, // from Copilot
		{ClaudeCode, "Edit", quote(patch), patched},
		{ClaudeCode, "Read", `{"path":"f","file_path":"decoy"}`, "read f; read decoy"},
		{Copilot, "grep", `{"pattern":"x","paths":["a","b"]}`, "search a; search b"},
		{ClaudeCode, "Grep", `{"pattern":"x"}`, "search /p"},
		{ClaudeCode, "WebFetch", `{"url":"https://a.example","prompt":"p"}`, "fetch https://a.example"},
		{ClaudeCode, "Agent", `{"prompt":"https://a.example"}`, ""},
		{Codex, "Bash", `{"command":"grep apply_patch log"}`, "shell grep apply_patch log"},
		{Codex, "Bash", `{"command":` + quote(heredoc) + `}`, "shell " + heredoc + "; write n in /p/sub = $x"},
		{Codex, "apply_patch", `{"command":` + quote(patch) + `}`, patched},
		{Codex, "apply_patch", `{"command":"*** Begin Patch\n*** Update File: u\n*** Move to: v\n@@\n-z\n+b\n*** End Patch"}`, "delete u =; read u; write v"},
		{Codex, "view_image", `{"path":"i.png"}`, "read i.png"},
		{Gemini, "run_shell_command", `{"command":"ls","dir_path":"../q"}`, "shell ls in /q"},
		{Gemini, "write_file", `{"file_path":"f","content":""}`, "write f ="},
		{Gemini, "replace", `{"file_path":"f","old_string":"a","new_string":"b","allow_multiple":true}`, "write f = b b"},
		{Gemini, "read_file", `{"file_path":"f"}`, "read f"},
		{Gemini, "read_many_files", `{"include":["*.go","/h/.ssh/id_*","f"]}`, "search /p; search /h/.ssh/; search f"},
		{Gemini, "grep_search", `{"pattern":"x","dir_path":"d"}`, "search d"},
		{Gemini, "web_fetch", `{"prompt":"Compare (https://a.example/x), and HTTP://[::1]."}`, "fetch https://a.example/x; fetch HTTP://[::1]"},
		{Cursor, "Shell", `{"command":"ls","working_directory":"/q"}`, "shell ls in /q"},
		{Cursor, "Write", `{"path":"f","contents":"x"}`, "write f = x"},
		{Cursor, "Write", `{"file_path":"f","old_string":"a","new_string":"b"}`, "write f = b a"},
		{Cursor, "Write", `{"file_path":"f","diff":"x"}`, "write f"},
		{Cursor, "Delete", `{"path":"f"}`, "delete f ="},
		{Cursor, "WebFetch", `{"url":"https://a.example"}`, "fetch https://a.example"},
		{Copilot, "bash", `{"command":"ls"}`, "shell ls"},
		{Copilot, "bash", quote(`{"command":"ls"}`), "shell ls"},
		{Copilot, "create", `{"path":"f","file_text":"x"}`, "write f = x"},
		{Copilot, "edit", `{"path":"f","old_str":"a","new_str":"b"}`, "write f = b a"},
		{Copilot, "str_replace_editor", `{"command":"view","path":"f"}`, "read f"},
		{Copilot, "str_replace_editor", `{"command":"undo_edit","path":"f"}`, "write f"},
		{Copilot, "apply_patch", quote(patch), patched},
		{Copilot, "web_fetch", `{"url":"https://a.example"}`, "fetch https://a.example"},
		{OpenCode, "bash", `{"command":"ls","workdir":"~/q"}`, "shell ls in /h/q"},
		{OpenCode, "write", `{"filePath":"f","content":"x"}`, "write f = x"},
		{OpenCode, "edit", `{"path":"f","oldString":"a","newString":"b","replaceAll":true}`, "write f = b b"},
		{OpenCode, "apply_patch", `{"patchText":` + quote(patch) + `}`, patched},
		{OpenCode, "read", `{"filePath":"f"}`, "read f"},
		{OpenCode, "webfetch", `{"url":"https://a.example"}`, "fetch https://a.example"},
		{Hermes, "terminal", `{"command":"ls","workdir":"/q"}`, "shell ls in /q"},
		{Hermes, "process", `{"action":"submit","data":"ls"}`, "shell ls"},
		{Hermes, "process", `{"action":"poll"}`, ""},
		{Hermes, "execute_code", `{"code":"print(1)"}`, "code print(1)"},
		{Hermes, "write_file", `{"path":"f","content":"x"}`, "write f = x"},
		{Hermes, "patch", `{"mode":"replace","path":"f","old_string":"a","new_string":"b"}`, "write f = b a"},
		{Hermes, "patch", `{"mode":"patch","patch":` + quote(patch) + `}`, patched},
		{Hermes, "search_files", `{"pattern":"x","path":"d"}`, "search d"},
		{Hermes, "web_extract", `{"urls":["https://a.example","b.example"]}`, "fetch https://a.example; fetch http://b.example"},

		{ClaudeCode, "mcp__b__navigate", `{"url":"localhost:3000/x"}`, "fetch http://localhost:3000/x"},
		{ClaudeCode, "mcp__b__navigate", `{"url":" view-source:ht\ttp://a.example"}`, "fetch http://a.example"},
		{ClaudeCode, "mcp__b__navigate", `{"url":"file:///h/.ssh/id%5Frsa"}`, "read /h/.ssh/id_rsa"},
		{ClaudeCode, "mcp__b__navigate", `{"url":"about:blank"}`, ""},
		{ClaudeCode, "mcp__b__batch", `{"steps":[{"pageUrl":"wss://a.example"},{"to":"http://b.example"}],"n":1e999}`, "fetch http://a.example; fetch http://b.example"},
		{ClaudeCode, "mcp__g__comment", `{"body":"see http://localhost:3000","path":"README.md","uri":"db://t/1"}`, ""},
		{Codex, "mcp__s__run", `{"command":"git","args":["log","a b"],"cwd":"/q"}`, "shell git log 'a b' in /q"},
		{Gemini, "mcp_s_run", `{"cmd":["ls","a;b"],"commands":["pwd","id"]}`, "shell ls 'a;b'; shell pwd; shell id"},
		{OpenCode, "fs_move_file", `{"source":"/a","destination":"/b"}`, "write /b; delete /a ="},
		{ClaudeCode, "WebFetch", `{"url":"localhost:3000"}`, "fetch http://localhost:3000"},
		{ClaudeCode, "mcp__fs__write_file", `{"path":"/f","content":"{\"a\": 1}"}`, `write /f = {"a": 1}`},
		{ClaudeCode, "mcp__fs__write_file", `{"path":"/f","content":"x","mode":"append"}`, "write /f"},
		{ClaudeCode, "mcp__fs__edit_file", `{"path":"/f","edits":[{"oldText":"a a","newText":"b"}]}`, "write /f = b"},
		{ClaudeCode, "mcp__git__git_delete_branch", `{"repo_path":"/p","branch":"x"}`, "read /p"},
		{ClaudeCode, "mcp__ide__remove_unused_imports", `{"file":"/p/a.go"}`, "write /p/a.go"},
		{ClaudeCode, "mcp__fs__delete_directory", `{"path":"/p/d"}`, "delete /p/d ="},
		{ClaudeCode, "mcp__fs__copy_file", `{"source_path":"/a","destination_path":"/b"}`, "write /b; read /a"},
		{ClaudeCode, "mcp__postgres__query", `{"query":"drop table t"}`, "code drop table t"},
		{ClaudeCode, "mcp__lake__run", `{"jobs":[{"sqlStatement":"drop table t"},{"query":"DROP TABLE u"}]}`, "code drop table t; code DROP TABLE u"},
		{ClaudeCode, "mcp__postgres__search_docs", `{"query":"DROP TABLE syntax"}`, ""},
		{ClaudeCode, "mcp__notes__recall", `{"query":"truncate long text"}`, ""},
		{Hermes, "browser_exec", `{"code":"print(1)"}`, "code print(1)"},
		{Copilot, "write_powershell", `{"input":"dir"}`, "code dir"},
		{Gemini, "write_file", `{"file_path":"@.gemini/s","content":"x"}`, "write @.gemini/s = x; write .gemini/s = x"},
		{Gemini, "write_file", `{"file_path":"@/%252Eg\u0000/s","content":""}`, "write @/%252Eg\x00/s =; write @/%252Eg/s =; write %252Eg/s =; " +
			"write @/%2Eg\x00/s =; write @/.g\x00/s =; write @/%2Eg/s =; write @/.g/s =; write %2Eg/s =; write .g/s ="},
		{Gemini, "read_file", `{"file_path":"file:///h/k"}`, "read file:///h/k; read /h/k"},
		{ClaudeCode, "mcp__box__run", `{"language":"bash","code":"ls"}`, "shell ls"},
		{ClaudeCode, "mcp__box__run_python", `{"code":"print(1)"}`, "code print(1)"},
		{ClaudeCode, "mcp__box__run", `{"steps":[{"script":"ls"}]}`, "code ls; code ls; shell ls"},
		{ClaudeCode, "mcp__box__run", `{"sourceCode":"print(1)"}`, "code print(1); code print(1)"},
		{Copilot, "fs-read_file", `{"path":"~/f"}`, "read ~/f"},
	} {
		call, err := parse(test.agent, []byte(wrap(test.agent, "/p", test.tool, test.input)), []string{"HOME=/h"})
		if err != nil {
			t.Errorf("%s %s %s: %v", test.agent, test.tool, test.input, err)
		} else if got := describe(call); got != test.want || call.Session.ID != string(test.agent)+":s" || call.Session.Dir != "/p" {
			t.Errorf("%s %s %s:\n got %q in %+v\nwant %q", test.agent, test.tool, test.input, got, call.Session, test.want)
		}
	}
}

func TestWhoAsks(t *testing.T) {
	const cursor = `{"conversation_id":"s","cursor_version":"2","workspace_roots":["/p"],`
	bash := wrap(ClaudeCode, "/p", "Bash", `{"command":"ls"}`)
	for _, test := range []struct {
		agent                  Agent
		payload, variable, got string
		asks                   bool
	}{
		{ClaudeCode, bash, "CLAUDE_CODE_ENTRYPOINT=cli", "shell ls", true},
		{ClaudeCode, bash, "CLAUDE_CODE_ENTRYPOINT=sdk-cli", "shell ls", false},
		{ClaudeCode, `{"permission_mode":"dontAsk",` + bash[1:], "", "shell ls", false},
		{ClaudeCode, wrap(Cursor, "/p", "Shell", `{"command":"ls"}`), "", "shell ls", false},
		{Codex, bash, "", "shell ls", false},
		{Copilot, bash, "", "shell ls", true},
		{Cursor, cursor + `"hook_event_name":"beforeShellExecution","command":"ls","cwd":""}`, "", "shell ls", true},
		{Cursor, cursor + `"hook_event_name":"beforeMCPExecution","command":"npx server","tool_name":"t","tool_input":"{\"cmd\":\"ls\"}"}`, "", "shell ls", true},
		{Cursor, cursor + `"hook_event_name":"beforeReadFile","file_path":"f","content":"x"}`, "", "read f", false},
	} {
		call, err := parse(test.agent, []byte(test.payload), []string{test.variable})
		if err != nil || call.Asks != test.asks || describe(call) != test.got {
			t.Errorf("%s %s %s: got %+v, %v", test.agent, test.variable, test.payload, call, err)
		}
	}
}

func TestChangingFolderKeepsTheProject(t *testing.T) {
	call, err := parse(ClaudeCode, []byte(wrap(ClaudeCode, "/q", "Bash", `{"command":"ls"}`)), []string{"CLAUDE_PROJECT_DIR=/p"})
	if err != nil || call.Session.Dir != "/p" || describe(call) != "shell ls in /q" {
		t.Errorf("got %+v, %v", call, err)
	}
}

func TestCodexWorkdirKeepsTheProject(t *testing.T) {
	project := t.TempDir()
	t.Chdir(project)
	if err := os.WriteFile("transcript", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	call, err := parse(Codex, []byte(`{"transcript_path":"transcript",`+wrap(Codex, "/q", "Bash", `{"command":"ls"}`)[1:]), nil)
	if err != nil || call.Session.Dir != project || describe(call) != "shell ls in /q" {
		t.Errorf("got %+v, %v", call, err)
	}
}

func TestBadCalls(t *testing.T) {
	for _, test := range []struct {
		agent         Agent
		payload, want string
	}{
		{ClaudeCode, wrap(ClaudeCode, "/p", "Bash", `{}`), "the call to Bash has no command"},
		{ClaudeCode, wrap(ClaudeCode, "/p", "Bash", `null`), "has no command"},
		{ClaudeCode, wrap(ClaudeCode, "/p", "Bash", `{"command":["ls"]}`), "command is not a string"},
		{ClaudeCode, wrap(ClaudeCode, "/p", "Bash", `7`), "tool_input is not a JSON object"},
		{ClaudeCode, wrap(ClaudeCode, "p", "Bash", `{"command":"ls"}`), "not an absolute"},
		{ClaudeCode, wrap(ClaudeCode, "/p", "mcp__s__t", `{"urls":[`+strings.Repeat(`"a",`, MaxArguments)+`"a"]}`), "over 1000"},
		{Codex, wrap(Codex, "/p", "apply_patch", `{"command":"no patch"}`), "the patch cannot be read"},
		{Codex, wrap(Codex, "/p", "Bash", `{"command":"make-patch | apply_patch"}`), "only the shell knows"},
		{Cursor, wrap(Cursor, "/p", "Write", `{"file_path":"a","path":"b","content":""}`), "file_path and path disagree"},
	} {
		if _, err := parse(test.agent, []byte(test.payload), nil); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.200s: got %v, want %q", test.payload, err, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for i, agent := range Agents() {
		f.Add(uint8(i), wrap(agent, "/p", "mcp__s__t", `{"url":"file:///a","cmd":["a"],"x":[{"path":"/b"}]}`))
	}
	f.Fuzz(func(t *testing.T, which uint8, payload string) {
		call, err := parse(Agents()[int(which)%len(Agents())], []byte(payload), nil)
		if err == nil && (!strings.HasPrefix(call.Session.Dir, "/") || !slices.Contains(Agents(), call.Agent)) {
			t.Errorf("got %+v", call)
		}
	})
}
