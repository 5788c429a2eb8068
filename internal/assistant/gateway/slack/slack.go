// Package slack connects the gateway to Slack in Socket Mode.
package slack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

// Name is the platform's id.
const Name = "slack"

// Adapter is a Slack app.
type Adapter struct {
	*platform.Outbox
	link  platform.Link
	base  string
	token string
	api   *slack.Client
	seen  platform.Seen
}

// New reads the settings. It returns [platform.ErrOff] without any token.
func New(settings setting.Platform, options platform.Options) (*Adapter, error) {
	vars := platform.Variables{Env: settings.Env}
	if vars.Get("SLACK_BOT_TOKEN", settings.Token)+vars.Get("SLACK_APP_TOKEN", "") == "" || settings.Disabled && settings.Fault == nil {
		return nil, platform.ErrOff
	}
	vars.Err = settings.Fault
	a := &Adapter{token: vars.Need("SLACK_BOT_TOKEN", settings.Token), base: vars.BaseURL("SLACK_API_URL", "https://slack.com/api") + "/"}
	appToken := vars.Need("SLACK_APP_TOKEN", "")
	if vars.Err != nil {
		return nil, vars.Err
	}
	a.link = platform.Link{Name: Name, Options: options.For(Name), Secrets: platform.Secrets{a.token, appToken}}
	a.api = slack.New(a.token, slack.OptionAppLevelToken(appToken), slack.OptionAPIURL(a.base),
		slack.OptionHTTPClient(platform.NewClient(http.ProxyFromEnvironment)))
	a.Outbox = platform.NewOutbox(platform.Wire{Link: a.link, Limit: 3000, Width: width, Buttons: 25, PerSecond: 10, Post: a.post, Edit: a.edit})
	return a, nil
}

// explain names the variable that holds the token which a call used.
func (a *Adapter) explain(err error, variable string) error {
	if err == nil {
		return nil
	}
	if limit, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return platform.Busy(limit.RetryAfter/time.Second*a.link.Options.Second, err)
	}
	switch err.Error() {
	case "missing_scope":
		return fmt.Errorf("%w (%w): give %s the scopes that herma's documentation lists, and install the app again", platform.ErrCredentials, err, variable)
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired",
		"not_allowed_token_type", "user_removed_from_team", "team_disabled":
		return fmt.Errorf("%w (%w): check %s", platform.ErrCredentials, err, variable)
	}
	return err
}

// Download implements [platform.Adapter]. A shared file may lie anywhere, and
// only Slack gets the token.
func (a *Adapter) Download(ctx context.Context, client *http.Client, m platform.Media) ([]byte, error) {
	bearer := ""
	if a.isSlack(m.URL) {
		bearer = a.token
	}
	data, err := platform.Fetch(ctx, client, m.URL, bearer)
	return data, a.link.Secrets.Scrub(err)
}

func (a *Adapter) isSlack(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	origin := u.Scheme + "://" + u.Host + "/"
	return origin == "https://files.slack.com/" || strings.HasPrefix(a.base, origin)
}
