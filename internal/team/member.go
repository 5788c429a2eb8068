// Package team is an enrolled machine's side of a team: its token, the cached policy, its records and its requests.
package team

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/team/wire"
)

// Member is this machine as its team knows it.
type Member struct {
	URL   string `json:"url"`
	ID    int64  `json:"id"`
	Owner string `json:"owner"`
	Token string `json:"token"`
	// Since is where each profile's log ended when the machine joined. What came before is not the team's.
	Since  cursors   `json:"since"`
	Joined time.Time `json:"joined"`

	home config.Home
}

// ErrNotJoined says that the machine is in no team.
var ErrNotJoined = errors.New("this machine has not joined a team")

// Open returns a home's membership, or [ErrNotJoined].
func Open(home config.Home) (*Member, error) {
	data, err := os.ReadFile(home.MemberFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotJoined
	}
	m := &Member{home: home}
	if err == nil {
		err = json.Unmarshal(data, m)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", home.MemberFile(), err)
	}
	return m, nil
}

// refusal is a server's final no. Any other failure may pass.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return "the team's server refuses: " + r.reason }

// IsFinal reports whether trying again is of no use.
func IsFinal(err error) bool {
	_, is := errors.AsType[*refusal](err)
	return is
}

// patience is how long a call may take that the server does not hold open.
const patience = 5 * time.Second

// client follows no redirect, which would take the token elsewhere.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func call[Reply, Body any](ctx context.Context, m *Member, path string, body Body, limit time.Duration) (reply Reply, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	return post[Reply](ctx, m, path, data, limit)
}

func post[Reply any](ctx context.Context, m *Member, path string, body []byte, limit time.Duration) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.URL+path, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + m.Token}, "Content-Type": {"application/json"}, "Accept": {"application/json"}}
	response, err := client.Do(request)
	if err != nil {
		return reply, fmt.Errorf("the team's server at %s cannot be reached: %v", m.URL, errors.Unwrap(err)) //nolint:errorlint // its timeout is not the prompt's
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, 2*wire.MaxBody))
	var problem wire.Problem
	switch status := response.StatusCode; {
	case status == http.StatusOK && decoder.Decode(&reply) == nil:
		return reply, nil
	case status/100 == 4 && status != http.StatusTooManyRequests && decoder.Decode(&problem) == nil && problem.Error != "":
		return reply, &refusal{status, display.Clip(display.Visible(strings.TrimSuffix(problem.Error, ".")), 300)}
	}
	return reply, fmt.Errorf("%s gave no answer of a team's server (status %d)", m.URL, response.StatusCode)
}
