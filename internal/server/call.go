package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/team/wire"
)

// call is one HTTP request, and who makes it.
type call struct {
	*http.Request
	w       *recorder
	person  db.Person
	machine int64
	token   string // of a session that this call has begun
}

type handler func(*call) error

// refusal is a failure whose message is for the caller. Any other is the server's own, and is only logged.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// explained passes on the failure of something on the person's own machine, as the command line would.
func explained(status int, err error) error {
	if err == nil {
		return nil
	}
	message := display.Plain(err.Error())
	return refuse(status, "%s.", strings.TrimSuffix(message, "."))
}

type recorder struct {
	http.ResponseWriter
	status int // 0 until the reply has begun
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.allowWriting()
	r.ResponseWriter.WriteHeader(status)
}

// allowWriting keeps a caller that does not read from holding on for ever.
func (r *recorder) allowWriting() {
	_ = http.NewResponseController(r).SetWriteDeadline(time.Now().Add(2 * watchLifetime)) // writing then fails too
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (s *Server) handle(run handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c, start := &call{Request: r, w: &recorder{ResponseWriter: w}}, time.Now()
		err := run(c)
		defer s.metrics.observe(c, start)
		if err != nil && r.Context().Err() == nil {
			s.fail(c, err)
		}
	}
}

func (s *Server) fail(c *call, err error) {
	problem, refused := errors.AsType[*refusal](err)
	if !refused {
		s.Log.Error("a request failed", "route", c.Pattern, "error", err)
		problem = &refusal{http.StatusServiceUnavailable, "The server cannot do that just now. Try again; its log has the cause."}
	}
	if c.w.status != 0 {
		panic(http.ErrAbortHandler) // so that half a reply is not taken for all of it
	}
	switch problem.status {
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.w.Header().Set("Retry-After", "1")
	}
	if c.wantsJSON() {
		_ = reply(c, problem.status, wire.Problem{Error: problem.message}) // there is no one left to tell
	} else {
		_ = s.noticePage(c, problem.status, problem.message) // as above
	}
}

func (c *call) wantsJSON() bool {
	return strings.HasPrefix(c.URL.Path, "/api/") || c.Header.Get("Accept") == "application/json"
}

func (c *call) bearer() string {
	token, _ := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer ")
	return token
}

func (c *call) query(name string) string { return c.URL.Query().Get(name) }

// number reads a parameter that is a whole number up to most.
func (c *call) number(name string, usual, most int) (int, error) {
	if c.query(name) == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(c.query(name))
	if err != nil || n < 0 || n > most {
		return 0, refuse(http.StatusBadRequest, "%s has to be a whole number up to %d.", name, most)
	}
	return n, nil
}

// with returns the page's own address with parameters changed, given as names and values. An empty value removes one.
func (c *call) with(pairs ...string) string {
	query := c.URL.Query()
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return (&url.URL{Path: c.URL.Path, RawQuery: query.Encode()}).String()
}

func (c *call) body(limit int64) ([]byte, error) {
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.Body, limit))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, refuse(http.StatusRequestEntityTooLarge, "The body may have %d bytes.", limit)
	}
	return data, err
}

func decode[T any](c *call) (value T, err error) {
	data, err := c.body(wire.MaxBody)
	if err == nil {
		err = explained(http.StatusBadRequest, json.Unmarshal(data, &value))
	}
	return value, err
}

func reply[T any](c *call, status int, value T) error {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	return json.NewEncoder(c.w).Encode(value)
}

// done is the reply to a change. The page shows its message.
type done struct {
	Message string `json:"message"`
}

// did logs a person's deed, and tells them.
func (s *Server) did(c *call, message, deed string, details ...any) error {
	s.Log.Info(deed, append(details, "person", c.person.Name, "from", s.client(c.Request))...)
	return reply(c, http.StatusOK, done{message})
}

// window is a part of a list.
type window struct {
	Offset, Limit, Total int
	Previous, Next       string // addresses, or ""
}

func (c *call) window() (w window, err error) {
	if w.Offset, err = c.number("offset", 0, 1<<30); err == nil {
		w.Limit, err = c.number("limit", pageSize, maxPageSize)
	}
	return w, err
}

// of completes a window once the list's length is known.
func (w window) of(c *call, total int) window {
	if w.Total = total; w.Offset > 0 {
		w.Previous = c.with("offset", strconv.Itoa(max(0, w.Offset-w.Limit)))
	}
	if w.Offset+w.Limit < total {
		w.Next = c.with("offset", strconv.Itoa(w.Offset+w.Limit))
	}
	c.w.Header().Set("X-Total-Count", strconv.Itoa(total))
	return w
}

func part[T any](all []T, offset, limit int) []T {
	return all[min(offset, len(all)):min(offset+limit, len(all))]
}
