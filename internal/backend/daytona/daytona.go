// Package daytona runs commands in a Daytona sandbox, through its REST API.
package daytona

import (
	"cmp"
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
	defaultURL   = "https://app.daytona.io/api"
	startTimeout = 15 * time.Minute // the first start builds the image
	pollEvery    = 250 * time.Millisecond
	maxDiskGB    = 10 // what an account gets unless Daytona raises it
)

// Place is one session's sandbox.
type Place struct {
	cfg     *setting.Backend
	options remote.Options
	api     cloud.API
	base    string
	name    string

	exists    bool // or may: a reply can be lost
	toolbox   atomic.Pointer[toolbox]
	stopPings func()
}

type sandbox struct {
	ID              string `json:"id"`
	State           string `json:"state"`
	ErrorReason     string `json:"errorReason"`
	ToolboxProxyURL string `json:"toolboxProxyUrl"`
}

type creation struct {
	Name      string `json:"name"`
	Target    string `json:"target,omitempty"`
	BuildInfo struct {
		Dockerfile string `json:"dockerfileContent"`
	} `json:"buildInfo"`
	Labels          map[string]string `json:"labels"`
	CPU             int               `json:"cpu,omitempty"`
	MemoryGB        int               `json:"memory,omitempty"`
	DiskGB          int               `json:"disk,omitempty"`
	NetworkBlockAll bool              `json:"networkBlockAll"`
	AutoStop        int               `json:"autoStopInterval"`   // minutes
	AutoDelete      int               `json:"autoDeleteInterval"` // minutes after a stop; -1 is never
}

// New checks the settings, and connects to nothing.
func New(cfg *setting.Backend, options remote.Options) (*Place, error) {
	p := &Place{
		cfg: cfg, options: options, stopPings: func() {},
		api:  cloud.API{Service: "Daytona", Token: cfg.Env.Get("DAYTONA_API_KEY"), Setting: "DAYTONA_API_KEY"},
		base: strings.TrimSuffix(cmp.Or(cfg.Env.Get("DAYTONA_API_URL"), defaultURL), "/"),
	}
	if p.api.Token == "" {
		return nil, errors.New("the daytona backend needs a key: run `herma config set DAYTONA_API_KEY KEY`")
	}
	if err := cloud.CheckURL(p.base); err != nil {
		return nil, fmt.Errorf("DAYTONA_API_URL: %w", err)
	}
	image := cfg.Terminal.Daytona.Image
	if len(strings.Fields(image)) != 1 {
		return nil, fmt.Errorf("terminal.daytona_image: %q is not the name of an image", image)
	}
	if p.name = options.Name(cfg.Home.Dir, image, fmt.Sprint(cfg.Terminal.Network)); !cfg.Terminal.Container.Persistent {
		p.name = options.Name(rand.Text())
	}
	return p, nil
}

// Traits implements remote.Place.
func (p *Place) Traits() remote.Traits {
	return remote.Traits{
		Name: "the Daytona sandbox", Dir: cmp.Or(p.cfg.Terminal.Cwd, "~"), MakeDir: true,
		NoPTY: true, Upload: true, Idle: p.cfg.Terminal.Lifetime,
	}
}

func (p *Place) call(ctx context.Context, method, action string, reply *sandbox) error {
	request := cloud.Request{Method: method, URL: p.base + "/sandbox/" + p.name + action}
	if reply == nil {
		return p.api.Call(ctx, request, nil)
	}
	return p.api.Call(ctx, request, reply)
}

// Check implements remote.Place.
func (p *Place) Check(ctx context.Context) (string, error) {
	if err := p.api.Call(ctx, cloud.Request{Method: http.MethodGet, URL: p.base + "/sandbox?limit=1"}, nil); err != nil {
		return "", err
	}
	return "Daytona accepts the key", nil
}

// Start implements remote.Place.
func (p *Place) Start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	box, err := p.awaitStarted(ctx)
	if err != nil {
		return err
	}
	if err := cloud.CheckURL(box.ToolboxProxyURL); err != nil {
		return fmt.Errorf("the address that Daytona gave for the sandbox: %w", err)
	}
	tools := &toolbox{p.api, strings.TrimSuffix(box.ToolboxProxyURL, "/") + "/" + url.PathEscape(box.ID)}
	p.toolbox.Store(tools)
	// Daytona counts calls as use, and not a command that runs.
	p.stopPings()
	p.stopPings = cloud.Every(time.Minute, tools.ping)
	return nil
}

func (p *Place) awaitStarted(ctx context.Context) (sandbox, error) {
	created, asked, shown := false, false, ""
	for {
		var box sandbox
		err := p.call(ctx, http.MethodGet, "", &box)
		p.exists = p.exists || err == nil
		switch {
		case cloud.Status(err) == http.StatusNotFound && !created:
			created, err = true, p.create(ctx)
		case err != nil || box.State == "started":
			return box, err
		case box.State == "error" || box.State == "build_failed" || box.State == "destroyed":
			return box, fmt.Errorf("the Daytona sandbox %s failed (%s %s): check terminal.daytona_image, and delete the sandbox in Daytona if it stays",
				p.name, remote.OneLine(box.State), remote.OneLine(box.ErrorReason))
		case !asked && (box.State == "stopped" || box.State == "archived" || box.State == "paused"):
			asked, err = true, p.call(ctx, http.MethodPost, "/start", nil)
		default:
			if box.State != shown {
				p.options.Notify("the Daytona sandbox is in the state %s", box.State)
			}
			shown, err = box.State, retry.Sleep(ctx, pollEvery)
		}
		// A conflict means that an earlier try, or another process, got there first.
		if err != nil && cloud.Status(err) != http.StatusConflict {
			return box, err
		}
	}
}

func (p *Place) create(ctx context.Context) error {
	terminal := p.cfg.Terminal
	body := creation{
		Name: p.name, Target: p.cfg.Env.Get("DAYTONA_TARGET"), NetworkBlockAll: !terminal.Network,
		Labels:   map[string]string{"herma": "1", "herma.session": p.options.Session},
		CPU:      int(math.Ceil(terminal.Container.CPU)),
		MemoryGB: (terminal.Container.MemoryMB + 1023) / 1024,
		DiskGB:   (terminal.Container.DiskMB + 1023) / 1024,
		AutoStop: int(terminal.Lifetime.Minutes()) + 2, // for a crash; otherwise herma stops it first
	}
	body.BuildInfo.Dockerfile = "FROM " + terminal.Daytona.Image
	if body.DiskGB > maxDiskGB {
		body.DiskGB = maxDiskGB
		p.options.Notify("the Daytona sandbox gets %d GB of disk, which is less than terminal.container_disk", maxDiskGB)
	}
	if terminal.Container.Persistent {
		body.AutoDelete = -1
	} else if p.toolbox.Load() != nil {
		p.options.Notify("the Daytona sandbox has ended, so an empty one takes its place")
	}
	p.exists = true
	return p.api.Call(ctx, cloud.Request{Method: http.MethodPost, URL: p.base + "/sandbox", JSON: body}, nil)
}

// Exec implements remote.Place.
func (p *Place) Exec(ctx context.Context, process remote.Process) error {
	return cloud.Exec(ctx, p.toolbox.Load(), process)
}

// Stop implements remote.Place.
func (p *Place) Stop(ctx context.Context) error {
	p.stopPings()
	if !p.exists {
		return nil
	}
	var box sandbox
	err := p.call(ctx, http.MethodGet, "", &box)
	switch {
	case err != nil:
	case !p.cfg.Terminal.Container.Persistent || box.State == "build_failed":
		err = p.call(ctx, http.MethodDelete, "", nil)
	case box.State == "started":
		err = p.call(ctx, http.MethodPost, "/stop", nil)
	}
	if err != nil && cloud.Status(err) != http.StatusNotFound {
		return fmt.Errorf("the sandbox %s may run until it has been idle: %w", p.name, err)
	}
	p.exists = false
	return nil
}
