package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/secrets"
)

// login is the OAuth tokens that Hermes has stored for a server. herma uses and renews them, but cannot sign in.
type login struct {
	server string
	stem   string // of the files' paths

	mu   sync.Mutex
	used []string // every token so far, for masking
}

func tokenStem(home config.Home, server string) string {
	parts := strings.Split(server, "-")
	for i := range parts {
		parts[i] = config.Identifier(parts[i])
	}
	return filepath.Join(home.Dir, "mcp-tokens", strings.Trim(strings.Join(parts, "-"), "_"))
}

type storedToken struct {
	Access    string  `json:"access_token"`
	Refresh   string  `json:"refresh_token"`
	ExpiresAt float64 `json:"expires_at"`
}

func (t *storedToken) isFresh() bool {
	return t.ExpiresAt == 0 || t.ExpiresAt > float64(time.Now().Add(30*time.Second).Unix())
}

func (l *login) read(suffix string, into any) error {
	data, err := os.ReadFile(l.stem + suffix)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	return err
}

// token reads the file each time, since another session may have renewed it, and a refresh token may work only once.
func (l *login) token(ctx context.Context, through http.RoundTripper) (string, error) {
	var stored storedToken
	if l.read(".json", &stored) != nil || stored.Access == "" {
		return "", l.signIn(errors.New("it has no stored sign-in"))
	}
	if !stored.isFresh() {
		unlock, err := atomicfile.Lock(l.stem + ".json")
		if err != nil {
			return "", err
		}
		defer unlock()
		if err := l.read(".json", &stored); err != nil || !stored.isFresh() {
			if err := l.renew(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: through}), &stored); err != nil {
				return "", l.signIn(err)
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.used) == 0 || l.used[len(l.used)-1] != stored.Access {
		l.used = append(l.used, stored.Access)
	}
	return stored.Access, nil
}

func (l *login) signIn(cause error) error {
	return fmt.Errorf("%w; sign in with: hermes mcp login %s, or give it a key under headers", cause, l.server)
}

// renew keeps the fields of the file that it does not know.
func (l *login) renew(ctx context.Context, stored *storedToken) error {
	var known struct {
		ID       string `json:"client_id"`
		Secret   string `json:"client_secret"`
		Endpoint string `json:"token_endpoint"`
	}
	var fields map[string]any
	if errors.Join(l.read(".client.json", &known), l.read(".meta.json", &known), l.read(".json", &fields)) != nil || stored.Refresh == "" {
		return errors.New("its sign-in has expired")
	}
	client := oauth2.Config{ClientID: known.ID, ClientSecret: known.Secret, Endpoint: oauth2.Endpoint{TokenURL: known.Endpoint}}
	renewed, err := client.TokenSource(ctx, &oauth2.Token{RefreshToken: stored.Refresh}).Token()
	if err != nil {
		return errors.New("its sign-in has expired, and could not be renewed")
	}
	stored.Access = renewed.AccessToken
	fields["access_token"], fields["refresh_token"] = renewed.AccessToken, renewed.RefreshToken
	if delete(fields, "expires_at"); !renewed.Expiry.IsZero() {
		fields["expires_at"], fields["expires_in"] = renewed.Expiry.Unix(), int(time.Until(renewed.Expiry).Seconds())
	}
	data, _ := json.Marshal(fields) // it was just decoded
	return atomicfile.Write(l.stem+".json", data, 0o600)
}

// mask hides the tokens in what the server has sent back.
func (l *login) mask(text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, token := range l.used {
		text = strings.ReplaceAll(text, token, secrets.Placeholder)
	}
	return text
}
