// Package vercel runs commands in a Vercel Sandbox, through its REST API.
package vercel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/herma-guard/herma/internal/backend/cloud"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/retry"
	"github.com/herma-guard/herma/internal/setting"
)

const (
	startTimeout = 5 * time.Minute
	pollEvery    = 250 * time.Millisecond
	memoryPerCPU = 2048 // MB

	// A session ends at a set time. herma keeps that time this far ahead, so
	// that one which a crash leaves behind ends soon.
	lead = 5 * time.Minute
)

// Place is one session's sandbox.
type Place struct {
	cfg     *setting.Backend
	options remote.Options
	account account
	name    string

	exists        bool // or may: a reply can be lost
	session       atomic.Pointer[session]
	extendEvery   time.Duration
	stopExtending func()
}

type creation struct {
	ProjectID  string `json:"projectId"`
	Name       string `json:"name"`
	Runtime    string `json:"runtime"`
	Timeout    int64  `json:"timeout"` // milliseconds
	Persistent bool   `json:"persistent"`
	Resources  struct {
		VCPUs int `json:"vcpus"`
	} `json:"resources,omitzero"`
	NetworkPolicy struct {
		Mode string `json:"mode"`
	} `json:"networkPolicy,omitzero"`
	SnapshotExpiration *int `json:"snapshotExpiration,omitempty"` // 0 is never
	KeepLastSnapshots  struct {
		Count int `json:"count"`
	} `json:"keepLastSnapshots,omitzero"`
}

type sandboxReply struct {
	Session struct{ ID, Status string }
}

// New checks the settings, and connects to nothing.
func New(cfg *setting.Backend, options remote.Options) (*Place, error) {
	account, err := readAccount(cfg.Env)
	if err != nil {
		return nil, err
	}
	p := &Place{cfg: cfg, options: options, account: account, extendEvery: time.Minute, stopExtending: func() {}}
	if p.name = options.Name(cfg.Home.Dir, cfg.Terminal.Vercel.Runtime, fmt.Sprint(cfg.Terminal.Network)); !cfg.Terminal.Container.Persistent {
		p.name = options.Name(rand.Text())
	}
	return p, nil
}

// Traits implements remote.Place.
func (p *Place) Traits() remote.Traits {
	return remote.Traits{
		Name: "the Vercel sandbox", Dir: p.cfg.Terminal.Cwd, MakeDir: true,
		NoPTY: true, Upload: true, Idle: p.cfg.Terminal.Lifetime,
	}
}

// Check implements remote.Place.
func (p *Place) Check(ctx context.Context) (string, error) {
	if err := p.account.Call(ctx, p.account.request(http.MethodGet, "", "project", p.account.project, "limit", "1"), nil); err != nil {
		return "", err
	}
	return fmt.Sprintf("Vercel accepts the token for the project %q", p.account.project), nil
}

// Start implements remote.Place.
func (p *Place) Start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	id, err := p.awaitRunning(ctx)
	if err != nil {
		return err
	}
	s := &session{p.account, "/sessions/" + url.PathEscape(id)}
	p.session.Store(s)
	p.stopExtending()
	warned := false
	p.stopExtending = cloud.Every(p.extendEvery, func(ctx context.Context) {
		if err := s.extend(ctx, p.extendEvery); err != nil && ctx.Err() == nil && !warned {
			warned = true
			p.options.Notify("the Vercel sandbox may end within %v, since its time could not be extended: %v", lead, err)
		}
	})
	return nil
}

func (p *Place) awaitRunning(ctx context.Context) (string, error) {
	for created := false; ; {
		var reply sandboxReply
		err := p.account.Call(ctx, p.account.request(http.MethodGet, "/"+p.name, "projectId", p.account.project, "resume", "true"), &reply)
		p.exists = p.exists || err == nil
		switch status, state := cloud.Status(err), reply.Session.Status; {
		case state == "running":
			return reply.Session.ID, err
		case state == "failed" || state == "aborted":
			return "", fmt.Errorf("the Vercel sandbox %s has %s: check terminal.vercel_runtime", p.name, state)
		case status == http.StatusNotFound && !created:
			created, err = true, p.create(ctx)
		case !created && p.beyondResuming(state, err):
			p.options.Notify("the Vercel sandbox has ended and its files are gone, so an empty one takes its place")
			err = p.delete(ctx)
		case err == nil || status == http.StatusUnprocessableEntity: // on its way up or down
			err = retry.Sleep(ctx, pollEvery)
		}
		// A conflict means that an earlier try, or another process, got there first.
		if err != nil && cloud.Status(err) != http.StatusConflict {
			return "", err
		}
	}
}

// beyondResuming reports whether a sandbox holds nothing that deleting it would lose.
func (p *Place) beyondResuming(state string, err error) bool {
	var reply *cloud.StatusError
	if errors.As(err, &reply) && reply.Status == http.StatusGone {
		return !p.cfg.Terminal.Container.Persistent || strings.Contains(reply.Body, "snapshot_not_found")
	}
	return state == "stopped" && !p.cfg.Terminal.Container.Persistent
}

func (p *Place) create(ctx context.Context) error {
	terminal := p.cfg.Terminal
	body := creation{
		ProjectID: p.account.project, Name: p.name, Runtime: terminal.Vercel.Runtime,
		Timeout: lead.Milliseconds(), Persistent: terminal.Container.Persistent,
	}
	if body.Persistent { // Otherwise each stop adds a snapshot to the bill, and the last one too is gone after 30 days.
		body.SnapshotExpiration, body.KeepLastSnapshots.Count = new(0), 1
	}
	// Memory comes with processors, and those come singly or in pairs.
	cpus := int(math.Ceil(max(terminal.Container.CPU, float64(terminal.Container.MemoryMB/memoryPerCPU))))
	if body.Resources.VCPUs = cpus; cpus > 1 {
		body.Resources.VCPUs += cpus % 2
	}
	if terminal.Container.DiskMB > 0 {
		p.options.Notify("Vercel takes no disk limit, and gives %d MB of memory for each processor", memoryPerCPU)
	}
	if !terminal.Network {
		body.NetworkPolicy.Mode = "deny-all"
	}
	request := p.account.request(http.MethodPost, "")
	request.JSON, p.exists = body, true
	return p.account.Call(ctx, request, nil)
}

func (p *Place) delete(ctx context.Context) error {
	return p.account.Call(ctx, p.account.request(http.MethodDelete, "/"+p.name, "projectId", p.account.project), nil)
}

// Exec implements remote.Place.
func (p *Place) Exec(ctx context.Context, process remote.Process) error {
	return cloud.Exec(ctx, p.session.Load(), process)
}

// Stop implements remote.Place. Vercel keeps the files of a persistent sandbox.
func (p *Place) Stop(ctx context.Context) error {
	p.stopExtending()
	if !p.exists {
		return nil
	}
	var err error
	if s := p.session.Load(); s != nil {
		err = over(s.Call(ctx, s.request(http.MethodPost, s.path+"/stop"), nil))
	}
	if !p.cfg.Terminal.Container.Persistent {
		err = errors.Join(err, over(p.delete(ctx)))
	}
	if p.exists = err != nil; err != nil {
		return fmt.Errorf("the sandbox %s may run for %v more: %w", p.name, lead, err)
	}
	return nil
}

// over drops an error which says that a sandbox has stopped, or is stopping.
func over(err error) error {
	switch cloud.Status(err) {
	case http.StatusNotFound, http.StatusGone, http.StatusUnprocessableEntity:
		return nil
	}
	return err
}
