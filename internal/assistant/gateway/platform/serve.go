package platform

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/net/netutil"
)

// The limits of every HTTP listener.
const (
	HeaderTimeout  = 10 * time.Second
	RequestTimeout = 30 * time.Second // to send a whole request, or to take a reply
	MaxHeaderBytes = 32 << 10
	MaxConnections = 2048

	shutdownGrace = 5 * time.Second
)

// Serve answers HTTP at an address, and GET /health, until ctx ends. It tries
// again while the address is taken.
func (l Link) Serve(ctx context.Context, h Handler, address string, mux *http.ServeMux) error {
	return l.Keep(ctx, h, func(ctx context.Context, h Handler) error {
		return l.Listen(ctx, address, mux, func() error { h.State(l.Name, nil); return nil })
	})
}

// Listen is one attempt of Serve. It calls ready once the address is bound.
func (l Link) Listen(ctx context.Context, address string, mux *http.ServeMux, ready func() error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	defer listener.Close()
	if err := ready(); err != nil {
		return err
	}
	return l.serve(ctx, listener, mux)
}

func (l Link) serve(ctx context.Context, listener net.Listener, mux *http.ServeMux) error {
	front := http.NewServeMux()
	front.Handle("/", mux)
	front.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		WriteJSON(w, http.StatusOK, map[string]string{"status": "ok", "platform": l.Name})
	})
	return l.ServeOn(ctx, listener, front)
}

// ServeOn answers HTTP on a listener, within the limits, until ctx ends.
func (l Link) ServeOn(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: HeaderTimeout,
		ReadTimeout:       RequestTimeout,
		WriteTimeout:      2 * RequestTimeout, // It starts before the body is read.
		IdleTimeout:       RequestTimeout,
		MaxHeaderBytes:    MaxHeaderBytes,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(l.Options.Log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(netutil.LimitListener(listener, MaxConnections)) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		return server.Shutdown(grace)
	}
}

// Refusal is why an HTTP request is turned away.
type Refusal struct {
	Status int
	Reason string
}

// Write answers with the refusal.
func (r *Refusal) Write(w http.ResponseWriter) {
	WriteJSON(w, r.Status, map[string]string{"error": r.Reason})
}

// ReadBody reads a request's body of up to limit bytes.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int) ([]byte, *Refusal) {
	tooLarge := &Refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d bytes", limit)}
	if r.ContentLength > int64(limit) {
		w.Header().Set("Connection", "close")
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(limit)))
	_, over := errors.AsType[*http.MaxBytesError](err)
	switch {
	case over:
		return nil, tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, &Refusal{http.StatusRequestTimeout, fmt.Sprintf("the request took over %s to arrive", RequestTimeout)}
	case err != nil:
		return nil, &Refusal{http.StatusBadRequest, "the body could not be read"}
	}
	return body, nil
}

// WriteJSON answers with a value.
func WriteJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // A client that has left cannot be told.
}

// Sign is HMAC-SHA256 over a prefix and a body.
func Sign(key, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}

// Same compares with a secret, in a time that tells nothing of it. An empty
// secret matches nothing.
func Same(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return hmac.Equal(a[:], b[:]) && secret != ""
}
