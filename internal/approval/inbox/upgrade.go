package inbox

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/store"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// loadKey returns the key of the fingerprints, and makes it if need be. Without it, whoever can read
// the database could try passwords against them. It lies in a folder that no agent may read.
func loadKey(home config.Home) ([]byte, error) {
	path := filepath.Join(home.Dir, "auth", "herma-requests.key")
	if err := atomicfile.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	unlock, err := atomicfile.Lock(path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(key) == 0 {
		key = []byte(rand.Text())
		err = atomicfile.Write(path, key, 0o600)
	}
	return key, err
}

// upgrade takes the passwords out of a database of format 2 or older. Each step can be cut short and taken again.
func (b *Inbox) upgrade(ctx context.Context) error {
	var due bool
	if err := b.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM chores)").Scan(&due); err != nil || !due {
		return err
	}
	// The commands ran on a disk that has changed, so none is looked at.
	judge := gate.New(&config.Config{}, gate.Session{Dir: "/", Place: &gate.Place{Home: b.home.User}})
	err := store.InTransaction(ctx, b.db, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, "UPDATE chores SET name = 'vacuum' WHERE name = 'mask'")
		if err != nil {
			return err
		}
		if due, err := result.RowsAffected(); due == 0 {
			return err
		}
		return errors.Join(b.maskRequests(ctx, tx, judge), maskPrompts(ctx, tx, judge))
	})
	if err == nil { // what was deleted earlier is still in the free pages and the log
		_, err = b.db.ExecContext(ctx, "VACUUM; DELETE FROM chores; PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return err
}

func (b *Inbox) maskRequests(ctx context.Context, tx *sql.Tx, judge *gate.Gate) error {
	stored, err := texts(ctx, tx, "SELECT id, request FROM requests")
	for id, encoded := range stored {
		var request approval.Request
		if err := json.Unmarshal([]byte(encoded), &request); err != nil {
			return err
		}
		mask(&request, judge)
		fingerprint, masked, err := b.storable(&request)
		if err == nil {
			_, err = tx.ExecContext(ctx, "UPDATE requests SET fingerprint = ?, request = ? WHERE id = ?", fingerprint, masked, id)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// mask makes of a stored request what the same call makes now, so that a retry finds it.
func mask(request *approval.Request, judge *gate.Gate) {
	call := action.Command(request.Command)
	if request.Tool == string(action.Code) {
		call.Actions[0].Kind = action.Code
	}
	passwords := judge.Passwords(call)
	judge.MaskFindings(request.Findings, passwords)
	request.Shown = judge.Shown(call)
	hide := func(text *string) { *text = judge.ShownText(passwords.Mask(*text)) }
	offer := &request.Offer
	lists := [][]string{offer.SessionCovers, offer.AlwaysCovers}
	for _, grant := range offer.Grants {
		lists = append(lists, grant.Targets)
	}
	for _, list := range lists {
		for i := range list {
			hideUnlessPath(&list[i], hide)
		}
	}
	for _, grants := range [][]sessions.Grant{offer.Session, offer.Fleeting} {
		for i := range grants {
			hideUnlessPath(&grants[i].Target, hide)
		}
	}
	for i := range offer.Denials {
		hideUnlessPath(&offer.Denials[i].Target, hide)
	}
}

func hideUnlessPath(text *string, hide func(*string)) {
	if !strings.HasPrefix(*text, "/") {
		hide(text)
	}
}

// maskPrompts covers the chat prompts that a gateway has still to close, which quote their commands.
func maskPrompts(ctx context.Context, tx *sql.Tx, judge *gate.Gate) error {
	stored, err := texts(ctx, tx, "SELECT token, closing FROM gateway_prompts")
	for token, closing := range stored {
		if _, err := tx.ExecContext(ctx, "UPDATE gateway_prompts SET closing = ? WHERE token = ?", judge.ShownText(closing), token); err != nil {
			return err
		}
	}
	return err
}

// texts returns a query's second column by its first.
func texts(ctx context.Context, tx *sql.Tx, query string) (map[string]string, error) {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := map[string]string{}
	for rows.Next() {
		var key, text string
		if err := rows.Scan(&key, &text); err != nil {
			return nil, err
		}
		all[key] = text
	}
	return all, rows.Err()
}
