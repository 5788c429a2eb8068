package team

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/team/wire"
)

// Address returns a server's URL in its plain form. A token goes over plain HTTP only to loopback.
func Address(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil:
		return "", errors.New("a team's address is a URL such as https://herma.example.com")
	case u.Scheme == "http" && !urls.IsLoopback(u.Hostname()):
		return "", fmt.Errorf("%s has to be reached by https", u.Host)
	}
	return u.Scheme + "://" + u.Host, nil
}

// Join enrols the machine under a name, or else its host's, and fetches the policy.
func Join(ctx context.Context, home config.Home, address, token, name string) (*Member, error) {
	unlock, err := lockMembership(home)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if m, err := Open(home); err == nil {
		return nil, fmt.Errorf("this machine has joined %s already; herma leave ends that", m.URL)
	}
	return enrol(ctx, home, address, token, name)
}

// FetchPolicy gets the policy that [config.Config.AwaitsTeam] misses. It first joins by the variables, if it has to.
func FetchPolicy(ctx context.Context, cfg *config.Config) error {
	unlock, err := lockMembership(cfg.Home)
	if err != nil {
		return err
	}
	defer unlock()
	m, err := Open(cfg.Home)
	switch address := cfg.Env.Get(config.TeamURLVariable); {
	case err == nil:
		_, err = m.report(ctx, wire.Status{})
	case errors.Is(err, ErrNotJoined) && address == "":
		err = fmt.Errorf("%s is set, and %s is not", config.JoinTokenVariable, config.TeamURLVariable)
	case errors.Is(err, ErrNotJoined):
		_, err = enrol(ctx, cfg.Home, address, cfg.Env.Get(config.JoinTokenVariable), "")
	}
	return err
}

func lockMembership(home config.Home) (unlock func(), err error) {
	if err := atomicfile.MkdirAll(filepath.Dir(home.MemberFile()), 0o700); err != nil {
		return nil, err
	}
	return atomicfile.Lock(home.MemberFile())
}

func enrol(ctx context.Context, home config.Home, address, token, name string) (m *Member, err error) {
	m = &Member{Token: strings.TrimSpace(token), Joined: time.Now().UTC(), home: home}
	if m.URL, err = Address(address); err != nil {
		return nil, err
	} else if !strings.HasPrefix(m.Token, wire.EnrolmentPrefix) {
		return nil, fmt.Errorf("a token starts with %s; the page %s/machines makes one", wire.EnrolmentPrefix, m.URL)
	} else if m.Since, err = logEnds(home); err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // there is a fallback
	enrolled, err := call[wire.Enrolled](ctx, m, wire.PathEnrol, wire.Enrol{Name: cmp.Or(name, host, "a machine")}, patience)
	if err != nil {
		return nil, err
	}
	m.ID, m.Owner, m.Token = enrolled.ID, enrolled.Owner, enrolled.Token
	data, _ := json.Marshal(m) // strings and numbers
	if err := errors.Join(os.RemoveAll(home.TeamDir()), atomicfile.Write(home.MemberFile(), data, 0o600)); err != nil {
		return nil, err
	}
	noted := home.Note(audit.Event{Kind: audit.Config, Detail: "joined the team at " + m.URL})
	_, err = m.report(ctx, wire.Status{})
	return m, errors.Join(err, noted)
}

// Leave ends the membership, its policy and its token. The error is why the team could not be told, if left is true.
func (m *Member) Leave(ctx context.Context, status wire.Status) (left bool, err error) {
	untold := m.home.Note(audit.Event{Kind: audit.Config, Detail: "left the team at " + m.URL})
	if err := os.Remove(m.home.MemberFile()); err != nil {
		return false, err
	}
	// Whoever is following notices that, and must not put the policy back afterwards.
	if following := m.followLock(); following.Lock() == nil {
		defer following.Close()
	}
	status.Problem = "it has left the team"
	unsent := m.Sync(ctx, status)
	_, unrevoked := call[struct{}](ctx, m, wire.PathLeave, struct{}{}, patience)
	if err := os.RemoveAll(m.home.TeamDir()); err != nil {
		return false, err
	}
	if no, is := errors.AsType[*refusal](unrevoked); is && no.status == http.StatusUnauthorized {
		return true, nil // the team has revoked it already
	}
	return true, cmp.Or(unrevoked, unsent, untold)
}
