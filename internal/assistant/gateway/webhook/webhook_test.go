package webhook_test

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/gateway/webhook"
	"github.com/herma-guard/herma/internal/config/configtest"
)

const settings = `
platforms:
  webhook:
    enabled: true
    extra:
      host: 127.0.0.1
      secret: shared
      max_body_bytes: 200
      routes:
        plain: {}
        svix: {secret: whsec_c2hhcmVk}
        open: {secret: INSECURE_NO_AUTH}
        closed: {enabled: false}
        ci: {events: [push], prompt: "{repo.name} {commits.1} {id} {missing} {a b} {", deliver: slack, deliver_extra: {chat_id: C1}}
        alert: {prompt: "{__raw__}", deliver: slack, deliver_only: true}
`

type rig struct {
	*pt.Recorder
	t         *testing.T
	adapter   platform.Adapter
	url, home string
	log       pt.Log
	down      atomic.Bool
	sent      atomic.Int32
	forwarded chan string
}

func start(t *testing.T) *rig {
	port := pt.FreePort(t)
	cfg := configtest.Load(t, settings, "WEBHOOK_PORT="+port)
	r := &rig{t: t, url: "http://127.0.0.1:" + port + "/webhooks/", home: cfg.Home.Dir, forwarded: make(chan string, 9)}
	var err error
	r.adapter, err = webhook.New(cfg.Platform(webhook.Name), r.log.Options(), func(_ context.Context, to platform.Chat, text string) error {
		if r.down.Load() {
			return errors.New("down")
		}
		r.forwarded <- to.Platform + ":" + to.ID + ":" + text
		return nil
	})
	pt.Must(t, err)
	r.Recorder = pt.Run(t, r.adapter)
	return r
}

func (r *rig) expect(status int, word, route, body string, headers ...string) {
	// Each comes from another address, as if through a proxy, so that no refusal shuts out the next.
	headers = append([]string{"X-Forwarded-For", "192.0.2." + strconv.Itoa(int(r.sent.Add(1)))}, headers...)
	r.t.Helper()
	if got, answer := pt.Deliver(r.t, r.url+route, []byte(body), headers...); got != status || !strings.Contains(answer, word) {
		r.t.Errorf("%s %q: got %d %s, want %d %s", route, headers, got, answer, status, word)
	}
}

func digest(text string) string {
	return strings.TrimPrefix(pt.HubSignature("shared", []byte(text)), "sha256=")
}

func svix(prefix, id, stamp string) []string {
	mac, _ := hex.DecodeString(digest(id + "." + stamp + ".{}"))
	return []string{prefix + "-id", id, prefix + "-timestamp", stamp, prefix + "-signature", "v1,b2xk v1," + base64.StdEncoding.EncodeToString(mac)}
}

func token(more ...string) []string { return append(more, "X-Gitlab-Token", "shared") }

func TestSignatures(t *testing.T) {
	r := start(t)
	stamp := func(offset int64) string { return strconv.FormatInt(time.Now().Unix()+offset, 10) }
	v2 := func(at string) []string {
		return []string{"X-Webhook-Signature-V2", digest(at + ".{}"), "X-Webhook-Timestamp", at}
	}
	v1 := []string{"X-Webhook-Signature", digest("{}")}
	for _, headers := range [][]string{
		svix("svix", "a", stamp(0)), svix("webhook", "b", stamp(-200)), v2(stamp(200)), v1,
		{"Linear-Signature", digest("{}")}, {"X-Hub-Signature-256", "sha256=" + digest("{}")},
	} {
		r.expect(401, "signature", "plain", "{ }", headers...)
		r.expect(202, "accepted", "plain", "{}", headers...)
	}
	r.expect(202, "accepted", "svix", "{}", svix("svix", "c", stamp(0))...)
	for _, headers := range [][]string{
		nil, {"X-Gitlab-Token", "share"}, svix("svix", "d", stamp(-400)), v2(stamp(400)), v2("-9223372036854775808"),
		append(v2(stamp(-400)), v1...), token("X-Hub-Signature-256", ""),
	} {
		r.expect(401, "signature", "plain", "{}", headers...)
	}
}

func TestDelivery(t *testing.T) {
	r := start(t)
	const body = `{"repo": {"name": "{id}"}, "commits": ["a", "b"], "id": 12345678901234567890}`
	r.expect(200, "ignored", "ci", body, token("X-GitHub-Event", "star")...)
	r.expect(202, "accepted", "ci", body, token("X-GitHub-Event", "push", "X-GitHub-Delivery", "d:1")...)
	r.expect(200, "duplicate", "ci", body, token("X-GitHub-Event", "push", "X-GitHub-Delivery", "d:1")...)
	m := r.NextMessage()
	pt.Same(t, "message", []any{m.Chat.ID, m.Authorized, m.Text}, []any{"webhook:ci:d:1", true, "{id} b 12345678901234567890 {missing} {a b} {"})
	_, err := r.adapter.Send(t.Context(), m.Chat, "built")
	pt.Must(t, err)
	pt.Same(t, "forwarded", <-r.forwarded, "slack:C1:built")

	r.expect(202, `"event":"ping"`, "open", "type=ping", "Content-Type", "application/x-www-form-urlencoded")
	_, err = r.adapter.Send(t.Context(), r.NextMessage().Chat, "pong")
	pt.Same(t, "logged", []any{err, strings.Contains(r.log.String(), "text=pong")}, []any{nil, true})

	r.down.Store(true)
	r.expect(502, "", "alert", "[1]", token("X-Request-ID", "1")...)
	r.down.Store(false)
	r.expect(200, "delivered", "alert", "[1]", token("X-Request-ID", "1")...)
	pt.Same(t, "forwarded", <-r.forwarded, "slack::[1]")
}

func TestRefusals(t *testing.T) {
	r := start(t)
	r.expect(404, "route", "nothing", "{}", token()...)
	r.expect(403, "disabled", "closed", "{}", token()...)
	r.expect(403, "web page", "open", "{}", "Origin", "https://example.com")
	r.expect(400, "JSON", "ci", "{", token()...)
	r.expect(413, "200 bytes", "ci", strings.Repeat(" ", 201), token()...)
	for range 30 {
		r.expect(401, "", "plain", "{}")
		r.expect(202, "", "plain", "{}", token()...)
	}
	pt.Eventually(t, "the limit is reached", func() bool {
		status, _ := pt.Deliver(t, r.url+"plain", []byte("{}"), token()...)
		return status == 429
	})
	r.expect(200, "ignored", "ci", "{}", token()...)
}

func TestSubscriptionsTakeEffectAtOnce(t *testing.T) {
	r := start(t)
	for text, status := range map[string]int{`{"late": {"prompt": "\ud83d\ude00"}}`: 202, `{"late": {"secret": "new"}}`: 401, `{}`: 404, `{`: 503} {
		pt.Must(t, os.WriteFile(filepath.Join(r.home, "webhook_subscriptions.json"), []byte(text), 0o600))
		r.expect(status, "", "late", "{}", token()...)
	}
}

func TestUnsafeRoutesDoNotStart(t *testing.T) {
	for route, want := range map[string]string{
		"{}": "no secret", "{secret: INSECURE_NO_AUTH}": "127.0.0.1", `{secret: "${UNSET}"}`: "not set", "{secret: s, deliver_only: true}": "deliver",
	} {
		_, err := webhook.New(configtest.Load(t, "platforms: {webhook: {enabled: true, routes: {a: "+route+"}}}").Platform(webhook.Name), platform.Options{}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error about %q", route, err, want)
		}
	}
}
