package proxy

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

// wholeBody is the size up to which a request's body is searched before any of it is sent.
const wholeBody = 1 << 20

// Binding ties the secret in a variable to the hosts that may be sent it.
type Binding struct {
	Name, Value string
	Hosts       urls.Endpoints
	IsPart      bool // Value is only a part of the variable, as the password in a URL is
}

type key struct {
	Binding
	placeholder string
	masks       masks
}

type keyring []key

func newKeyring(bindings []Binding) keyring {
	var keys keyring
	for _, b := range bindings {
		if b.Value = strings.TrimSpace(b.Value); b.Value != "" {
			placeholder := placeholderFor(b.Value)
			keys = append(keys, key{b, placeholder, masksFor(b.Value, placeholder)})
		}
	}
	return keys
}

func (keys keyring) hosts() urls.Endpoints {
	var all urls.Endpoints
	for _, k := range keys {
		all = append(all, k.Hosts...)
	}
	return all
}

func (keys keyring) bound(to urls.Endpoint) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return k.Hosts.Has(to) })
}

func (k *key) unreplaced(why string) error {
	return refuse("%s holds a placeholder here, and herma could not put the real value in: %s.", k.Name, why)
}

// unlock puts real values into the headers of a request that goes to an endpoint, and whose Host header gives named.
// It returns what to mask in the reply, which is nil for a host that no key is bound to.
func (keys keyring) unlock(r *http.Request, to, named urls.Endpoint) (masks, error) {
	var hide masks
	if keys.bound(to) {
		if named != to && (named.Port != to.Port || !urls.IsLoopback(to.Host) || !urls.IsLoopback(named.Host)) {
			return nil, refuse("The request names the host %.300q, but its connection goes to %s.", r.Host, to)
		}
		hide = masks{}
		for _, k := range keys {
			hide = append(hide, k.masks...)
		}
	}
	r.Header.Del("Proxy-Authorization")
	isSigned := r.Header.Get("Authorization") != ""
	for _, k := range keys {
		if k.standsIn([]byte(r.RequestURI)) {
			return nil, k.unreplaced("it is in the URL, and only headers are filled in")
		}
		switch found := k.fill(r.Header); {
		case !found:
		case !k.Hosts.Has(to):
			return nil, k.unreplaced("it is not bound to " + to.String())
		case r.URL.Scheme != "https" && !urls.IsLoopback(to.Host):
			return nil, k.unreplaced("the request is plain HTTP; use https")
		default:
			isSigned = true
		}
	}
	// A signed request only quotes a placeholder, as each one to a model does once a command has printed it.
	if isSigned || len(keys) == 0 || r.ContentLength == 0 {
		return hide, nil
	}
	r.Body = &watchedBody{ReadCloser: r.Body, keys: keys}
	if r.ContentLength < 0 || r.ContentLength > wholeBody {
		return hide, nil
	}
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return hide, err
}

// fill replaces the placeholder in headers, and reports whether it was there.
func (k *key) fill(header http.Header) (found bool) {
	for name, values := range header {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, k.placeholder, k.Value)
			if scheme, encoded, _ := strings.Cut(value, " "); name == "Authorization" && strings.EqualFold(scheme, "Basic") {
				if pair, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded)); err == nil && bytes.Contains(pair, []byte(k.placeholder)) {
					values[i] = scheme + " " + base64.StdEncoding.EncodeToString(bytes.ReplaceAll(pair, []byte(k.placeholder), []byte(k.Value)))
				}
			}
			found = found || values[i] != value
		}
	}
	return found
}

func (k *key) standsIn(text []byte) bool {
	return bytes.Contains(text, []byte(k.placeholder)) || bytes.Contains(text, []byte(url.QueryEscape(k.placeholder)))
}

// watchedBody fails where a placeholder ends.
type watchedBody struct {
	io.ReadCloser
	keys keyring
	seen []byte // the end of what has been read
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.seen = append(b.seen, p[:n]...)
	keep := 0
	for _, k := range b.keys {
		if k.standsIn(b.seen) {
			return 0, k.unreplaced("it is in the body, and only headers are filled in")
		}
		keep = max(keep, 3*len(k.placeholder))
	}
	b.seen = slices.Delete(b.seen, 0, max(0, len(b.seen)-keep))
	return n, err
}
