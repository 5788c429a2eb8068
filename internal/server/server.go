// Package server is herma's web page and its API: for one person on a home's files, or for a team on PostgreSQL.
//
// routes.go lists all that can be asked for, and who may. Each page has a small file, and a template of the same name.
// Pages only read. What changes something is a call of the JSON API, which static/app.js makes of a form.
package server

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/herma-guard/herma/internal/retry"
	"github.com/herma-guard/herma/internal/server/db"
)

// Server is one replica.
type Server struct {
	Options
	db       *db.DB
	inbox    inbox
	index    *logIndex // nil for a team
	provider *provider // nil if people sign in by a link
	listener net.Listener
	origin   *url.URL
	pages    *pages
	metrics  *meters
	limits   limits

	// salt makes a home's sessions end with the process, after which another program can take its port.
	salt     string
	link     link
	policy   atomic.Pointer[parsedPolicy]
	stopping chan struct{}
}

// Listen takes the address, and makes the server ready. It refuses to expose it without sign-in and encryption.
func Listen(ctx context.Context, store *db.DB, options Options) (_ *Server, err error) {
	s := &Server{Options: options, db: store, inbox: teamInbox{store}, limits: newLimits(), stopping: make(chan struct{})}
	if err := options.Check(); err != nil {
		return nil, err
	}
	if s.pages, err = loadPages(); err != nil {
		return nil, err
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", options.Address); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.listener.Close()
		}
	}()
	s.origin, s.metrics = options.origin(s.listener.Addr()), newMeters(s)
	if options.CertFile != "" {
		certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { // read each time, so that a renewal needs no restart
			pair, err := tls.LoadX509KeyPair(options.CertFile, options.KeyFile)
			return &pair, err
		}
		if _, err := certificate(nil); err != nil {
			return nil, err
		}
		s.listener = tls.NewListener(s.listener, &tls.Config{GetCertificate: certificate, NextProtos: []string{"h2", "http/1.1"}})
	}
	if options.OIDC.Issuer != "" {
		if s.provider, err = discover(ctx, options.OIDC, s.origin.String()+callbackPath); err != nil {
			return nil, err
		}
	}
	if options.Home != nil {
		s.salt, s.index = rand.Text(), &logIndex{db: store, config: options.Home.Config}
		s.inbox, err = openHomeInbox(ctx, options.Home)
	}
	return s, err
}

// Serve answers until ctx ends. Then it releases the calls that wait, and lets the others finish.
func (s *Server) Serve(ctx context.Context) error {
	defer s.inbox.close()
	web := &http.Server{
		Handler: s.protect(s.routes()), ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { s.keepUp(ctx) })
	running.Go(func() {
		<-ctx.Done()
		close(s.stopping)
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		if web.Shutdown(limited) != nil {
			web.Close()
		}
	})
	err := web.Serve(s.listener)
	stop()
	running.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// keepUp applies retention, and checks the chains.
func (s *Server) keepUp(ctx context.Context) {
	for ok := true; ok; ok = retry.Sleep(ctx, time.Hour) == nil {
		cutoff, err := s.index.catchUpAndBound(ctx, time.Now().Add(-s.Retention))
		broken, errVerify := s.db.VerifyDue(ctx)
		for _, machine := range broken {
			s.metrics.count(`herma_broken_chains_total`, 1)
			s.Log.Error("a machine's records have been tampered with", "machine", machine)
		}
		if err = errors.Join(err, errVerify, s.db.Prune(ctx, cutoff)); err != nil && ctx.Err() == nil {
			s.Log.Error("upkeep failed", "error", err)
		}
	}
}
