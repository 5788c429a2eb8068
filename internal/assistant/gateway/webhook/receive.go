package webhook

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

const maxDeliveryID = 200

type inbox struct {
	*Adapter
	handler platform.Handler
}

// delivery is a request whose signature held.
type delivery struct {
	Status string `json:"status"`
	Route  string `json:"route"`
	Event  string `json:"event"`
	ID     string `json:"delivery_id"`

	route   setting.Route
	payload payload
}

func refuse(status int, reason string) *platform.Refusal {
	return &platform.Refusal{Status: status, Reason: reason}
}

func (in inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d, refusal := in.authenticate(w, r)
	if refusal == nil {
		d.Status, refusal = in.dispatch(r, d)
	}
	switch {
	case refusal != nil:
		if refusal.Status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "60")
		}
		refusal.Write(w)
	case d.Status == "accepted":
		platform.WriteJSON(w, http.StatusAccepted, d)
	default:
		platform.WriteJSON(w, http.StatusOK, d)
	}
}

func (in inbox) authenticate(w http.ResponseWriter, r *http.Request) (d delivery, refusal *platform.Refusal) {
	var err error
	d.Route = r.PathValue("route")
	switch d.route, err = in.route(d.Route); {
	case errors.Is(err, errNoRoute):
		return d, refuse(http.StatusNotFound, err.Error())
	case err != nil:
		in.complain.Do(func() { in.link.Options.Log.Error("cannot use a route", "error", err) })
		return d, refuse(http.StatusServiceUnavailable, "the route cannot be used: see the gateway's log")
	case !d.route.Enabled:
		return d, refuse(http.StatusForbidden, "the route is disabled")
	}
	body, refusal := platform.ReadBody(w, r, in.settings.MaxBodyBytes)
	switch {
	case refusal != nil:
		return d, refusal
	case d.route.Secret == noAuth && r.Header.Get("Origin") != "":
		return d, refuse(http.StatusForbidden, "a web page cannot use a route that has no secret")
	}
	right := d.route.Secret == noAuth || signed(r.Header, body, d.route.Secret, time.Now())
	if refusal := in.link.Door().Check(w, r, right, d.route.Secret, "the signature for "+d.Route+" is missing, wrong or too old"); refusal != nil {
		return d, refusal
	}
	if !in.limit(d.Route).Allow() {
		return d, refuse(http.StatusTooManyRequests, "the route is over its rate limit")
	}
	if d.payload, err = parse(body, r.Header.Get("Content-Type")); err != nil {
		return d, refuse(http.StatusBadRequest, err.Error())
	}
	h := r.Header
	d.Event = cmp.Or(h.Get("X-GitHub-Event"), h.Get("X-GitLab-Event"), d.payload.field("event_type"), d.payload.field("type"), "unknown")
	// The signed ids come first: the others can be changed on the way.
	d.ID = cmp.Or(h.Get("svix-id"), h.Get("webhook-id"), h.Get("X-GitHub-Delivery"), h.Get("X-Request-ID"), rand.Text())
	if len(d.ID) > maxDeliveryID {
		return d, refuse(http.StatusBadRequest, "the delivery's id is over 200 bytes")
	}
	return d, nil
}

func (in inbox) dispatch(r *http.Request, d delivery) (status string, refusal *platform.Refusal) {
	if len(d.route.Events) > 0 && !slices.Contains(d.route.Events, d.Event) {
		return "ignored", nil
	}
	chat := platform.Chat{Platform: Name, ID: Name + ":" + d.Route + ":" + d.ID}
	if !in.seen.First(chat.ID) {
		return "duplicate", nil
	}
	if !d.route.DeliverOnly {
		in.handler.Message(platform.Message{
			ID: d.ID, Chat: chat, From: platform.User{ID: Name + ":" + d.Route, Name: d.Route}, Direct: true, Authorized: true, Text: d.prompt(),
			Toolsets: d.route.Toolsets,
		})
		return "accepted", nil
	}
	if err := in.deliver(r.Context(), d.route, chat, d.prompt()); err != nil {
		in.seen.Forget(chat.ID) // so that the sender's retry counts
		in.link.Options.Log.Error("cannot deliver", "route", d.Route, "error", err)
		return "", refuse(http.StatusBadGateway, "the message could not be delivered")
	}
	return "delivered", nil
}
