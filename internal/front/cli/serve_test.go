//go:build unix

package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestServeFromTheLinkToAGrantAndBack(t *testing.T) {
	d := newDesk(t)
	serve := d.command("serve")
	stdout, _ := serve.StdoutPipe()
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = serve.Process.Kill() })
	first, _ := bufio.NewReader(stdout).ReadString('\n')
	link := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)(/\S+)`).FindStringSubmatch(first)
	if link == nil {
		t.Fatalf("the first line is %q", first)
	}
	var session struct{ Token string }
	call := func(status int, method, path, body string) []byte {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), method, link[1]+path, strings.NewReader(body))
		request.Header = http.Header{"Accept": {"application/json"}, "Authorization": {"Bearer " + session.Token}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		if response.StatusCode != status {
			t.Fatalf("%s: %d %s", path, response.StatusCode, reply)
		}
		return reply
	}
	call(200, "GET", "/healthz", "")
	call(401, "GET", "/api/v1/requests", "")
	_ = json.Unmarshal(call(200, "GET", link[2], ""), &session)

	hook := d.command("hook", "codex")
	event, _ := json.Marshal(map[string]any{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": d.project, "tool_name": "Bash", "tool_input": map[string]string{"command": "rm -r old"}})
	hook.Stdin = strings.NewReader(string(event))
	refusal, _ := hook.CombinedOutput()
	d.holds(string(refusal), "is waiting as request")
	var listed []struct{ ID, Digest string }
	_ = json.Unmarshal(call(200, "GET", "/api/v1/requests", ""), &listed)
	call(200, "POST", "/api/v1/requests/"+listed[0].ID+"/answer", `{"choice": "always", "digest": "`+listed[0].Digest+`"}`)
	d.output(0, "check", "--", "rm -r old")
	_ = json.Unmarshal(call(200, "GET", "/api/v1/grants", ""), &listed)
	call(409, "POST", "/api/v1/grants/files.recursive-delete/revoke", "")
	call(200, "POST", "/api/v1/grants/"+listed[0].ID+"/revoke", "")
	d.output(3, "check", "--", "rm -r old")

	_ = serve.Process.Signal(syscall.SIGTERM)
	if err := serve.Wait(); err != nil {
		t.Error("it did not stop gracefully:", err)
	}
	d.holds(d.output(2, "serve", "--listen", "0.0.0.0:0"), "have to sign in")
	d.holds(d.output(2, "serve", "--database", ""), "postgres://")
}

func TestTheDeploymentsGiveFlagsThatServeTakes(t *testing.T) {
	for _, name := range []string{"compose.yaml", "kubernetes.yaml"} {
		text, err := os.ReadFile(repository + "/packaging/server/" + name)
		flags := regexp.MustCompile(`(?m)^ +- (--[a-z-]+)=`).FindAllStringSubmatch(string(text), -1)
		if len(flags) == 0 {
			t.Error(name, "has no flags", err)
		}
		for _, flag := range flags {
			if err := checkUsage("serve " + flag[1]); err != nil {
				t.Error(name, err)
			}
		}
	}
}
