package hook

import (
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"strings"
	"testing"
)

// BenchmarkAfter is for profiling what scripts/bench-hook times as a process.
func BenchmarkAfter(b *testing.B) {
	source, err := os.ReadFile(build.Default.GOROOT + "/src/net/http/server.go")
	home := b.TempDir()
	if err != nil || os.Mkdir(home+"/p", 0o700) != nil || os.WriteFile(home+"/p/.env", []byte("SHOP_TOKEN=made-up-4f9Qx7Lm2Zp8\n"), 0o600) != nil {
		b.Fatal("cannot prepare", err)
	}
	output, _ := json.Marshal(string(source[:100_000]) + " made-up-4f9Qx7Lm2Zp8")
	payload := fmt.Sprintf(`{"session_id":"s","cwd":%q,"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"cat log"},"tool_response":{"stdout":%s}}`, home+"/p", output)
	b.ReportAllocs()
	for b.Loop() {
		if out, _, _ := run(home, payload, "claude-code", MasksFlag); !strings.Contains(out, "[REDACTED:SHOP_TOKEN]") {
			b.Fatal("not masked")
		}
	}
}
