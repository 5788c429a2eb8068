package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/herma-guard/herma/internal/server/db"
)

const callbackPath = "/sign-in/callback"

// OIDC names the provider, and who has which role: by a verified email address, as group:NAME or sub:ID, or * for all that it knows.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	Admins, Approvers, Viewers     []string
}

func (o *OIDC) check() error {
	issuer, err := url.Parse(o.Issuer)
	named := slices.Concat(o.Admins, o.Approvers, o.Viewers)
	switch {
	case o.Issuer == "" && o.ClientID == "" && len(named) == 0:
		return nil
	case o.Issuer == "" || o.ClientID == "" || len(o.Admins) == 0:
		return errors.New("--oidc-issuer, --oidc-client-id and --admins go together")
	case err != nil || issuer.Scheme != "https" && !isLoopback(issuer.Hostname()):
		return fmt.Errorf("--oidc-issuer %q has to be an https:// address", o.Issuer)
	}
	for _, name := range named {
		if name != "*" && !strings.Contains(name, "@") && !strings.HasPrefix(name, "group:") && !strings.HasPrefix(name, "sub:") {
			return fmt.Errorf("%q names nobody: write an email address, group:NAME, sub:ID or *", name)
		}
	}
	return nil
}

type provider struct {
	OIDC
	client   *http.Client
	flow     oauth2.Config
	verifier *oidc.IDTokenVerifier
}

func discover(ctx context.Context, settings OIDC, callback string) (*provider, error) {
	p := &provider{OIDC: settings, client: &http.Client{Timeout: 15 * time.Second}}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), settings.Issuer)
	if err != nil {
		return nil, fmt.Errorf("--oidc-issuer: %w", err)
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	p.verifier = found.Verifier(&oidc.Config{ClientID: settings.ClientID})
	p.flow = oauth2.Config{ClientID: settings.ClientID, ClientSecret: settings.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: callback,
		Scopes: []string{oidc.ScopeOpenID, "email", "profile"}}
	if found.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") { // others refuse a scope that they do not know
		p.flow.Scopes = append(p.flow.Scopes, "groups")
	}
	return p, nil
}

// verify returns whom an ID token names. They may have no role.
func (p *provider) verify(ctx context.Context, raw string) (person db.Person, nonce string, err error) {
	token, err := p.verifier.Verify(ctx, raw)
	if err != nil {
		return person, "", err
	}
	var claims struct {
		Email    string          `json:"email"`
		Verified json.RawMessage `json:"email_verified"` // some providers quote it
		Groups   []string        `json:"groups"`
	}
	if err := token.Claims(&claims); err != nil {
		return person, "", err
	}
	email := strings.ToLower(claims.Email)
	person = db.Person{Subject: token.Subject, Name: cmp.Or(email, token.Subject), Claims: []string{"*", "sub:" + token.Subject}}
	for _, group := range claims.Groups {
		person.Claims = append(person.Claims, "group:"+group)
	}
	if strings.Trim(string(claims.Verified), `"`) == "true" {
		person.Claims = append(person.Claims, "email:"+email)
	} else if email != "" { // anyone could have chosen it
		person.Name += " (" + token.Subject + ")"
	}
	person.Role = p.roleOf(person.Claims)
	return person, token.Nonce, nil
}

// roleOf returns the highest role that any of a person's claims has, or 0.
func (o *OIDC) roleOf(claims []string) (highest db.Role) {
	is := func(name string) bool {
		if name != "*" && !strings.Contains(name, ":") {
			name = "email:" + strings.ToLower(name)
		}
		return slices.Contains(claims, name)
	}
	for role, holders := range map[db.Role][]string{db.Admin: o.Admins, db.Approver: o.Approvers, db.Viewer: o.Viewers} {
		if slices.ContainsFunc(holders, is) {
			highest = max(highest, role)
		}
	}
	return highest
}

// sendToProvider keeps the attempt in a cookie, so that any replica can finish it.
func (s *Server) sendToProvider(c *call) error {
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	http.SetCookie(c.w, s.cookie("herma-attempt", state+"."+verifier, linkLifetime))
	http.Redirect(c.w, c.Request, s.provider.flow.AuthCodeURL(state, oidc.Nonce(state), oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
	return nil
}

func (s *Server) finishSignIn(c *call) error {
	state, verifier, _ := strings.Cut(s.readCookie(c, "herma-attempt"), ".")
	if s.provider == nil || state == "" || state != c.query("state") {
		return s.stranger(c, "This sign-in was not begun in this browser, or took too long.")
	}
	http.SetCookie(c.w, s.cookie("herma-attempt", "", -time.Second))
	if err := s.limits.strangers.take(s.client(c.Request)); err != nil {
		return err
	}
	person, err := s.provider.exchange(c.Context(), c.URL.Query(), verifier)
	if err != nil {
		s.Log.Warn("a sign-in failed", "from", s.client(c.Request), "error", err)
		return refuse(http.StatusUnauthorized, "The provider did not confirm who you are.")
	} else if person.Role == 0 {
		return s.stranger(c, person.Name+" has no role here. Ask whoever runs this server for one.")
	}
	return s.beginSession(c, person)
}

func (p *provider) exchange(ctx context.Context, callback url.Values, verifier string) (db.Person, error) {
	if callback.Has("error") {
		return db.Person{}, errors.New(callback.Get("error"))
	}
	tokens, err := p.flow.Exchange(oidc.ClientContext(ctx, p.client), callback.Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return db.Person{}, err
	}
	raw, _ := tokens.Extra("id_token").(string) // none does not verify
	person, nonce, err := p.verify(ctx, raw)
	if err == nil && nonce != callback.Get("state") {
		return db.Person{}, errors.New("the ID token is another sign-in's")
	}
	return person, err
}
