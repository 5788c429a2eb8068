// Package cloud holds what the backends for hosted sandboxes share.
package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/retry"
)

const (
	attempts     = 4
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute // Daytona counts calls by the minute
	callTimeout  = 2 * time.Minute
	maxReply     = 1 << 20
)

// API calls one service with a bearer token.
type API struct {
	Service string // in messages
	Token   string
	Setting string // the variables to check when the token is refused
}

// Request is one call.
type Request struct {
	Method, URL string
	Header      map[string]string
	JSON        any // the body, unless it is nil
	Body        []byte
	// Once marks a call that must not take effect twice. It is repeated only
	// when the service says that it turned the call away.
	Once bool
}

// StatusError is a reply that is not a success.
type StatusError struct {
	Status int
	Body   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("HTTP %d %.300s", e.Status, remote.OneLine(e.Body))
}

// Status returns the HTTP status behind an error, or 0.
func Status(err error) int {
	if status := (*StatusError)(nil); errors.As(err, &status) {
		return status.Status
	}
	return 0
}

// CheckURL refuses an address to which a token would travel in the clear.
func CheckURL(text string) error {
	u, err := url.Parse(text)
	if err == nil && u.Host != "" {
		address, _ := netip.ParseAddr(u.Hostname())
		if u.Scheme == "https" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost") {
			return nil
		}
	}
	return fmt.Errorf("%q is not an https address", text)
}

// HTTP returns a client that follows no redirect, which could repeat a call or move the token.
func HTTP() *http.Client {
	return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Call makes a call, and decodes its JSON reply into reply unless that is nil.
func (a API) Call(ctx context.Context, request Request, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := a.Stream(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxReply))
	if err == nil && reply != nil {
		err = json.Unmarshal(data, reply)
	}
	if err != nil {
		return fmt.Errorf("reading a reply of %s: %w", a.Service, err)
	}
	return nil
}

// Stream makes a call, and returns the body of its reply.
func (a API) Stream(ctx context.Context, request Request) (io.ReadCloser, error) {
	body, err := retry.Do(ctx, retry.Policy{Tries: attempts, First: firstBackoff, Longest: maxBackoff}, func() (io.ReadCloser, error) {
		body, after, err := a.send(ctx, request)
		if status := Status(err); status == http.StatusTooManyRequests || err != nil && !request.Once && (status == 0 || status >= 500) {
			err = &retry.Later{Cause: err, After: after}
		}
		return body, err
	})
	if err != nil {
		return nil, a.explain(err)
	}
	return body, nil
}

func (a API) explain(err error) error {
	switch Status(err) {
	case 0:
		return fmt.Errorf("cannot reach %s: check the network and HTTPS_PROXY (%w)", a.Service, err)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s refused the call: check %s (%w)", a.Service, a.Setting, err)
	}
	return fmt.Errorf("%s: %w", a.Service, err)
}

func (a API) send(ctx context.Context, request Request) (_ io.ReadCloser, retryAfter time.Duration, err error) {
	if request.JSON != nil {
		if request.Body, err = json.Marshal(request.JSON); err != nil {
			return nil, 0, err
		}
	}
	r, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body))
	if err != nil {
		return nil, 0, err
	}
	r.Header.Set("Authorization", "Bearer "+a.Token)
	r.Header.Set("Content-Type", "application/json")
	for name, value := range request.Header {
		r.Header.Set(name, value)
	}
	reply, err := HTTP().Do(r)
	if err != nil {
		return nil, 0, err
	}
	if reply.StatusCode/100 == 2 {
		return reply.Body, 0, nil
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(reply.Body, 4<<10)) // the status says enough without it
	return nil, askedPause(reply.Header), &StatusError{reply.StatusCode, string(text)}
}

// askedPause also reads Daytona's headers, which name the limit, as Retry-After-Sandbox-Create does.
func askedPause(header http.Header) (longest time.Duration) {
	for name := range header {
		if strings.HasPrefix(name, "Retry-After") {
			longest = max(longest, retry.After(header.Get(name)))
		}
	}
	return longest
}

// Every calls do at intervals until stop is called, which waits for it.
func Every(interval time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for retry.Sleep(ctx, interval) == nil {
			do(ctx)
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
