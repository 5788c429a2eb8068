package server

import (
	"crypto/rand"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/server/db"
)

// A session has two secrets. A browser sends a cookie to every port of its host, so an agent's own
// server on localhost may get it: the cookie only reads. All else takes the token, which is handed out
// once, and which the page keeps in storage that is bound to the port too. That also rules out CSRF.
const tokenPrefix = "herma_session_"

// cookie names one so that neither a second server on the host nor, with TLS, another host can replace it.
func (s *Server) cookie(name, value string, lifetime time.Duration) *http.Cookie {
	cookie := &http.Cookie{Name: name + s.origin.Port(), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if s.origin.Scheme == "https" {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

func (s *Server) readCookie(c *call, name string) string {
	if cookie, err := c.Cookie(s.cookie(name, "", 0).Name); err == nil {
		return cookie.Value
	}
	return ""
}

// beginSession replies with the inbox itself. A redirect would have to carry the token, into the browser's history.
func (s *Server) beginSession(c *call, person db.Person) error {
	cookie, token := rand.Text(), tokenPrefix+rand.Text()
	if err := s.db.SignIn(c.Context(), person, s.salt+cookie, s.salt+token, sessionLifetime); err != nil {
		return err
	}
	s.Log.Info("signed in", "person", person.Name, "role", person.Role.String(), "from", s.client(c.Request), "program", c.UserAgent())
	if c.wantsJSON() {
		return reply(c, http.StatusOK, struct {
			Token string `json:"token"`
		}{token})
	}
	http.SetCookie(c.w, s.cookie("herma", cookie, sessionLifetime))
	c.person, c.token, c.URL.Path, c.URL.RawQuery = person, token, "/", ""
	return s.inboxPage(c)
}

func (s *Server) signOut(c *call) error {
	if err := s.db.SignOut(c.Context(), s.salt+c.bearer()); err != nil {
		return err
	}
	http.SetCookie(c.w, s.cookie("herma", "", -time.Second))
	return s.did(c, "", "signed out")
}

func (s *Server) signedOut(c *call) error {
	return s.noticePage(c, http.StatusOK, "You have signed out.")
}

// identify returns who makes a call, and the secret that says so.
func (s *Server) identify(c *call) (person db.Person, secret string, err error) {
	token, cookie := c.bearer(), s.readCookie(c, "herma")
	switch {
	case strings.HasPrefix(token, tokenPrefix):
		person, err = s.db.PersonByToken(c.Context(), s.salt+token)
		return person, token, err
	case token != "" && s.provider != nil:
		if person, _, err = s.provider.verify(c.Context(), token); err == nil {
			return person, person.Subject, nil
		}
	case token == "" && cookie != "" && (c.Method == http.MethodGet || c.Method == http.MethodHead):
		person, err = s.db.PersonByCookie(c.Context(), s.salt+cookie)
		return person, cookie, err
	}
	return db.Person{}, "", db.ErrNotFound
}

// as lets only people with a role, or a higher one, through to a handler.
func (s *Server) as(role db.Role) func(handler) handler {
	return func(next handler) handler {
		return func(c *call) error {
			person, secret, err := s.identify(c)
			if s.provider != nil { // so that a session does not outlast its role
				person.Role = s.provider.roleOf(person.Claims)
			}
			if errors.Is(err, db.ErrNotFound) || err == nil && person.Role == 0 {
				return s.stranger(c, "You are not signed in.")
			} else if err != nil {
				return err
			}
			if err := s.limits.people.take(secret); err != nil {
				return err
			}
			if c.person = person; person.Role < role {
				return refuse(http.StatusForbidden, "That takes the role %s, and yours is %s.", role, person.Role)
			}
			return next(c)
		}
	}
}

// asMachine lets only enrolled machines through to a handler. No other handler knows their tokens.
func (s *Server) asMachine(next handler) handler {
	return func(c *call) (err error) {
		if c.machine, err = s.db.MachineByToken(c.Context(), c.bearer()); errors.Is(err, db.ErrNotFound) {
			return s.stranger(c, "This machine is not enrolled, or has been revoked.")
		} else if err != nil {
			return err
		}
		if err := s.limits.machines.take(strconv.FormatInt(c.machine, 10)); err != nil {
			return err
		}
		return next(c)
	}
}

// stranger counts only failures against an address, so that an agent on loopback cannot lock its person out.
func (s *Server) stranger(c *call, message string) error {
	if err := s.limits.strangers.take(s.client(c.Request)); err != nil {
		return err
	}
	if c.bearer() != "" || strings.HasPrefix(c.URL.Path, "/sign-in") {
		s.Log.Warn("turned away", "route", c.Pattern, "from", s.client(c.Request), "why", message)
	}
	return refuse(http.StatusUnauthorized, "%s", message)
}
