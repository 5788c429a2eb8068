package pairing

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/audit"
)

const (
	alphabet      = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789" // 32, so a byte picks evenly
	codeLength    = 8
	requestIDSize = 16
	failuresKey   = "_failures:"
	lockoutKey    = "_lockout:"
)

// Request returns a new code for a user, which replaces any earlier one. It is
// stored only as a salted hash. A refusal takes no lock and writes nothing, so
// a flood of strangers costs a few small reads each.
func (s *Store) Request(platform, userID, userName string) (code string, err error) {
	t, err := s.tables(platform)
	if err != nil {
		return "", err
	}
	userID = Canonical(platform, userID)
	if err := s.mayRequest(t, platform, userID); err != nil {
		return "", err
	}
	code, salt := newCode(), random(16)
	err = s.change(platform, func(t tables) error {
		if err := s.mayRequest(t, platform, userID); err != nil {
			return err
		}
		now := seconds(s.now())
		if err := t.limits.update(s.lapsed, entries{platform + ":" + userID: entryOf(now)}); err != nil {
			return err
		}
		name := strings.ToValidUTF8(userName[:min(len(userName), maxNameBytes)], "")
		request := fields{Hash: hash(salt, code), Salt: hex.EncodeToString(salt), UserID: userID, UserName: name, CreatedAt: now}
		return t.pending.update(s.spentOrOf(platform, userID), entries{hex.EncodeToString(random(requestIDSize / 2)): entryOf(request)})
	})
	if err != nil {
		return "", err
	}
	return code, nil
}

func (s *Store) mayRequest(t tables, platform, userID string) error {
	if err := checkUser(userID); err != nil {
		return err
	}
	limits, err := t.limits.read()
	if err != nil {
		return err
	}
	if err := s.checkLockout(limits, platform); err != nil {
		return err
	}
	if key := platform + ":" + userID; !s.lapsed(key, limits[key]) {
		return ErrTooSoon
	}
	pending, err := t.pending.read()
	others, ignored := 0, s.spentOrOf(platform, userID)
	for id, e := range pending {
		if !ignored(id, e) {
			others++
		}
	}
	if others >= MaxPending {
		return ErrFull
	}
	return err
}

// Approve pairs the user whose request has a code or an id. An id, which only
// the owner sees, works during a lockout and is not counted when it is wrong.
func (s *Store) Approve(platform, codeOrID string) (user User, err error) {
	err = s.change(platform, func(t tables) error {
		request, err := s.find(t, platform, strings.TrimSpace(codeOrID))
		if err != nil {
			return err
		}
		id, now := Canonical(platform, request.UserID), seconds(s.now())
		if err := t.approved.update(keyed(platform, id), entries{id: entryOf(fields{UserName: request.UserName, ApprovedAt: now})}); err != nil {
			return err
		}
		user = User{Platform: platform, UserID: id, UserName: request.UserName, ApprovedAt: timeOf(now)}
		if err := t.pending.update(s.spentOrOf(platform, id), nil); err != nil {
			return err
		}
		return s.addToAllowlist(platform, id)
	})
	if user.UserID != "" {
		err = errors.Join(err, s.note(audit.Pairing, platform, "paired "+user.UserID))
	}
	if err != nil && user.UserID != "" {
		err = fmt.Errorf("%q is paired, but: %w", user.UserID, err)
	}
	return user, err
}

func (s *Store) find(t tables, platform, given string) (entry, error) {
	pending, err := t.pending.read()
	if err != nil {
		return entry{}, err
	}
	if _, err := hex.DecodeString(given); err == nil && len(given) == requestIDSize {
		if request := pending[strings.ToLower(given)]; !s.spent(request) {
			return request, nil
		}
		return entry{}, ErrNoMatch
	}
	limits, err := t.limits.read()
	if err != nil {
		return entry{}, err
	}
	if err := s.checkLockout(limits, platform); err != nil {
		return entry{}, err
	}
	for _, request := range pending {
		if !s.spent(request) && request.matches(strings.ToUpper(given)) {
			return request, t.limits.update(s.lapsed, entries{failuresKey + platform: entryOf(0.0)})
		}
	}
	return entry{}, s.countFailure(t, platform, limits[failuresKey+platform].number+1)
}

func (s *Store) countFailure(t tables, platform string, failures float64) error {
	counts, outcome := entries{failuresKey + platform: entryOf(failures)}, ErrNoMatch
	if until := s.now().Add(Lockout); failures >= MaxFailures {
		counts = entries{failuresKey + platform: entryOf(0.0), lockoutKey + platform: entryOf(seconds(until))}
		outcome = fmt.Errorf("%w; %w", ErrNoMatch, s.locked(until))
	}
	if err := t.limits.update(s.lapsed, counts); err != nil {
		return err
	}
	if err := s.note(audit.SignIn, platform, "a wrong pairing code was given"); err != nil {
		return errors.Join(outcome, err)
	}
	return outcome
}

func (s *Store) checkLockout(limits entries, platform string) error {
	if until := timeOf(limits[lockoutKey+platform].number); s.now().Before(until) {
		return s.locked(until)
	}
	return nil
}

func (s *Store) locked(until time.Time) error {
	return fmt.Errorf("%w, for %.0f more minutes; the id that herma pairing list shows still works", ErrLocked, max(1, until.Sub(s.now()).Minutes()))
}

// lapsed reports an entry of the limits that holds nobody back any more.
func (s *Store) lapsed(key string, e entry) bool {
	if strings.HasPrefix(key, lockoutKey) {
		return !s.now().Before(timeOf(e.number))
	}
	return !strings.HasPrefix(key, "_") && s.now().Sub(timeOf(e.number)) >= RequestEvery
}

// spent reports a request that is too old, or from when Hermes kept codes in the clear.
func (s *Store) spent(request entry) bool {
	return request.Hash == "" || request.Salt == "" || request.UserID == "" || s.now().Sub(timeOf(request.CreatedAt)) >= CodeLifetime
}

func (s *Store) spentOrOf(platform, userID string) func(string, entry) bool {
	return func(_ string, e entry) bool { return s.spent(e) || Canonical(platform, e.UserID) == userID }
}

func (e entry) matches(code string) bool {
	salt, err := hex.DecodeString(e.Salt)
	return err == nil && subtle.ConstantTimeCompare([]byte(hash(salt, code)), []byte(e.Hash)) == 1
}

func hash(salt []byte, code string) string {
	sum := sha256.Sum256([]byte(string(salt) + code))
	return hex.EncodeToString(sum[:])
}

func newCode() string {
	code := random(codeLength)
	for i, b := range code {
		code[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(code)
}

func random(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data) // It never fails.
	return data
}
