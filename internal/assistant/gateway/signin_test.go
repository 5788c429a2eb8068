//go:build unix

package gateway

import (
	"fmt"
	"os"
	"strings"
	"testing"

	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/audit"
)

func TestTheLogSaysWhoCameAndWhoFailed(t *testing.T) {
	const key = "made-up-key-of-the-build"
	api, hook := pt.FreePort(t), pt.FreePort(t)
	r := start(t, "platforms: {webhook: {enabled: true, host: 127.0.0.1, port: "+hook+", routes: {ci: {secret: made-up-secret}}}}\n",
		"API_SERVER_ENABLED=true", "API_SERVER_PORT="+api, "API_SERVER_KEY_BUILD="+key)
	ask := func(key string) (int, string) {
		return pt.Deliver(t, "http://127.0.0.1:"+api+"/v1/chat/completions", []byte(`{"messages":[{"role":"user","content":"do run echo `+key+`"}]}`), "Authorization", "Bearer "+key)
	}
	ask(key)
	for i := range 30 {
		status, _ := ask(fmt.Sprint("guess-", i))
		pt.Same(t, "status", status, []int{401, 429, 429}[i/10])
	}
	pt.Deliver(t, "http://127.0.0.1:"+hook+"/webhooks/ci", []byte("{}"), "X-Hub-Signature-256", "sha256=00")
	r.private(9).say("hello").gets("pairing code")
	data, _ := os.ReadFile(audit.Log{Home: r.home.Dir}.Path())
	for part, want := range map[string]int{
		`"user":"api_server:api:build"`: 1, `"event":"sign-in","via":"api_server"`: 10, `"event":"sign-in","via":"webhook"`: 1,
		`"user":"telegram:` + r.User(9) + `"`: 2, "guess-": 0, key: 0,
	} {
		if got := strings.Count(string(data), part); got != want {
			t.Errorf("%s is there %d times:\n%s", part, got, data)
		}
	}
}
