package proxy

import (
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/backend/backendtest"
)

// run starts a real client with the environment for inside. Names under .test lead nowhere without the proxy.
func (r *rig) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		backendtest.Skip(t, program+" is not installed")
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Dir = append([]string{"GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "npm_config_update_notifier=false"}, r.inside...), t.TempDir()
	output, _ := cmd.CombinedOutput()
	return string(output)
}

func TestCurl(t *testing.T) {
	r, placeholder := shopRig(t, shop)
	r.serve("docs.test", hello)
	curl := func(args ...string) string {
		return r.run(t, "curl", append([]string{"-sSi", "--compressed"}, args...)...)
	}
	want(t, curl("-H", "Authorization: Bearer "+placeholder, "https://shop.test"), "x-seen: Bearer "+placeholder, "welcome")
	want(t, curl("--http1.1", "-u", "ann:"+placeholder, "-d", strings.Repeat("x", 5000), "-H", "Expect: 100-continue", "https://shop.test"), "welcome", "xxx")
	want(t, curl("-x", "socks5h://"+r.address, "-u", "ann:"+placeholder, "https://shop.test"), "welcome")
	want(t, curl("-I", "https://shop.test"), " 401")
	want(t, curl("https://docs.test", "http://docs.test/plain"), "hello from docs.test/", "hello from docs.test/plain")
	want(t, curl("--proxytunnel", "-u", "ann:"+placeholder, "http://docs.test"), "not bound to docs.test:80")
	want(t, curl("https://other.test"), "other.test:443 is not listed")
}

func TestPython(t *testing.T) {
	r, placeholder := shopRig(t, shop)
	want(t, r.run(t, "python3", "-c", `
import os, ssl, urllib.request as web
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
print(web.urlopen(web.Request("https://shop.test", headers={"Authorization": "Bearer " + os.environ["SHOP_TOKEN"]}), context=context).read())
web.urlopen("https://other.test")`), "welcome, Bearer "+placeholder, "other.test:443 is not listed")
}

// The tunnel is made by hand, since Node heeds the proxy variables only from version 22.21.
func TestNode(t *testing.T) {
	r, placeholder := shopRig(t, shop)
	want(t, r.run(t, "node", "-e", `
const proxy = new URL(process.env.HTTPS_PROXY)
http.request({host: proxy.hostname, port: proxy.port, method: "CONNECT", path: "shop.test:443"}).on("connect", (_, socket) => {
  const session = http2.connect("https://shop.test", {createConnection: () => tls.connect({socket, servername: "shop.test", ALPNProtocols: ["h2"]})})
  session.request({authorization: "Bearer " + process.env.SHOP_TOKEN}).on("end", () => session.close()).pipe(process.stdout)
}).end()`), "welcome, Bearer "+placeholder)
}

func TestNPM(t *testing.T) {
	r, placeholder := shopRig(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+shopKey {
			_, _ = w.Write([]byte(`{"username": "signed-in-as-ann"}`))
		}
	})
	want(t, r.run(t, "npm", "whoami", "--fetch-retries=0", "--registry=https://shop.test/", "--//shop.test/:_authToken="+placeholder), "signed-in-as-ann")
}

func TestGit(t *testing.T) {
	root, git := t.TempDir(), ""
	r, placeholder := shopRig(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != shopKey {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ann"}}).ServeHTTP(w, r)
	})
	git, _ = exec.LookPath("git")
	address, work, clone := "https://ann:"+placeholder+"@shop.test/shop.git", filepath.Join(root, "work"), filepath.Join(root, "clone")
	r.run(t, "git", "init", "--bare", "-b", "main", filepath.Join(root, "shop.git"))
	r.run(t, "git", "init", "-b", "main", work)
	must(0, os.WriteFile(filepath.Join(work, "notes"), []byte("pushed and cloned"), 0o600))
	r.run(t, "git", "-C", work, "add", ".")
	r.run(t, "git", "-C", work, "-c", "user.name=Ann", "-c", "user.email=ann@shop.test", "commit", "-m", "Add notes")
	output := r.run(t, "git", "-C", work, "push", address, "main") + r.run(t, "git", "clone", address, clone)
	notes, _ := os.ReadFile(filepath.Join(clone, "notes"))
	want(t, output+string(notes), "pushed and cloned")
}
