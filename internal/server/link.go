package server

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/server/db"
)

// link is the secret with which one person signs in. It is only ever in memory, and works once.
type link struct {
	mutex   sync.Mutex
	secret  string
	expires time.Time
}

// Link returns an address at which to sign in. Without OIDC it holds a new secret, which ends the last one.
func (s *Server) Link() string {
	if s.provider != nil {
		return s.origin.String() + "/sign-in"
	}
	s.link.mutex.Lock()
	defer s.link.mutex.Unlock()
	s.link.secret, s.link.expires = "herma_link_"+rand.Text(), time.Now().Add(linkLifetime)
	return s.origin.String() + "/sign-in?token=" + s.link.secret
}

func (l *link) use(secret string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if time.Now().After(l.expires) || subtle.ConstantTimeCompare([]byte(secret), []byte(l.secret)) != 1 {
		return false
	}
	l.secret, l.expires = "", time.Time{}
	return true
}

func (s *Server) signIn(c *call) error {
	switch {
	case s.provider != nil:
		return s.sendToProvider(c)
	case c.Method == http.MethodHead || c.Header.Get("Sec-Purpose") != "":
		return refuse(http.StatusServiceUnavailable, "A preview does not use the link up.")
	case !s.link.use(c.query("token")):
		message := "This link has been used, or has expired."
		if s.Home != nil {
			message += " If the terminal shows a sign-in that was not yours, stop the server, which ends it."
		}
		return s.stranger(c, message)
	}
	return s.beginSession(c, db.Person{Subject: "link", Name: cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "you"), Role: db.Admin})
}
