package server

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	local "github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/server/db"
)

// Home is one person's machine, with what the command line knows how to do there.
type Home struct {
	Dir     string // where the server was started
	Config  func() (*config.Config, error)
	Grants  func() ([]Grant, error)
	Revoke  func(id string) error
	Examine func(context.Context) ([]Check, error)
}

// homeInbox is the [inbox] that hooks on this machine ask.
type homeInbox struct {
	box  *local.Inbox
	home *Home

	mutex sync.Mutex
	leave func() // nil while nobody attends
	timer *time.Timer
}

func openHomeInbox(ctx context.Context, home *Home) (inbox, error) {
	cfg, err := home.Config()
	if err != nil {
		return nil, err
	}
	box, err := local.Open(ctx, cfg.Home)
	return &homeInbox{box: box, home: home}, err
}

// Waiting masks what herma approvals list does, since a cookie is enough to read it.
func (h *homeInbox) Waiting(ctx context.Context, offset, limit int) ([]db.Request, int, error) {
	cfg, errConfig := h.home.Config()
	entries, err := h.box.Waiting(ctx)
	if err = errors.Join(errConfig, err); err != nil {
		return nil, 0, err
	}
	var requests []db.Request
	for _, entry := range part(entries, offset, limit) {
		entry.Request = *entry.Redacted(cfg.OutputRedactor().In(secrets.Source))
		requests = append(requests, db.Request{Entry: entry})
	}
	return requests, len(entries), nil
}

func (h *homeInbox) Request(ctx context.Context, id string) (db.Request, error) {
	requests, _, err := h.Waiting(ctx, 0, local.MaxWaiting)
	if i := slices.IndexFunc(requests, func(r db.Request) bool { return r.ID == id }); i >= 0 {
		return requests[i], nil
	} else if err == nil {
		err = db.ErrNotFound
	}
	return db.Request{}, err
}

func (h *homeInbox) Answer(ctx context.Context, request *db.Request, answer approval.Answer) error {
	answer.By = "web:" + answer.By
	entry, err := h.box.Answer(ctx, request.ID, answer)
	if errors.Is(err, local.ErrNotWaiting) {
		return db.ErrNotFound
	} else if err != nil && entry.ID != "" {
		return &partlyError{err}
	}
	return err
}

// partlyError says that an answer counts, but was not kept for later.
type partlyError struct{ error }

func (h *homeInbox) Attend(ctx context.Context, span time.Duration) (err error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.leave != nil {
		h.timer.Reset(span)
	} else if h.leave, err = h.box.Listen(context.WithoutCancel(ctx)); err == nil {
		h.timer = time.AfterFunc(span, h.stopAttending)
	}
	return err
}

func (h *homeInbox) stopAttending() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.leave != nil {
		h.leave()
		h.leave = nil
	}
}

// pace is short, since nothing tells of what a hook has written.
func (*homeInbox) pace() time.Duration { return 0 }

func (h *homeInbox) close() {
	h.stopAttending()
	h.box.Close()
}
