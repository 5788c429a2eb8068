package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/desk"
	"github.com/herma-guard/herma/internal/assistant/gateway/ledger"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/store/pairing"
	"github.com/herma-guard/herma/internal/tools"
)

// The times of a shutdown and of upkeep, in units of [Options].Second.
const (
	turnGrace    = 20 // for running turns to end
	replyGrace   = 5  // for the last messages to leave
	idleSeconds  = 30 * 60
	pruneSeconds = 10 * 60
)

// Options make a gateway.
type Options struct {
	// Guard is what every session's guard starts from. It needs Config and Session.Dir.
	Guard   tools.Options
	Environ []string
	// Console, if set, gets a copy of the log.
	Console io.Writer
	// Advisory, if set, returns a one-line warning for the operator, or "".
	Advisory func(cfg *config.Config, dir string) string
	// Second is the unit of the adapters' pacing and of the gateway's own waits. Tests shorten it.
	Second time.Duration
}

// ErrNoPlatform says that every configured platform has failed in a way that trying again cannot mend.
var ErrNoPlatform = errors.New("no platform is left running")

var errStopping = errors.New("the gateway is stopping")

type gateway struct {
	options Options
	home    config.Home
	started time.Time
	house   *tools.Toolbox // runs nothing: it redacts
	log     *slog.Logger
	pairing *pairing.Store
	ledger  *ledger.Ledger
	desk    *desk.Desk
	links   links
	health  string // its URL

	// line lasts while messages can be sent, and work while turns may run.
	line, work context.Context

	arrivals  chan arrival
	strangers chan stranger
	refusals  refusals
	doors     platform.Doors
	sessions  sessions
	remarks   remarks
	advisory  atomic.Pointer[string] // until an operator has been told
	lastGood  atomic.Pointer[config.Config]
	counts    counts
}

// Run runs a home's gateway until ctx ends, and then shuts it down in order.
func Run(ctx context.Context, options Options) error {
	cfg, err := options.Guard.Config()
	if err != nil {
		return err
	}
	release, err := claim(cfg.Home)
	if err != nil {
		return err
	}
	defer release()
	g := newGateway(cfg, options)
	closeLog, err := g.openLog()
	if err != nil {
		return err
	}
	defer closeLog()
	if g.ledger, err = ledger.Open(ctx, cfg.Home.Dir); err == nil {
		defer g.ledger.Close()
		err = g.run(ctx, cfg)
	}
	if err != nil {
		g.log.Error("stopped", "error", err)
		return err
	}
	g.log.Info("stopped")
	return nil
}

func newGateway(cfg *config.Config, options Options) *gateway {
	options.Second = cmp.Or(options.Second, time.Second)
	options.Guard.Session.Via, options.Guard.Session.InGateway = "gateway", supervised(cfg.Env)
	options.Guard.Notices = nil
	g := &gateway{
		options: options, home: cfg.Home, started: time.Now(), house: tools.New(options.Guard),
		pairing:  pairing.New(cfg.Home, options.Environ, time.Now),
		arrivals: make(chan arrival, maxArrivals), strangers: make(chan stranger, maxStrangers), refusals: newRefusals(),
	}
	g.lastGood.Store(cfg)
	g.doors.Note = g.note
	return g
}

// config returns the settings as they are now, or the last that could be read.
func (g *gateway) config() *config.Config {
	cfg, err := g.options.Guard.Config()
	if err != nil {
		return g.lastGood.Load()
	}
	if g.lastGood.Swap(cfg) != cfg {
		g.warn(cfg.Warnings)
	}
	return cfg
}

func (g *gateway) warn(warnings []string) {
	for _, warning := range warnings {
		g.log.Warn(warning)
	}
}

func (g *gateway) run(ctx context.Context, cfg *config.Config) error {
	var hangUp context.CancelFunc
	var abort context.CancelCauseFunc
	var connections, workers sync.WaitGroup
	defer g.recordTheRest()
	defer g.doors.Sum(true)
	defer connections.Wait()
	g.line, hangUp = context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	g.work, abort = context.WithCancelCause(g.line)
	defer abort(nil)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	g.desk = desk.New(g.line, g.ledger, g.log, g.remark)
	g.links = newLinks(configure(cfg, platform.Options{Log: g.log, Doors: &g.doors, Second: g.options.Second}, g.forward))
	g.announce(cfg)
	left, err := g.leftovers()
	if err == nil {
		err = g.serveHealth(cfg, &connections)
	}
	if err != nil {
		return err
	}
	connections.Go(func() { fail(g.connect()) })
	connections.Go(g.dispatch)
	workers.Go(func() { g.greetStrangers(ctx) })
	workers.Go(func() { g.keepHouse(ctx) })
	workers.Go(func() { g.notify(ctx) })
	workers.Go(func() { g.runJobs(ctx) })
	for _, l := range g.links {
		workers.Go(func() { g.closeLeftovers(ctx, l, left) })
	}
	<-ctx.Done()
	g.shutDown(&workers, abort, hangUp)
	if err := context.Cause(ctx); errors.Is(err, ErrNoPlatform) {
		return err
	}
	return nil
}

func (g *gateway) announce(cfg *config.Config) {
	platforms, warnings := Survey(cfg)
	g.log.Info("starting", "pid", os.Getpid(), "home", g.home.Dir, "platforms", platforms, "supervised", g.options.Guard.Session.InGateway)
	g.warn(cfg.Warnings)
	if g.warn(warnings); len(platforms) == 0 {
		g.log.Warn("No platform is configured, so only cron jobs will run.")
	}
	dir, err := tools.StartDir(cfg, g.options.Guard.Session.Dir)
	if err != nil {
		g.log.Warn(err.Error())
	}
	if g.options.Advisory == nil {
		return
	}
	if advisory := g.options.Advisory(cfg, dir); advisory != "" {
		g.log.Warn(advisory)
		g.advisory.Store(&advisory)
	}
}

// shutDown keeps the platforms connected until the work is done, within the graces.
func (g *gateway) shutDown(workers *sync.WaitGroup, abort context.CancelCauseFunc, hangUp context.CancelFunc) {
	g.log.Info("stopping")
	defer time.AfterFunc(turnGrace*g.options.Second, func() { abort(errStopping) }).Stop()
	defer time.AfterFunc((turnGrace+replyGrace)*g.options.Second, hangUp).Stop()
	g.sessions.refuseMore()
	g.desk.Shut(errStopping)
	workers.Wait()
	g.sessions.closeAll()
	g.remarks.drain()
}

// keepHouse does what no message prompts.
func (g *gateway) keepHouse(ctx context.Context) {
	ticks := time.NewTicker(max(g.options.Second, 200*time.Millisecond))
	defer ticks.Stop()
	var pruned time.Time
	var published []byte
	for {
		published = g.publish(published)
		g.reportSuppressed()
		g.doors.Sum(false)
		g.sessions.sweep(idleSeconds*g.options.Second, g.stillAdmitted)
		if time.Since(pruned) > pruneSeconds*g.options.Second {
			pruned = time.Now()
			g.desk.Tidy()
			if err := errors.Join(g.ledger.Prune(), g.pruneAttachments()); err != nil {
				g.log.Error("cannot tidy up", "error", err)
			}
		}
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return
		}
	}
}

// supervised reports whether something would start the gateway again if it ended.
func supervised(env config.Env) bool {
	vars := platform.Variables{Env: env}
	return env.Get("INVOCATION_ID") != "" || env.Get("HERMES_S6_SUPERVISED_CHILD") != "" ||
		vars.Get("XPC_SERVICE_NAME", "0") != "0" || vars.Flag("HERMES_GATEWAY_EXTERNAL_SUPERVISOR", false) || vars.Err != nil
}
