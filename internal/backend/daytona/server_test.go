//go:build unix

package daytona

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/herma-guard/herma/internal/backend/cloud/cloudtest"
)

const key = "made-up-key"

// server is a stand-in for Daytona, written from its documented API.
type server struct {
	cloudtest.Faulty
	t   *testing.T
	url string

	mutex    sync.Mutex
	boxes    map[string]*box // by name, which is also the id
	sessions map[string]*session
}

type box struct {
	request map[string]json.RawMessage
	machine cloudtest.Machine
	states  []string // each look at the sandbox moves on to the next
}

type session struct {
	ctx  context.Context
	end  context.CancelFunc
	logs map[string]*cloudtest.Log
}

// handler runs under the server's lock, and returns a status.
type handler func(w http.ResponseWriter, r *http.Request, b *box) int

func newServer(t *testing.T) *server {
	s := &server{t: t, boxes: map[string]*box{}, sessions: map[string]*session{}}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"GET /api/sandbox":                              func(http.ResponseWriter, *http.Request, *box) int { return http.StatusOK },
		"POST /api/sandbox":                             s.create,
		"GET /api/sandbox/{box}":                        s.get,
		"DELETE /api/sandbox/{box}":                     s.delete,
		"POST /api/sandbox/{box}/start":                 move("stopped", "starting", "started"),
		"POST /api/sandbox/{box}/stop":                  move("started", "stopping", "stopped"),
		"POST /toolbox/{box}/files/upload-v2":           upload,
		"POST /toolbox/{box}/process/session":           s.newSession,
		"DELETE /toolbox/{box}/process/session/{id}":    s.endSession,
		"POST /toolbox/{box}/process/session/{id}/exec": s.exec,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if status := s.serve(w, r, handle); status != http.StatusOK {
				w.WriteHeader(status)
			}
		})
	}
	mux.HandleFunc("GET /toolbox/{box}/process/session/{id}/command/{command}/logs", s.logs)
	s.Next = mux
	listener := httptest.NewServer(&s.Faulty)
	t.Cleanup(listener.Close)
	s.url = listener.URL
	return s
}

func (s *server) serve(w http.ResponseWriter, r *http.Request, handle handler) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	b := s.boxes[r.PathValue("box")]
	switch {
	case r.Header.Get("Authorization") != "Bearer "+key:
		return http.StatusUnauthorized
	case b == nil && r.PathValue("box") != "", r.PathValue("id") != "" && s.sessions[r.PathValue("id")] == nil:
		return http.StatusNotFound
	case strings.HasPrefix(r.URL.Path, "/toolbox/") && b.states[0] != "started":
		return http.StatusBadRequest
	}
	return handle(w, r, b)
}

// each visits the sandboxes, and counts them.
func (s *server) each(visit func(*box)) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, b := range s.boxes {
		visit(b)
	}
	return len(s.boxes)
}

func (s *server) create(_ http.ResponseWriter, r *http.Request, _ *box) int {
	b := &box{machine: cloudtest.Machine(s.t.TempDir()), states: []string{"pending_build", "started"}}
	var name string
	if json.NewDecoder(r.Body).Decode(&b.request) != nil || json.Unmarshal(b.request["name"], &name) != nil {
		return http.StatusBadRequest
	} else if s.boxes[name] != nil {
		return http.StatusConflict
	}
	if strings.Contains(string(b.request["buildInfo"]), "no-such-image") {
		b.states[1] = "build_failed"
	}
	s.boxes[name] = b
	return http.StatusOK
}

func (s *server) get(w http.ResponseWriter, r *http.Request, b *box) int {
	_ = json.NewEncoder(w).Encode(map[string]string{"id": r.PathValue("box"), "state": b.states[0], "toolboxProxyUrl": s.url + "/toolbox"})
	b.states = b.states[min(1, len(b.states)-1):]
	return http.StatusOK
}

func (s *server) delete(_ http.ResponseWriter, r *http.Request, _ *box) int {
	delete(s.boxes, r.PathValue("box"))
	return http.StatusOK
}

func move(from string, through ...string) handler {
	return func(_ http.ResponseWriter, _ *http.Request, b *box) int {
		if b.states[0] != from {
			return http.StatusBadRequest
		}
		b.states = through
		return http.StatusOK
	}
}

func upload(_ http.ResponseWriter, r *http.Request, _ *box) int {
	if data, err := io.ReadAll(r.Body); err != nil || cloudtest.Upload(r.URL.Query().Get("path"), data) != nil {
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func (s *server) newSession(_ http.ResponseWriter, r *http.Request, _ *box) int {
	var body map[string]string
	if json.NewDecoder(r.Body).Decode(&body) != nil || body["sessionId"] == "" {
		return http.StatusBadRequest
	}
	ctx, end := context.WithCancel(s.t.Context())
	s.sessions[body["sessionId"]] = &session{ctx, end, map[string]*cloudtest.Log{}}
	return http.StatusCreated
}

func (s *server) endSession(_ http.ResponseWriter, r *http.Request, _ *box) int {
	s.sessions[r.PathValue("id")].end()
	delete(s.sessions, r.PathValue("id"))
	return http.StatusNoContent
}

func (s *server) exec(w http.ResponseWriter, r *http.Request, b *box) int {
	var body struct {
		Command  string
		RunAsync bool
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || !body.RunAsync {
		return http.StatusBadRequest
	}
	session, id := s.sessions[r.PathValue("id")], rand.Text()
	log, err := b.machine.Launch(session.ctx, "sh", "-c", "{ "+body.Command+"; }")
	if err != nil {
		return http.StatusInternalServerError
	}
	session.logs[id] = log
	_ = json.NewEncoder(w).Encode(map[string]string{"cmdId": id})
	return http.StatusOK
}

// logs labels each line with its stream, and ends a message inside every first label.
func (s *server) logs(w http.ResponseWriter, r *http.Request) {
	var log *cloudtest.Log
	s.serve(w, r, func(http.ResponseWriter, *http.Request, *box) int {
		log = s.sessions[r.PathValue("id")].logs[r.PathValue("command")]
		return http.StatusOK
	})
	if log == nil || r.URL.Query().Get("follow") != "true" {
		http.NotFound(w, r)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close(websocket.StatusNormalClosure, "")
	ctx, partial := conn.CloseRead(r.Context()), map[string]string{}
	_ = log.Follow(ctx, func(entry cloudtest.Entry) error {
		text, label := partial[entry.Stream]+entry.Data, map[string]string{"stdout": "\x01\x01\x01", "stderr": "\x02\x02\x02"}[entry.Stream]
		whole := strings.LastIndexByte(text, '\n') + 1
		if partial[entry.Stream] = text[whole:]; whole == 0 {
			return nil
		}
		if err := conn.Write(ctx, websocket.MessageBinary, []byte(label[:1])); err != nil {
			return err
		}
		return conn.Write(ctx, websocket.MessageBinary, []byte(label[1:]+strings.ReplaceAll(text[:whole-1], "\n", "\n"+label)+"\n"))
	})
}
