// Package doctor goes through the checklist for running an agent in earnest, and names a fix for each problem.
package doctor

import (
	"context"
	"os"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/front/hook/install"
	"github.com/herma-guard/herma/internal/guard/gate"
)

// Status is how a check came out.
type Status string

// The statuses. Only a problem makes herma doctor fail.
const (
	OK      Status = "ok"
	Note    Status = "note"
	Problem Status = "problem"
)

// Check is one line of the report.
type Check struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Doctor examines one home. It changes nothing.
type Doctor struct {
	Gate  *gate.Gate
	Hooks *install.Machine

	config  *config.Config
	gateway bool // a platform is configured
	checks  []Check
}

// Run returns every check's result.
func (d *Doctor) Run(ctx context.Context) []Check {
	d.config = d.Gate.Config
	d.checkSettings()
	d.checkManaged()
	d.checkTeam()
	d.checkProject()
	d.checkAllowlist()
	d.checkGateway()
	d.checkUser(os.Geteuid())
	d.checkModes()
	d.checkBackend(ctx)
	d.checkHooks(ctx)
	d.checkStored(ctx)
	d.checkUndo()
	d.checkScanner(ctx)
	d.checkJudge(ctx)
	d.checkAdvisories()
	for i, check := range d.checks {
		d.checks[i].Detail = display.Plain(d.Gate.Secrets().Redact(check.Detail))
	}
	return d.checks
}

func (d *Doctor) add(id string, status Status, detail, fix string) {
	d.checks = append(d.checks, Check{ID: id, Status: status, Detail: detail, Fix: fix})
}

// otherwise reports a check as passed, unless it has said something.
func (d *Doctor) otherwise(id, detail string) {
	if len(d.checks) == 0 || d.checks[len(d.checks)-1].ID != id {
		d.add(id, OK, detail, "")
	}
}
