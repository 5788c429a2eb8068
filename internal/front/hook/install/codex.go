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
		return strings.Contains(config, file+":pre_tool_use:")
	}
	hooks, _ := m.codexHooks(ctx, codex) // no answer is no trust
	return slices.ContainsFunc(hooks, func(h codexHook) bool {
		source, _, _ := strings.Cut(h.Key, ":pre_tool_use:")
		return sameFile(source, file) && isOurs(h.Command) && h.Enabled && h.TrustStatus == "trusted"
	})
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
