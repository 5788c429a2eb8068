// Package whatsapp connects the gateway to WhatsApp's Cloud API. Meta has no
// Go library for it.
package whatsapp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

// Name is the platform's id.
const Name = "whatsapp"

const prefix = "WHATSAPP_CLOUD_"

// Adapter is one WhatsApp Business number.
type Adapter struct {
	*platform.Outbox
	link   platform.Link
	client *http.Client
	seen   platform.Seen

	base, number, token    string
	appSecret, verifyToken string
	address, path          string
}

// New reads the settings. It returns [platform.ErrOff] if WhatsApp has none.
func New(settings setting.Platform, options platform.Options) (*Adapter, error) {
	vars := platform.Variables{Env: settings.Env}
	unset := vars.Get(prefix+"PHONE_NUMBER_ID", "")+vars.Get(prefix+"ACCESS_TOKEN", "") == ""
	if settings.Disabled && settings.Fault == nil || unset && !vars.Flag("WHATSAPP_ENABLED", settings.Enabled) {
		return nil, platform.ErrOff
	}
	if vars.Err = settings.Fault; unset {
		vars.Faultf("WhatsApp works through the Cloud API, not a linked phone: set %sPHONE_NUMBER_ID and %[1]sACCESS_TOKEN", prefix)
	}
	a := &Adapter{
		client: platform.NewClient(http.ProxyFromEnvironment),
		base:   vars.BaseURL(prefix+"API_URL", "https://graph.facebook.com") + "/" + vars.Get(prefix+"API_VERSION", "v26.0") + "/",
		number: vars.Need(prefix+"PHONE_NUMBER_ID", ""), token: vars.Need(prefix+"ACCESS_TOKEN", ""),
		appSecret: vars.Need(prefix+"APP_SECRET", ""), verifyToken: vars.Need(prefix+"VERIFY_TOKEN", ""),
		address: vars.Address(vars.Get(prefix+"WEBHOOK_HOST", settings.Host), prefix+"WEBHOOK_PORT", cmp.Or(settings.Port, 8090)),
		path:    "/" + strings.TrimPrefix(vars.Get(prefix+"WEBHOOK_PATH", "/whatsapp/webhook"), "/"),
	}
	if vars.Err != nil {
		return nil, vars.Err
	}
	a.link = platform.Link{Name: Name, Options: options.For(Name), Secrets: platform.Secrets{a.token, a.appSecret}}
	a.Outbox = platform.NewOutbox(platform.Wire{Link: a.link, Limit: 4096, ButtonLimit: 1024, Width: width, Buttons: 3, PerSecond: 60, Growth: 4, Post: a.post})
	return a, nil
}

// Run implements [platform.Adapter].
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	return a.link.Keep(ctx, h, func(ctx context.Context, h platform.Handler) error {
		if _, err := a.call(ctx, http.MethodGet, url.PathEscape(a.number), nil); err != nil {
			return err
		}
		mux := http.NewServeMux()
		mux.Handle("/", inbox{a, h})
		return a.link.Listen(ctx, a.address, mux, func() error { h.State(Name, nil); return nil })
	})
}

// Download implements [platform.Adapter].
func (a *Adapter) Download(ctx context.Context, client *http.Client, m platform.Media) ([]byte, error) {
	file, err := a.call(ctx, http.MethodGet, url.PathEscape(m.ID), nil)
	if err == nil && !platform.Private(file.URL) {
		err = fmt.Errorf("%q is not an https URL", file.URL)
	}
	if err != nil {
		return nil, a.link.Secrets.Scrub(fmt.Errorf("cannot find the attachment: %w", err))
	}
	data, err := platform.Fetch(ctx, client, file.URL, a.token)
	return data, a.link.Secrets.Scrub(err)
}

// answer is what the Graph API says to any of the calls made here.
type answer struct {
	URL      string
	Messages []struct{ ID string }
	Error    fault
}

type fault struct {
	Code           int
	Message, Title string
	Data           struct{ Details string } `json:"error_data"`
}

func (a *Adapter) call(ctx context.Context, method, path string, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.base+path, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	var out answer
	err = json.NewDecoder(response.Body).Decode(&out)
	if response.StatusCode != http.StatusOK {
		return answer{}, out.Error.explain(response.StatusCode)
	}
	return out, err
}

func (f fault) explain(status int) error {
	cause := fmt.Errorf("%s (code %d)", cmp.Or(f.Data.Details, f.Message, f.Title, http.StatusText(status)), f.Code)
	switch {
	case f.Code == 190 || status == http.StatusUnauthorized:
		return fmt.Errorf("%w: check %sACCESS_TOKEN, which may have expired", platform.ErrCredentials, prefix)
	case f.Code == 4 || f.Code == 80007 || f.Code == 130429 || f.Code == 131056 || status == http.StatusTooManyRequests:
		return platform.Busy(0, cause)
	case f.Code == 131047:
		return fmt.Errorf("WhatsApp delivers only within 24 hours of the person's last message: %w", cause)
	}
	return cause
}
