package platformtest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"
)

// Deliver posts JSON, with headers as name and value in turn. Like a platform,
// it tries again while nothing listens. It may be called from any goroutine.
func Deliver(t testing.TB, url string, body []byte, headers ...string) (status int, answer string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(Second) {
		status, answer, err := post(url, body, headers)
		if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" && time.Now().Before(deadline) {
			continue
		}
		if err != nil {
			t.Error(err)
		}
		return status, answer
	}
}

func post(url string, body []byte, headers []string) (int, string, error) {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if len(body) > 1<<20 { // so that a refusal is read, not lost to a reset
		request.Header.Set("Expect", "100-continue")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: patience}}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, string(answer), err
}

// HubSignature is the X-Hub-Signature-256 of a body, as GitHub and Meta send it.
func HubSignature(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
