package webhook

import (
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const maxSkewSeconds = 300

// signed checks the first scheme that is present. Falling back to another
// would let a replay shed its timestamp.
func signed(h http.Header, body []byte, secret string, now time.Time) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return len(h.Values(name)) > 0 })
	}
	digest := func(prefix string) string { return hex.EncodeToString(platform.Sign(secret, prefix, body)) }
	switch {
	case has("svix-id", "svix-timestamp", "svix-signature"):
		return signedSvix(h, "svix-", body, secret, now)
	case has("webhook-id", "webhook-timestamp", "webhook-signature"):
		return signedSvix(h, "webhook-", body, secret, now)
	case has("linear-signature"):
		return platform.Same(h.Get("linear-signature"), digest(""))
	case has("X-Hub-Signature-256"):
		return platform.Same(h.Get("X-Hub-Signature-256"), "sha256="+digest(""))
	case has("X-Gitlab-Token"):
		return platform.Same(h.Get("X-Gitlab-Token"), secret)
	case has("X-Webhook-Signature-V2"):
		stamp := h.Get("X-Webhook-Timestamp")
		return fresh(stamp, now) && platform.Same(h.Get("X-Webhook-Signature-V2"), digest(stamp+"."))
	}
	return platform.Same(h.Get("X-Webhook-Signature"), digest(""))
}

func signedSvix(h http.Header, prefix string, body []byte, secret string, now time.Time) bool {
	if encoded, ok := strings.CutPrefix(secret, "whsec_"); ok {
		key, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(key) == 0 {
			return false
		}
		secret = string(key)
	}
	id, stamp := h.Get(prefix+"id"), h.Get(prefix+"timestamp")
	want := "v1," + base64.StdEncoding.EncodeToString(platform.Sign(secret, id+"."+stamp+".", body))
	return id != "" && fresh(stamp, now) &&
		slices.ContainsFunc(strings.Fields(h.Get(prefix+"signature")), func(given string) bool { return platform.Same(given, want) })
}

func fresh(stamp string, now time.Time) bool {
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	return err == nil && seconds >= now.Unix()-maxSkewSeconds && seconds <= now.Unix()+maxSkewSeconds
}
