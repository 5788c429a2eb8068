package daytona

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/herma-guard/herma/internal/backend/cloud"
	"github.com/herma-guard/herma/internal/backend/remote"
)

const dialTimeout = time.Minute

// toolbox is the API inside one sandbox.
type toolbox struct {
	api  cloud.API
	base string
}

func (t *toolbox) ping(ctx context.Context) {
	// If the sandbox is gone, the next command finds that out.
	_ = t.api.Call(ctx, cloud.Request{Method: http.MethodGet, URL: t.base + "/process/session"}, nil)
}

func (t *toolbox) Upload(ctx context.Context, path string, data []byte) error {
	return t.api.Call(ctx, cloud.Request{
		Method: http.MethodPost, URL: t.base + "/files/upload-v2?path=" + url.QueryEscape(path),
		Header: map[string]string{"Content-Type": "application/octet-stream"}, Body: data,
	}, nil)
}

// Launch gives each process a session, since a session runs one at a time.
func (t *toolbox) Launch(ctx context.Context, args []string) (cloud.Job, error) {
	id := "herma-" + rand.Text()
	j := &job{api: t.api, session: t.base + "/process/session/" + id}
	err := t.api.Call(ctx, cloud.Request{Method: http.MethodPost, URL: t.base + "/process/session", JSON: map[string]string{"sessionId": id}}, nil)
	if err != nil && cloud.Status(err) != http.StatusConflict {
		return nil, err
	}
	body := struct {
		Command  string `json:"command"`
		RunAsync bool   `json:"runAsync"`
	}{remote.ShellLine(args), true}
	if err := t.api.Call(ctx, cloud.Request{Method: http.MethodPost, URL: j.session + "/exec", JSON: body, Once: true}, &j.reply); err != nil {
		j.Forget(ctx)
		return nil, err
	}
	return j, nil
}

type job struct {
	api     cloud.API
	session string
	reply   struct {
		ID string `json:"cmdId"`
	}
}

func (j *job) Follow(ctx context.Context, stdout, stderr io.Writer) error {
	dial, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	address := j.session + "/command/" + url.PathEscape(j.reply.ID) + "/logs?follow=true"
	//nolint:bodyclose // the library closes it
	conn, reply, err := websocket.Dial(dial, address, &websocket.DialOptions{
		HTTPClient: cloud.HTTP(), HTTPHeader: http.Header{"Authorization": {"Bearer " + j.api.Token}},
	})
	if err != nil && reply != nil {
		return &cloud.StatusError{Status: reply.StatusCode, Body: "for the command's log"}
	} else if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1) // messages are streamed, not held
	split := &splitter{stdout: stdout, stderr: stderr, current: stdout}
	for {
		_, message, err := conn.Reader(ctx)
		if err == nil {
			_, err = io.Copy(split, message)
		}
		if websocket.CloseStatus(err) == websocket.StatusNormalClosure || errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (j *job) Forget(ctx context.Context) {
	// A session that stays costs an idle shell until the sandbox stops.
	_ = j.api.Call(ctx, cloud.Request{Method: http.MethodDelete, URL: j.session}, nil)
}

// splitter parts a log in which three bytes of 1 switch to stdout, and three of
// 2 to stderr. The log's own text is base64, so even one of them is a switch,
// and it does not matter where a message ends.
type splitter struct{ stdout, stderr, current io.Writer }

func (s *splitter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		switch at := bytes.IndexAny(rest, "\x01\x02"); {
		case at != 0:
			if at < 0 {
				at = len(rest)
			}
			if _, err := s.current.Write(rest[:at]); err != nil {
				return 0, err
			}
			rest = rest[at:]
		case rest[0] == 1:
			s.current, rest = s.stdout, rest[1:]
		default:
			s.current, rest = s.stderr, rest[1:]
		}
	}
	return len(data), nil
}
