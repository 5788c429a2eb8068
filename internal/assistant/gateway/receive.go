package gateway

import (
	"crypto/rand"
	"errors"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/access"
	"github.com/herma-guard/herma/internal/assistant/gateway/desk"
	"github.com/herma-guard/herma/internal/assistant/gateway/ledger"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

const (
	maxArrivals = 8192
	// webhookMemory is how long the adapter, too, drops a repeat. After that, one is a redelivery on purpose.
	webhookMemory = time.Hour
)

var errBusy = errors.New("the gateway is too busy; send that again later")

// arrival is a message or a press of an admitted sender's.
type arrival struct {
	sender    access.Sender
	message   *platform.Message
	press     *platform.Press
	vouched   bool // by a signature or a key
	addressed bool
	operator  bool
	approver  bool
	receipt   ledger.Receipt
}

func (a *arrival) person() desk.Person {
	return desk.Person{Chat: a.sender.Chat, ID: a.sender.ID(), Name: a.sender.User.Name, Direct: a.sender.Direct, Approver: a.approver}
}

// attended reports whether a person wrote, who can be asked things.
func (a *arrival) attended() bool { return !a.vouched && !a.sender.User.Bot }

// Message implements [platform.Handler]. Strangers are turned away here, so that they share no queue with anyone else.
func (g *gateway) Message(m platform.Message) {
	a := arrival{sender: access.Sender{Chat: m.Chat, User: m.From, Direct: m.Direct}, message: &m, vouched: m.Authorized, addressed: true}
	if a.vouched {
		g.enqueue(a)
		return
	}
	cfg := g.config()
	a.addressed = access.Addressed(cfg.Access(), a.sender, m.Mentioned)
	if name, _ := desk.Command(m.Text); !a.addressed && name == "" {
		return
	}
	if admitted, err := g.admit(cfg, &a); admitted {
		g.enqueue(a)
	} else if g.logRefusal("refused a message", a.sender, err); err == nil {
		g.doors.Of(m.Chat.Platform).Refused(a.sender.ID(), "wrote, and is not admitted")
		g.turnAway(cfg, a.sender)
	}
}

// Press implements [platform.Handler].
func (g *gateway) Press(p platform.Press) {
	a := arrival{sender: access.Sender{Chat: p.Chat, User: p.From, Direct: p.Direct}, press: &p}
	if admitted, err := g.admit(g.config(), &a); admitted && !p.From.Bot {
		g.enqueue(a)
	} else {
		g.logRefusal("refused a press", a.sender, err)
		g.doors.Of(p.Chat.Platform).Refused(a.sender.ID(), "pressed a button, and is not admitted")
	}
}

func (g *gateway) admit(cfg *config.Config, a *arrival) (bool, error) {
	admission, err := access.Admit(cfg.Access(), g.pairing.Paired, a.sender)
	a.approver = access.IsApprover(cfg.Access(), a.sender)
	a.operator = a.sender.Direct && (a.approver || len(cfg.Gateway.Approvers) == 0 && admission == access.ByName)
	return admission != access.Refused, err
}

func (g *gateway) stillAdmitted(a *arrival) bool {
	if a.vouched {
		return true
	}
	admission, _ := access.Admit(g.config().Access(), g.pairing.Paired, a.sender) // their next message logs an error
	return admission != access.Refused
}

func (g *gateway) enqueue(a arrival) {
	g.counts.admitted.Add(1)
	select {
	case g.arrivals <- a:
	default:
		g.logRefusal("dropped a message", a.sender, errBusy)
		g.decline(&a, errBusy)
	}
}

// decline says why a message gets no answer.
func (g *gateway) decline(a *arrival, cause error) {
	if reason := display.Plain(cause.Error()); a.message != nil && a.message.Call != nil {
		a.message.Call.Fail(g.house.Redact(reason))
	} else {
		g.remark(a.sender.Chat, "herma: "+reason)
	}
}

// dispatch handles arrivals in their order. It waits for no platform and no model.
func (g *gateway) dispatch() {
	for {
		select {
		case <-g.line.Done():
			return
		case a := <-g.arrivals:
			if a.press != nil {
				g.desk.Press(a.person(), a.press.MessageID, a.press.Data)
			} else if g.record(&a) && !g.route(&a) {
				g.finish(a.receipt)
			}
		}
	}
}

// recordTheRest follows the adapters' end. The next gateway tells the senders that they got no answer.
func (g *gateway) recordTheRest() {
	for len(g.arrivals) > 0 {
		if a := <-g.arrivals; a.message != nil && a.addressed {
			g.record(&a)
		}
	}
}

// record reports whether a message is new, also to the gateways before this one.
func (g *gateway) record(a *arrival) bool {
	if a.message.Call != nil {
		return true
	}
	if a.message.ID == "" {
		a.message.ID = rand.Text()
	}
	keep := ledger.Lifetime
	if a.vouched {
		keep = webhookMemory
	}
	var err error
	if a.receipt, err = g.ledger.Take(a.message, keep); err != nil {
		g.log.Error("cannot record a message", "error", err)
		g.decline(a, errors.New("your message could not be recorded, so nothing was done; see gateway.log"))
	}
	return a.receipt != nil
}

func (g *gateway) finish(receipt ledger.Receipt) {
	if receipt == nil {
		return
	}
	if err := g.ledger.Finish(receipt); err != nil {
		g.log.Error("cannot record a message", "error", err)
	}
}

// route reports whether the message has yet to be dealt with.
func (g *gateway) route(a *arrival) (unfinished bool) {
	if name, _ := desk.Command(a.message.Text); a.attended() && isCommand(name) && !access.MayUse(g.config().Access(), a.sender, name) {
		g.remark(a.sender.Chat, "Only an admin can use /"+name+" here.")
		return false
	}
	if a.attended() && g.desk.Hear(a.person(), a.message.Text, a.addressed) || !a.addressed || a.attended() && g.obeyAtOnce(a) {
		return false
	}
	waiting := g.desk.Waiting(a.person())
	behind, err := g.sessions.queue(g.sessionKey(a), a, g.newSession, g.config().Gateway.MaxSessions)
	switch {
	case errors.Is(err, errStopping):
		g.decline(a, err)
		return true // That may no longer leave, so the next gateway says it too.
	case err != nil:
		g.logRefusal("dropped a message", a.sender, err)
		g.decline(a, err)
	case behind && waiting != "":
		g.remark(a.sender.Chat, "That is no answer, so it waits its turn. Still open:\n"+waiting)
	}
	return err == nil
}
