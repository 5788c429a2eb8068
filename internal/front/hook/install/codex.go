package install

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/toolcall"
)

// codexHook is a hook as Codex's app server lists it.
type codexHook struct {
	Key         string // FILE:EVENT:GROUP:HANDLER
	Command     string
	TrustStatus string
	Enabled     bool
}

// codexTrusts asks Codex, since its trust is a hash that only it can check.
// Where it is not on PATH, a record of trust for the file has to do.
func (m *Machine) codexTrusts(ctx context.Context, scope Scope) bool {
	file, _ := m.file(toolcall.Codex, scope) // Codex has both scopes
	config, _ := read(filepath.Join(m.folder(toolcall.Codex), "config.toml"))
	if !strings.Contains(config, "trusted_hash") {
		return false
	}
	codex := m.lookPath("codex")
	if codex == "" {
		return trustsAll(func(event string) bool { return strings.Contains(config, file+event) })
	}
	hooks, _ := m.codexHooks(ctx, codex) // no answer is no trust
	return trustsAll(func(event string) bool {
		return slices.ContainsFunc(hooks, func(h codexHook) bool {
			source, _, _ := strings.Cut(h.Key, event)
			return sameFile(source, file) && isOurs(h.Command) && h.Enabled && h.TrustStatus == "trusted"
		})
	})
}

func trustsAll(trusts func(event string) bool) bool {
	return trusts(":pre_tool_use:") && trusts(":post_tool_use:") && trusts(":user_prompt_submit:") && trusts(":stop:")
}

// oldestCodex is the first 0.x release known to give a command's own folder as cwd. 0.153 gives the session's.
const oldestCodex = 177

func (m *Machine) codexIsOld(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, m.lookPath("codex"), "--version")
	cmd.Env, cmd.WaitDelay = m.Environ, time.Second
	out, _ := cmd.Output() // then its version is not known
	var minor int
	_, err := fmt.Sscanf(string(out), "codex-cli 0.%d", &minor)
	return err == nil && 0 < minor && minor < oldestCodex
}

func (m *Machine) codexHooks(ctx context.Context, codex string) ([]codexHook, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, codex, "app-server")
	cmd.Env, cmd.WaitDelay = m.Environ, time.Second
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { replies.Close() })()
	defer func() {
		requests.Close() // it ends with its input
		_ = cmd.Wait()
	}()
	fmt.Fprintln(requests, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"herma","version":"0"}}}`)
	fmt.Fprintln(requests, `{"id":2,"method":"hooks/list","params":{"cwds":[`+jsonText(m.Project, "", "")+`]}}`)
	for decoder := json.NewDecoder(replies); ; {
		var reply struct {
			ID     json.RawMessage
			Result struct{ Data []struct{ Hooks []codexHook } }
		}
		if err := decoder.Decode(&reply); err != nil {
			return nil, err
		}
		if string(reply.ID) == "2" {
			var hooks []codexHook
			for _, folder := range reply.Result.Data {
				hooks = append(hooks, folder.Hooks...)
			}
			return hooks, nil
		}
	}
}
