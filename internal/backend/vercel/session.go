package vercel

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/backend/cloud"
	"github.com/herma-guard/herma/internal/backend/remote"
)

const maxLogLine = 16 << 20

// session is one run of a sandbox, from a start to a stop.
type session struct {
	account
	path string
}

func (s *session) extend(ctx context.Context, by time.Duration) error {
	request := s.request(http.MethodPost, s.path+"/extend-timeout")
	request.JSON = map[string]int64{"duration": by.Milliseconds()}
	return s.Call(ctx, request, nil)
}

func (s *session) Upload(ctx context.Context, path string, data []byte) error {
	var body bytes.Buffer
	zipped := gzip.NewWriter(&body)
	archive := tar.NewWriter(zipped)
	err := archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o600, Size: int64(len(data))})
	if err == nil {
		_, err = archive.Write(data)
	}
	if err := errors.Join(err, archive.Close(), zipped.Close()); err != nil {
		return err
	}
	request := s.request(http.MethodPost, s.path+"/fs/write")
	request.Header, request.Body = map[string]string{"Content-Type": "application/gzip", "X-Cwd": "/"}, body.Bytes()
	return s.Call(ctx, request, nil)
}

func (s *session) Launch(ctx context.Context, args []string) (cloud.Job, error) {
	request := s.request(http.MethodPost, s.path+"/cmd")
	request.Once = true
	request.JSON = struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
		Env     struct{} `json:"env"`
		Sudo    bool     `json:"sudo"`
	}{Command: args[0], Args: args[1:]}
	var reply struct{ Command struct{ ID string } }
	if err := s.Call(ctx, request, &reply); err != nil {
		return nil, err
	}
	return job{s.API, s.request(http.MethodGet, s.path+"/cmd/"+url.PathEscape(reply.Command.ID)+"/logs")}, nil
}

type job struct {
	api  cloud.API
	logs cloud.Request
}

func (j job) Follow(ctx context.Context, stdout, stderr io.Writer) error {
	body, err := j.api.Stream(ctx, j.logs)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxLogLine)
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			continue
		}
		var entry struct{ Stream, Data string }
		err := json.Unmarshal(lines.Bytes(), &entry)
		out := map[string]io.Writer{"stdout": stdout, "stderr": stderr}[entry.Stream]
		if err != nil || out == nil {
			return fmt.Errorf("the log from Vercel broke off with %.300s", remote.OneLine(lines.Text()))
		}
		if _, err := io.WriteString(out, entry.Data); err != nil {
			return err
		}
	}
	return lines.Err()
}

// Forget has nothing to do: Vercel drops a command's record with its session.
func (job) Forget(context.Context) {}
