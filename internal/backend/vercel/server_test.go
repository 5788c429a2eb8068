//go:build unix

package vercel

import (
	"archive/tar"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/backend/cloud/cloudtest"
)

const token, team, project = "made-up-token", "team_1", "prj_1"

// server is a stand-in for Vercel, written from the calls of its SDK.
type server struct {
	cloudtest.Faulty
	t   *testing.T
	url string

	mutex    sync.Mutex
	boxes    map[string]*box // by name
	sessions map[string]*box
	logs     map[string]*cloudtest.Log
}

type box struct {
	request         map[string]json.RawMessage
	machine         cloudtest.Machine
	session, status string
	extended        int64
	expired         bool // its snapshot has
}

// handler runs under the server's lock, and returns a status and a body.
type handler func(r *http.Request, b *box) (int, string)

func failure(status int, code string) (int, string) {
	return status, fmt.Sprintf(`{"error":{"code":%q}}`, code)
}

func newServer(t *testing.T) *server {
	s := &server{t: t, boxes: map[string]*box{}, sessions: map[string]*box{}, logs: map[string]*cloudtest.Log{}}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"GET /v2/sandboxes":                               func(*http.Request, *box) (int, string) { return http.StatusOK, "{}" },
		"POST /v2/sandboxes":                              s.create,
		"GET /v2/sandboxes/{name}":                        s.get,
		"DELETE /v2/sandboxes/{name}":                     s.delete,
		"POST /v2/sandboxes/sessions/{id}/stop":           stop,
		"POST /v2/sandboxes/sessions/{id}/extend-timeout": extend,
		"POST /v2/sandboxes/sessions/{id}/fs/write":       write,
		"POST /v2/sandboxes/sessions/{id}/cmd":            s.run,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := s.serve(r, handle)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
	mux.HandleFunc("GET /v2/sandboxes/sessions/{id}/cmd/{command}/logs", s.follow)
	s.Next = mux
	listener := httptest.NewServer(&s.Faulty)
	t.Cleanup(listener.Close)
	s.url = listener.URL + "/v2/sandboxes"
	return s
}

func (s *server) serve(r *http.Request, handle handler) (int, string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	b, id := s.boxes[r.PathValue("name")], r.PathValue("id")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+token || r.URL.Query().Get("teamId") != team:
		return failure(http.StatusForbidden, "forbidden")
	case r.PathValue("name") != "" && (b == nil || r.URL.Query().Get("projectId") != project):
		return failure(http.StatusNotFound, "not_found")
	case id != "":
		if b = s.sessions[id]; b == nil || b.session != id || b.status != "running" {
			return failure(http.StatusGone, "sandbox_stopped")
		}
	}
	return handle(r, b)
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

func (s *server) create(r *http.Request, _ *box) (int, string) {
	b := &box{machine: cloudtest.Machine(s.t.TempDir())}
	defer func() {
		if string(b.request["persistent"]) == "true" && (string(b.request["snapshotExpiration"]) != "0" || b.request["keepLastSnapshots"] == nil) {
			s.t.Errorf("the snapshots would expire, or pile up: %s", b.request)
		}
	}()
	var name string
	if json.NewDecoder(r.Body).Decode(&b.request) != nil || json.Unmarshal(b.request["name"], &name) != nil {
		return failure(http.StatusBadRequest, "bad_request")
	} else if s.boxes[name] != nil {
		return failure(http.StatusConflict, "conflict")
	}
	s.boxes[name] = b
	return s.begin(b)
}

func (s *server) begin(b *box) (int, string) {
	b.session, b.status = rand.Text(), "pending"
	s.sessions[b.session] = b
	return b.describe()
}

func (b *box) describe() (int, string) {
	return http.StatusOK, fmt.Sprintf(`{"sandbox":{"name":%s},"session":{"id":%q,"status":%q},"routes":[]}`, b.request["name"], b.session, b.status)
}

func (s *server) get(r *http.Request, b *box) (int, string) {
	switch {
	case b.status == "snapshotting":
		b.status = "stopped"
		return failure(http.StatusUnprocessableEntity, "sandbox_snapshotting")
	case b.status == "pending":
		b.status = "running"
	case b.status == "stopped" && r.URL.Query().Get("resume") == "true":
		if b.expired || string(b.request["persistent"]) == "false" {
			return failure(http.StatusGone, "snapshot_not_found")
		}
		return s.begin(b)
	}
	return b.describe()
}

func (s *server) delete(r *http.Request, _ *box) (int, string) {
	delete(s.boxes, r.PathValue("name"))
	return http.StatusOK, "{}"
}

func stop(_ *http.Request, b *box) (int, string) {
	b.status = "snapshotting"
	return b.describe()
}

func extend(r *http.Request, b *box) (int, string) {
	var body struct{ Duration int64 }
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return failure(http.StatusBadRequest, "bad_request")
	}
	b.extended += body.Duration
	return b.describe()
}

func write(r *http.Request, _ *box) (int, string) {
	zipped, err := gzip.NewReader(r.Body)
	if err != nil || r.Header.Get("Content-Type") != "application/gzip" {
		return failure(http.StatusBadRequest, "bad_request")
	}
	archive := tar.NewReader(zipped)
	for entry, err := archive.Next(); err == nil; entry, err = archive.Next() {
		if data, err := io.ReadAll(archive); err != nil || cloudtest.Upload(path.Join(r.Header.Get("X-Cwd"), entry.Name), data) != nil {
			return failure(http.StatusBadRequest, "bad_request")
		}
	}
	return http.StatusOK, "{}"
}

func (s *server) run(r *http.Request, b *box) (int, string) {
	var body struct {
		Command string
		Args    []string
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return failure(http.StatusBadRequest, "bad_request")
	}
	log, err := b.machine.Launch(s.t.Context(), append([]string{body.Command}, body.Args...)...)
	if err != nil {
		return failure(http.StatusBadRequest, "executable_not_found")
	}
	id := rand.Text()
	s.logs[id] = log
	return http.StatusOK, fmt.Sprintf(`{"command":{"id":%q,"exitCode":null}}`, id)
}

func (s *server) follow(w http.ResponseWriter, r *http.Request) {
	var log *cloudtest.Log
	status, body := s.serve(r, func(*http.Request, *box) (int, string) {
		log = s.logs[r.PathValue("command")]
		return failure(http.StatusNotFound, "not_found")
	})
	if log == nil {
		http.Error(w, body, status)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	_ = log.Follow(r.Context(), func(entry cloudtest.Entry) error {
		defer w.(http.Flusher).Flush()
		return json.NewEncoder(w).Encode(entry)
	})
}
