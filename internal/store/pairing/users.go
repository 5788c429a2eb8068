package pairing

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/audit"
)

// Paired reports whether a user has been approved on a platform.
func (s *Store) Paired(platform, userID string) (bool, error) {
	t, err := s.tables(platform)
	if err != nil {
		return false, err
	}
	return t.holds(platform, Canonical(platform, userID))
}

func (t tables) holds(platform, userID string) (bool, error) {
	approved, err := t.approved.read()
	if err != nil || userID == "" {
		return false, err
	}
	for key := range approved {
		if Canonical(platform, key) == userID {
			return true, nil
		}
	}
	return false, nil
}

func keyed(platform, userID string) func(string, entry) bool {
	return func(key string, _ entry) bool { return Canonical(platform, key) == userID }
}

// Revoke unpairs a user, and takes them off the platform's allowlist in the
// home's .env. It returns the settings that may still let them in.
func (s *Store) Revoke(platform, userID string) (stillAllowedBy []string, err error) {
	userID = Canonical(platform, userID)
	err = s.change(platform, func(t tables) error {
		if paired, err := t.holds(platform, userID); !paired {
			return cmp.Or(err, ErrNotPaired)
		}
		// A broken configuration must not keep someone paired.
		var unlisting error
		stillAllowedBy, unlisting = s.removeFromAllowlist(platform, userID)
		if err := t.approved.update(keyed(platform, userID), nil); err != nil {
			return errors.Join(err, unlisting)
		}
		return errors.Join(unlisting, s.note(audit.Pairing, platform, "revoked "+userID))
	})
	return stillAllowedBy, err
}

// ClearPending drops the waiting requests of a platform, or of all for "", and
// says how many there were. A lockout stays.
func (s *Store) ClearPending(platform string) (cleared int, err error) {
	platforms := []string{platform}
	if platform == "" {
		if platforms, err = s.platforms(); err != nil {
			return 0, err
		}
	}
	for _, platform := range platforms {
		err = errors.Join(err, s.change(platform, func(t tables) error {
			waiting, err := s.waiting(t, platform)
			if err == nil {
				err = t.pending.update(func(string, entry) bool { return true }, nil)
			}
			if err == nil && len(waiting) > 0 {
				cleared += len(waiting)
				err = s.note(audit.Pairing, platform, fmt.Sprintf("dropped the waiting requests: %d", len(waiting)))
			}
			return err
		}))
	}
	return cleared, err
}

// Listing is everything in the store. It holds no code or hash.
type Listing struct {
	Pending  []Pending            `json:"pending"`
	Approved []User               `json:"approved"`
	Locked   map[string]time.Time `json:"locked_until"`
}

// List returns all platforms' requests and users, each platform's oldest first.
func (s *Store) List() (Listing, error) {
	all := Listing{Pending: []Pending{}, Approved: []User{}, Locked: map[string]time.Time{}}
	platforms, err := s.platforms()
	for _, platform := range platforms {
		err = errors.Join(err, s.list(platform, &all))
	}
	return all, err
}

func (s *Store) list(platform string, all *Listing) error {
	t, err := s.tables(platform)
	if err != nil {
		return err
	}
	waiting, pendingErr := s.waiting(t, platform)
	approved, approvedErr := t.approved.read()
	limits, limitsErr := t.limits.read()
	var users []User
	for id, e := range approved {
		users = append(users, User{Platform: platform, UserID: id, UserName: e.UserName, ApprovedAt: timeOf(e.ApprovedAt)})
	}
	slices.SortFunc(users, func(a, b User) int {
		return cmp.Or(a.ApprovedAt.Compare(b.ApprovedAt), cmp.Compare(a.UserID, b.UserID))
	})
	all.Pending, all.Approved = append(all.Pending, waiting...), append(all.Approved, users...)
	if s.checkLockout(limits, platform) != nil {
		all.Locked[platform] = timeOf(limits[lockoutKey+platform].number)
	}
	return cmp.Or(pendingErr, approvedErr, limitsErr)
}

func (s *Store) waiting(t tables, platform string) (all []Pending, err error) {
	pending, err := t.pending.read()
	for id, e := range pending {
		if !s.spent(e) {
			all = append(all, Pending{Platform: platform, ID: id, UserID: e.UserID, UserName: e.UserName, CreatedAt: timeOf(e.CreatedAt)})
		}
	}
	slices.SortFunc(all, func(a, b Pending) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return all, err
}

// platforms returns those that have a file.
func (s *Store) platforms() (names []string, err error) {
	folders, err := s.folders()
	for _, folder := range folders {
		files, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, unreadable(folder, err)
		}
		for _, file := range files {
			for _, suffix := range []string{pendingSuffix, approvedSuffix} {
				if name, ok := strings.CutSuffix(file.Name(), suffix); ok && checkPlatform(name) == nil {
					names = append(names, strings.Replace(name, "whatsapp_cloud", "whatsapp", 1))
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
