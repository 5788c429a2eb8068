// Package pairing keeps who has been let in by a pairing code, in Hermes' files.
//
// Every call reads the files, so what another process approves or revokes
// counts at once. A file that cannot be read is an error, never an empty list.
package pairing

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
)

// The limits, which are Hermes' own.
const (
	CodeLifetime = time.Hour
	RequestEvery = 10 * time.Minute // for one user
	MaxPending   = 3                // on one platform
	MaxFailures  = 5                // wrong codes in a row
	Lockout      = time.Hour

	maxIDBytes   = 256
	maxNameBytes = 128
)

// Why a code is not given, or not taken. None quotes a code.
var (
	ErrTooSoon   = errors.New("this user asked for a code in the last 10 minutes")
	ErrFull      = errors.New("3 requests are already waiting on this platform")
	ErrLocked    = errors.New("pairing is locked after 5 wrong codes")
	ErrNoMatch   = errors.New("no waiting request has this code or id; a code lasts an hour")
	ErrNotPaired = errors.New("this user is not paired")
)

// Store is the pairing files of one home. It is safe for concurrent use.
type Store struct {
	home    config.Home
	environ []string
	now     func() time.Time

	writing sync.Mutex // spares goroutines the polling of the file lock
	parsed  sync.Map   // path to *parsedFile
}

// New returns the store of a home, and reads nothing yet. now is the clock.
func New(home config.Home, environ []string, now func() time.Time) *Store {
	return &Store{home: home, environ: environ, now: now}
}

// Pending is a request that waits for the owner.
type Pending struct {
	Platform  string    `json:"platform"`
	ID        string    `json:"id"`
	UserID    string    `json:"user_id"`
	UserName  string    `json:"user_name"`
	CreatedAt time.Time `json:"created_at"`
}

// User is someone who was approved.
type User struct {
	Platform   string    `json:"platform"`
	UserID     string    `json:"user_id"`
	UserName   string    `json:"user_name"`
	ApprovedAt time.Time `json:"approved_at"`
}

// checkPlatform matters because the name becomes part of a path.
func checkPlatform(name string) error {
	if name == "" || len(name) > 64 || name[0] == '_' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return fmt.Errorf("%q is not a platform's name, such as telegram", name)
	}
	return nil
}

func checkUser(id string) error {
	if id == "" || len(id) > maxIDBytes || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("a user id is 1 to %d bytes of printable text", maxIDBytes)
	}
	return nil
}

// Canonical is the form in which two ids of a platform are compared. Hermes
// may have stored a WhatsApp number as a JID.
func Canonical(platform, id string) string {
	switch platform {
	case "email":
		return strings.Map(func(r rune) rune {
			if r < utf8.RuneSelf { // Some other letters would fold into ASCII.
				return unicode.ToLower(r)
			}
			return r
		}, id)
	case "whatsapp", "whatsapp_cloud":
		if number, server, _ := strings.Cut(id, "@"); server == "s.whatsapp.net" || server == "c.us" {
			id, _, _ = strings.Cut(number, ":")
		}
		return strings.TrimPrefix(id, "+")
	}
	return id
}

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func timeOf(seconds float64) time.Time {
	const lastSecond = 253402300799 // of the year 9999, beyond which JSON has no time
	return time.UnixMilli(int64(min(max(seconds, 0), lastSecond) * 1e3)).UTC()
}

func (s *Store) note(kind audit.Kind, platform, detail string) error {
	return s.home.Note(audit.Event{Kind: kind, Via: platform, Detail: detail})
}
