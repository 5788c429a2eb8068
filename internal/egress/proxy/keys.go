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
// It returns what to mask in the reply, which is nil for a host that no key is bound to, and whether what the
// request sends is to be searched for placeholders.
func (keys keyring) unlock(r *http.Request, to, named urls.Endpoint) (hide masks, watched bool, err error) {
	if keys.bound(to) {
		if named != to && (named.Port != to.Port || !urls.IsLoopback(to.Host) || !urls.IsLoopback(named.Host)) {
			return nil, false, refuse("The request names the host %.300q, but its connection goes to %s.", r.Host, to)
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
			return nil, false, k.unreplaced("it is in the URL, and only headers are filled in")
		}
		switch found := k.fill(r.Header); {
		case !found:
		case !k.Hosts.Has(to):
			return nil, false, k.unreplaced("it is not bound to " + to.String())
		case r.URL.Scheme != "https" && !urls.IsLoopback(to.Host):
			return nil, false, k.unreplaced("the request is plain HTTP; use https")
		default:
			isSigned, hide = true, append(hide, k.masksIfShort(r.Header)...)
		}
	}
	// A signed request only quotes a placeholder, as each one to a model does once a command has printed it.
	if watched = !isSigned && len(keys) > 0; !watched || r.ContentLength == 0 {
		return hide, watched, nil
	}
	r.Body = &watchedBody{ReadCloser: r.Body, keys: keys}
	if r.ContentLength < 0 || r.ContentLength > wholeBody {
		return hide, true, nil
	}
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return hide, true, err
}

// masksIfShort covers a value that ordinary text may hold, for the reply to a request that has carried it.
func (k *key) masksIfShort(header http.Header) masks {
	if len(k.Value) >= shortestKey {
		return nil
	}
	texts := []string{k.Value, url.QueryEscape(k.Value)}
	if scheme, pair, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Basic") && pair != "" {
		texts = append(texts, pair)
	}
	var all masks
	for _, text := range texts {
		all = append(all, mask{[]byte(text), bytes.Repeat([]byte("x"), len(text)), true})
	}
	return all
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
