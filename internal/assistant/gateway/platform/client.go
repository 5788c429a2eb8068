package platform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// MaxMediaBytes is the size of the largest attachment that is downloaded.
	MaxMediaBytes = 25 << 20
	// MaxFrameBytes is the most that is read of one answer or event of a platform.
	MaxFrameBytes = 16 << 20

	callTimeout  = time.Minute
	fetchTimeout = 5 * time.Minute
)

// Proxy picks the proxy for a request, as in [http.Transport].
type Proxy = func(*http.Request) (*url.URL, error)

// Proxy reads the address of a proxy. Without one, HTTPS_PROXY applies.
func (v *Variables) Proxy(name string) Proxy {
	if v.Get(name, "") == "" {
		return http.ProxyFromEnvironment
	}
	proxy, err := url.Parse(v.Get(name, ""))
	if err != nil || proxy.Host == "" {
		v.Faultf("%s: expected a URL such as http://host:3128 or socks5://host:1080", name)
	}
	return http.ProxyURL(proxy)
}

// BaseURL reads the address of an API, with no slash at its end.
func (v *Variables) BaseURL(name, fallback string) string {
	base := strings.TrimRight(v.Get(name, fallback), "/")
	if !Private(base) {
		v.Faultf("%s: expected an https URL, or an http one on this machine", name)
	}
	return base
}

// Private reports whether a credential sent to a URL is hidden on the way.
func Private(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && Loopback(u.Hostname()))
}

// NewClient returns a client for a platform's own API. It follows no redirect.
func NewClient(proxy Proxy) *http.Client {
	transport := &http.Transport{Proxy: proxy, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute}
	return &http.Client{
		Transport:     limited{transport},
		Timeout:       callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type limited struct{ http.RoundTripper }

func (l limited) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := l.RoundTripper.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxFrameBytes)
	}
	return response, err
}

// Fetch downloads an attachment through client, with a bearer token if given.
func Fetch(ctx context.Context, client *http.Client, address, bearer string) ([]byte, error) {
	if client == nil {
		return nil, errors.New("cannot download the attachment: no HTTP client was given")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot download the attachment: %w", err)
	}
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot download the attachment: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("cannot download the attachment: HTTP %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, MaxMediaBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot download the attachment: %w", err)
	}
	if len(data) > MaxMediaBytes {
		return nil, fmt.Errorf("the attachment is over the limit of %d MiB", MaxMediaBytes>>20)
	}
	return data, nil
}

// Secrets are the credentials of an adapter.
type Secrets []string

// Scrub hides the secrets in an error. [errors.Is] still works on the result,
// but the original cannot be unwrapped.
func (s Secrets) Scrub(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, secret := range s {
		if secret != "" {
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***").Replace(text)
		}
	}
	return &scrubbed{text, err}
}

type scrubbed struct {
	text  string
	cause error
}

func (s *scrubbed) Error() string        { return s.text }
func (s *scrubbed) Is(target error) bool { return errors.Is(s.cause, target) }
