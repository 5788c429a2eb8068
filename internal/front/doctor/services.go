package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/judge"
	"github.com/herma-guard/herma/internal/assistant/cron"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/backend/local"
	"github.com/herma-guard/herma/internal/backend/open"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/front/hook/install"
	"github.com/herma-guard/herma/internal/scan/tirith"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/store"
)

func (d *Doctor) checkBackend(ctx context.Context) {
	t := &d.config.Terminal
	if t.Backend == setting.BackendLocal {
		d.checkSandbox(ctx)
		return
	}
	if described, err := open.Check(ctx, d.config.Backend()); err != nil {
		d.add("backend", Problem, "the "+t.Backend+" backend cannot be used: "+err.Error(), "mend that, or herma config set terminal.backend local")
	} else {
		d.add("backend", OK, described, "")
	}
	if t.Backend != setting.BackendSSH && (t.Container.CPU == 0 || t.Container.MemoryMB == 0) {
		d.add("backend", Problem, "containers have no limit on CPU or memory", "set terminal.container_cpu and terminal.container_memory")
	}
}

func (d *Doctor) checkSandbox(ctx context.Context) {
	const fix = "allow unprivileged user namespaces on this machine, or herma config set terminal.backend docker"
	t := &d.config.Terminal
	here, err := local.New(local.Options{
		Home: d.config.Home.User, Dir: d.Gate.Session.Dir, Paths: d.Gate.Paths, Sandbox: t.Sandbox, SandboxExplicit: t.SandboxExplicit, NoNetwork: !t.Network,
	})
	if err != nil {
		d.add("sandbox", Problem, err.Error(), fix)
		return
	}
	defer here.Close()
	switch info, err := here.Info(ctx); {
	case err != nil:
		d.add("sandbox", Problem, err.Error(), fix)
	case t.Sandbox == setting.SandboxOff:
		d.add("sandbox", Problem, "terminal.sandbox is off, so nothing confines what runs", "herma config set terminal.sandbox protect")
	case info.Sandbox != string(t.Sandbox):
		d.add("sandbox", Problem, info.SandboxNote, fix)
	case info.SandboxNote != "":
		d.add("sandbox", Problem, info.SandboxNote, "run herma outside any container, on Linux 5.19 or later with Landlock")
	default:
		d.add("sandbox", OK, "level "+info.Sandbox+", by "+info.SandboxMechanism, "")
	}
}

func (d *Doctor) checkHooks(ctx context.Context) {
	statuses := d.Hooks.Statuses(ctx, d.Hooks.Found(), "")
	for _, status := range statuses {
		agent := string(status.Agent)
		switch {
		case status.Live:
			d.add("hooks", OK, agent+"'s hook is live ("+string(status.Scope)+" scope)", "")
		case status.State == install.Absent && agent == "hermes": // its home is herma's too, so it always seems to be there
			d.add("hooks", Note, "Hermes Agent has no hook", "if you run it: herma hook install hermes")
		case status.State == install.Absent:
			d.add("hooks", Problem, agent+" is installed, and herma does not guard it", "herma hook install "+agent)
		default:
			d.add("hooks", Problem, agent+"'s hook is "+string(status.State)+": "+status.Detail, "herma hook install "+agent+", and do what it says is left")
		}
	}
	d.otherwise("hooks", "no other agent was found")
}

func (d *Doctor) checkScanner(ctx context.Context) {
	path, missing := tirith.Locate(&d.config.Tirith)
	switch {
	case !d.config.Tirith.Enabled || missing != nil && !tirith.IsConfigured(&d.config.Tirith):
		d.add("scanner", OK, "tirith is not used; herma's own checks do not need it", "")
	case missing != nil:
		d.add("scanner", Problem, "tirith is wanted, but: "+missing.Error(), "herma tools install tirith, or mend security.tirith_path")
	default:
		if _, err := tirith.Scan(ctx, &d.config.Tirith, "true"); err != nil {
			d.add("scanner", Problem, err.Error(), "install it again, or herma config set security.tirith_enabled false")
		}
		d.otherwise("scanner", "tirith answers ("+path+")")
	}
}

func (d *Doctor) checkJudge(ctx context.Context) {
	if d.config.Approvals.Mode != config.ModeSmart {
		return
	}
	switch _, err := judge.With(model.Answer)(ctx, d.config, &approval.Request{Command: "true", Dir: "/"}); {
	case errors.Is(err, config.ErrNoModel):
		d.add("judge", OK, "no model is configured, so every question goes to a person", "")
	case err != nil:
		d.add("judge", Problem, "the judge fails, so every question goes to a person: "+err.Error(),
			"mend model or auxiliary.approval, or herma config set approvals.mode manual")
	default:
		d.add("judge", OK, "the model answers", "")
	}
}

func (d *Doctor) checkStored(ctx context.Context) {
	if err := store.Check(ctx, d.config.Home.Dir); err != nil {
		d.add("stored", Problem, err.Error(), "herma makes a new herma.db when there is none")
	}
	switch status, err := (cron.Store{Config: d.config}).Status(); {
	case err != nil:
		d.add("stored", Problem, err.Error(), "mend it: until then no job runs")
	case len(status.Failing) > 0:
		d.add("stored", Note, "these cron jobs fail: "+strings.Join(status.Failing, ", "), "herma cron list says why")
	}
	d.otherwise("stored", "the database and the cron jobs can be read")
}
