package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/herma-guard/herma/internal/front/cron"
	"github.com/herma-guard/herma/internal/front/gateway/access"
	"github.com/herma-guard/herma/internal/front/gateway/platform"
	"github.com/herma-guard/herma/internal/tools"
	"github.com/herma-guard/herma/internal/tools/gate"
)

func (g *gateway) runJobs(ctx context.Context) {
	scheduler := cron.Scheduler{
		Config: g.options.Guard.Config, Guard: g.jobGuard,
		Log: func(line string) { g.log.Info("cron", "event", line) },
		Deliver: func(_ context.Context, target, text string) error {
			to, err := parseChat(g.config(), target)
			if err != nil {
				return err
			}
			return g.send(g.line, to, text) // A run that a shutdown ended is reported too.
		},
	}
	scheduler.Run(ctx)
}

// jobGuard keeps a job from outlasting its maker's admission.
func (g *gateway) jobGuard(job *cron.Job, session gate.Session) (tools.Options, error) {
	if o := job.Origin; o != nil && isChat(o.Platform) && o.UserID != "" && !g.admitsOrigin(o) {
		_, err := cron.Store{Config: g.config()}.Pause(job.ID)
		return tools.Options{}, errors.Join(fmt.Errorf("it is paused, since it was made by %s:%s, who is no longer admitted", o.Platform, o.UserID), err)
	}
	options := g.options.Guard
	session.InGateway = options.Session.InGateway
	options.Session, options.Notices = session, g.notices(session.ID)
	return options, nil
}

// admitsOrigin tries both kinds of chat, since a job does not record which it came from. Nor does it record roles.
func (g *gateway) admitsOrigin(o *cron.Origin) bool {
	a := arrival{sender: access.Sender{
		Chat: platform.Chat{Platform: o.Platform, ID: string(o.ChatID), Thread: string(o.ThreadID)}, User: platform.User{ID: string(o.UserID)},
	}}
	if g.stillAdmitted(&a) {
		return true
	}
	a.sender.Direct = true
	return g.stillAdmitted(&a)
}

// cronTools returns the cronjob tool, if the running message's sender can own a job.
func (s *session) cronTools() []tools.Tool {
	a := s.latest()
	chat := a.sender.Chat
	origin := &cron.Origin{Platform: chat.Platform, ChatID: cron.ID(chat.ID), ThreadID: cron.ID(chat.Thread), UserID: cron.ID(a.sender.ID())}
	if !a.attended() || !s.gateway.admitsOrigin(origin) {
		return nil
	}
	return []tools.Tool{cron.Tool(s.guard, origin)}
}
