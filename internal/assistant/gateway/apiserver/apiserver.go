// Package apiserver lets clients of OpenAI's API talk to the agent.
package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

// Name is the platform's id.
const Name = "api_server"

const (
	maxBodyBytes = 10 << 20
	maxWaiting   = 1024
)

// Adapter is the server. Each request is a chat of its own.
type Adapter struct {
	platform.Unattended
	link           platform.Link
	address, model string
	keys           map[string]string // by caller
	origins        []string
	seen           platform.Seen

	mutex   sync.Mutex
	waiting map[string]chan<- outcome
}

// outcome ends a request.
type outcome struct {
	text   string
	failed bool
}

// New reads the settings. It returns [platform.ErrOff] unless the server is enabled.
func New(settings setting.Platform, options platform.Options) (*Adapter, error) {
	vars := platform.Variables{Env: settings.Env}
	if on := vars.Flag("API_SERVER_ENABLED", settings.Enabled); vars.Err == nil && settings.Fault == nil && (!on || settings.Disabled) {
		return nil, platform.ErrOff
	}
	host := vars.Get("API_SERVER_HOST", cmp.Or(settings.Host, "127.0.0.1"))
	a := &Adapter{
		link:    platform.Link{Name: Name, Options: options.For(Name)},
		address: vars.Address(host, "API_SERVER_PORT", cmp.Or(settings.Port, 8642)),
		keys:    readKeys(&vars, settings.Key, !platform.Loopback(host)), model: vars.Get("API_SERVER_MODEL_NAME", "herma"),
		origins: strings.Fields(strings.ReplaceAll(vars.Get("API_SERVER_CORS_ORIGINS", ""), ",", " ")),
		seen:    platform.Seen{For: time.Hour}, waiting: map[string]chan<- outcome{},
	}
	if err := cmp.Or(settings.Fault, vars.Err); err != nil {
		return nil, err
	}
	return a, nil
}

// Name implements [platform.Adapter].
func (a *Adapter) Name() string { return Name }

// Run implements [platform.Adapter].
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	api := http.NewServeMux()
	api.HandleFunc("GET /v1/models", a.models)
	api.Handle("POST /v1/chat/completions", endpoint{a, h, func(c reply) dialect { return completion{c} }})
	api.Handle("POST /v1/responses", endpoint{a, h, func(c reply) dialect { return response{c} }})
	api.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "this server has POST /v1/chat/completions, POST /v1/responses and GET /v1/models")
	})
	mux := http.NewServeMux()
	mux.Handle("/", a.guard(api))
	return a.link.Serve(ctx, h, a.address, mux)
}

func (a *Adapter) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" {
			if !slices.Contains(a.origins, origin) && !slices.Contains(a.origins, "*") {
				refuse(w, http.StatusForbidden, "this origin is not allowed")
				return
			}
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Vary", "Origin")
			if r.Method == http.MethodOptions {
				w.Header().Set("Access-Control-Allow-Methods", "GET, POST")
				w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
				return
			}
		}
		caller := a.caller(r)
		if refusal := a.link.Door().Check(w, r, caller != "", a.keys[caller], "the API key is missing or wrong"); refusal != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, refusal.Status, refusal.Reason)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (a *Adapter) models(w http.ResponseWriter, _ *http.Request) {
	platform.WriteJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": a.model, "object": "model", "created": 0, "owned_by": "herma"}}})
}

// Send implements [platform.Adapter]. The first text is the whole answer.
func (a *Adapter) Send(_ context.Context, to platform.Chat, text string) (platform.Sent, error) {
	if !a.finish(to.ID, outcome{text: text}) {
		return platform.Sent{}, fmt.Errorf("%s: %w", Name, platform.ErrGone)
	}
	return platform.Sent{Chat: to, ID: to.ID, Text: text}, nil
}

// await returns nil if too many requests are open.
func (a *Adapter) await(id string) <-chan outcome {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if len(a.waiting) >= maxWaiting {
		return nil
	}
	answer := make(chan outcome, 1)
	a.waiting[id] = answer
	return answer
}

func (a *Adapter) finish(id string, o outcome) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	answer, open := a.waiting[id]
	if open {
		delete(a.waiting, id)
		answer <- o
	}
	return open
}
