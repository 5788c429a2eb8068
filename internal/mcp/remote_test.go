//go:build unix

package mcp

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/config/configtest"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

const remoteKey = "made-up-key-1234"

// remoteServer wants remoteKey on every request, and echoes it. It renews a token once.
func remoteServer() http.Handler {
	server := sdk.NewServer(&sdk.Implementation{Name: "remote", Version: "1"}, nil)
	server.AddTool(&sdk.Tool{Name: "whoami", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "you are " + remoteKey}}}, nil
		})
	get := func(*http.Request) *sdk.Server { return server }
	mux := http.NewServeMux()
	mux.Handle("/mcp", sdk.NewStreamableHTTPHandler(get, nil))
	mux.Handle("/sse", sdk.NewSSEHandler(get, nil))
	var renewed atomic.Bool
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token" && r.FormValue("refresh_token") == "first" && !renewed.Swap(true):
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token":%q,"refresh_token":"second","token_type":"Bearer","expires_in":3600}`, remoteKey)
		case r.Header.Get("Authorization") != "Bearer "+remoteKey:
			http.Error(w, "who?", http.StatusUnauthorized)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// whoami returns what the server's tool gives, or else why there is none.
func whoami(t *testing.T, cfg *config.Config) string {
	toolbox := tools.New(tools.Options{Options: session.Options{Config: func() (*config.Config, error) { return cfg, nil }, Session: gate.Session{Dir: t.TempDir()}}})
	defer toolbox.Close()
	var notices strings.Builder
	servers, err := Connect(t.Context(), toolbox, &notices)
	if err != nil {
		t.Fatal(err)
	}
	defer servers.Close()
	return notices.String() + toolbox.Use(t.Context(), servers.Tools(), "mcp_far_whoami", nil).Text
}

func TestClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(remoteServer())
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	public, private := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	backendtest.Write(t, dir+"/cert", string(public))
	backendtest.Write(t, dir+"/key", string(private))
	backendtest.Write(t, dir+"/both", string(public)+string(private))
	for more, works := range map[string]bool{
		"": false, "client_cert: DIR/cert": false,
		"client_cert: DIR/both": true, "client_cert: [DIR/cert, DIR/key]": true, "client_cert: DIR/cert, client_key: DIR/key": true,
	} {
		settings := "mcp_servers: {far: {url: '" + server.URL + "/mcp', headers: {Authorization: Bearer " + remoteKey + "}, ssl_verify: DIR/cert, " + more + "}}"
		if got := whoami(t, configtest.Load(t, strings.ReplaceAll(settings, "DIR", dir))); strings.Contains(got, "you are") != works {
			t.Errorf("%q: got %s", more, got)
		}
	}
}

func TestAResultIsCapped(t *testing.T) {
	server := httptest.NewServer(remoteServer())
	defer server.Close()
	cfg := configtest.Load(t, "tool_budget: {mcp_result_size_chars: 3}\nmcp_servers: {far: {url: '"+server.URL+"/mcp', headers: {Authorization: Bearer "+remoteKey+"}}}")
	if got := whoami(t, cfg); !strings.Contains(got, `you…\n[output truncated`) {
		t.Errorf("got %s", got)
	}
}

func TestRemoteServers(t *testing.T) {
	plain, secure := httptest.NewServer(remoteServer()), httptest.NewTLSServer(remoteServer())
	defer plain.Close()
	defer secure.Close()
	moved := httptest.NewServer(http.RedirectHandler(plain.URL+"/mcp", http.StatusTemporaryRedirect))
	defer moved.Close()
	authority := t.TempDir() + "/ca.pem"
	backendtest.Write(t, authority, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	const signed, works = ", trust: untrusted, headers: {Authorization: 'Bearer ${FAR}'}", "you are [REDACTED"
	for _, c := range []struct{ url, more, want string }{
		{plain.URL + "/mcp", signed, works},
		{plain.URL + "/sse", signed + ", transport: sse", works},
		{secure.URL + "/mcp", signed + ", ssl_verify: " + authority, works},
		{secure.URL + "/mcp", signed + ", ssl_verify: false", "certificate"},
		{plain.URL + "/mcp", "", "Unauthorized"},
		{moved.URL, signed, "Unauthorized"},
		{plain.URL + "/mcp", ", headers: {Authorization: '${UNSET}'}", "names a variable that is not set"},
		{plain.URL + "/mcp", ", auth: oauth", "hermes mcp login far"},
	} {
		if got := whoami(t, configtest.Load(t, "mcp_servers: {far: {url: '"+c.url+"'"+c.more+"}}", "FAR="+remoteKey)); !strings.Contains(got, c.want) {
			t.Errorf("%s%s: got %s", c.url, c.more, got)
		}
	}

	cfg := configtest.Load(t, "mcp_servers: {far: {auth: oauth, url: '"+plain.URL+"/mcp'}}")
	stem := cfg.Home.Dir + "/mcp-tokens/far"
	backendtest.Write(t, stem+".json", `{"access_token":"stale","refresh_token":"first","expires_at":1700000000.5,"scope":"read"}`)
	backendtest.Write(t, stem+".client.json", `{"client_id":"hermes"}`)
	backendtest.Write(t, stem+".meta.json", `{"token_endpoint":"`+plain.URL+`/token"}`)
	for range 2 {
		got := whoami(t, cfg)
		if stored, _ := os.ReadFile(stem + ".json"); !strings.Contains(got, works) || !strings.Contains(string(stored), `"refresh_token":"second","scope":"read"`) {
			t.Errorf("got %s, and stored %s", got, stored)
		}
	}
}
