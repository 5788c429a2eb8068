package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/herma-guard/herma/internal/assistant/cron"
	"github.com/herma-guard/herma/internal/assistant/gateway/access"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/tools"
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

func (g *gateway) jobGuard(job *cron.Job, session gate.Session) (tools.Options, error) {
	if err := CheckMaker(g.config(), g.pairing.Paired, job); err != nil {
		return tools.Options{}, err
	}
	options := g.options.Guard
	session.InGateway = options.Session.InGateway
	options.Session, options.Notices = session, g.notices(session.ID)
	return options, nil
}

// CheckMaker keeps a job from outlasting its maker's admission: it pauses such a job, and says why it may not run.
func CheckMaker(cfg *config.Config, paired access.Paired, job *cron.Job) error {
	o := job.Origin
	if o == nil || !isChat(o.Platform) || o.UserID == "" {
		return nil
	}
	switch admitted, err := admitsOrigin(cfg, paired, o); {
	case admitted:
		return nil
	case err != nil:
		return fmt.Errorf("cannot tell whether its maker is still admitted: %w", err)
	}
	_, err := cron.Store{Config: cfg}.Pause(job.ID)
	return errors.Join(fmt.Errorf("it is paused, since it was made by %s:%s, who is no longer admitted", o.Platform, o.UserID), err)
}

// admitsOrigin tries both kinds of chat, since a job does not record which it came from. Nor does it record roles.
func admitsOrigin(cfg *config.Config, paired access.Paired, o *cron.Origin) (bool, error) {
	sender := access.Sender{
		Chat: platform.Chat{Platform: o.Platform, ID: string(o.ChatID), Thread: string(o.ThreadID)}, User: platform.User{ID: string(o.UserID)},
	}
	inGroup, groupErr := access.Admit(cfg.Access(), paired, sender)
	sender.Direct = true
	inPrivate, err := access.Admit(cfg.Access(), paired, sender)
	return inGroup != access.Refused || inPrivate != access.Refused, cmp.Or(err, groupErr)
}

// cronTools returns the cronjob tool, if the running message's sender can own a job.
func (s *session) cronTools() []tools.Tool {
	a := s.latest()
	chat := a.sender.Chat
	origin := &cron.Origin{Platform: chat.Platform, ChatID: cron.ID(chat.ID), ThreadID: cron.ID(chat.Thread), UserID: cron.ID(a.sender.ID())}
	if admitted, _ := admitsOrigin(s.gateway.config(), s.gateway.pairing.Paired, origin); !admitted || !a.attended() {
		return nil
	}
	return []tools.Tool{cron.Tool(s.guard, origin)}
}
