// Package ledger keeps what the gateway has to know after it was killed: which
// messages it has taken, and which of its prompts are still on show.
package ledger

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/store"
)

// The limits.
const (
	Lifetime    = 7 * 24 * time.Hour // WhatsApp repeats a delivery for that long
	MaxMessages = 100_000
)

// Ledger is safe for concurrent use. Its writes take no context, since a shutdown must not cut one off.
type Ledger struct{ db *sql.DB }

// Open opens a home's ledger.
func Open(ctx context.Context, home string) (*Ledger, error) {
	db, err := store.Open(ctx, home)
	if err != nil {
		return nil, err
	}
	return &Ledger{db}, nil
}

// Close closes the database.
func (l *Ledger) Close() error { return l.db.Close() }

// Receipt stands for a message that has been taken.
type Receipt []byte

// Take records a message for a time. If it was taken before, the receipt is nil.
func (l *Ledger) Take(m *platform.Message, keep time.Duration) (Receipt, error) {
	sum, now := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", m.Chat.Platform, m.Chat.ID, m.From.ID, m.ID)), time.Now()
	chat, _ := json.Marshal(m.Chat) // it holds only strings
	result, err := l.db.Exec(`INSERT INTO gateway_messages VALUES (?1, ?2, ?3)
		ON CONFLICT (digest) DO UPDATE SET chat = ?2, expires = ?3 WHERE expires <= ?4`, sum[:16], string(chat), now.Add(keep).UnixMilli(), now.UnixMilli())
	if err != nil {
		return nil, err
	}
	if added, err := result.RowsAffected(); added == 0 {
		return nil, err
	}
	return sum[:16], nil
}

// Finish records that a message has been dealt with.
func (l *Ledger) Finish(receipt Receipt) error {
	_, err := l.db.Exec("UPDATE gateway_messages SET chat = NULL WHERE digest = ?", []byte(receipt))
	return err
}

// Unfinished returns the messages that were taken and not dealt with.
func (l *Ledger) Unfinished() (map[platform.Chat][]Receipt, error) {
	all := map[platform.Chat][]Receipt{}
	err := l.each("SELECT digest, chat FROM gateway_messages WHERE chat IS NOT NULL", func(rows *sql.Rows) error {
		var digest, encoded []byte
		var chat platform.Chat
		err := errors.Join(rows.Scan(&digest, &encoded), json.Unmarshal(encoded, &chat))
		all[chat] = append(all[chat], digest)
		return err
	})
	return all, err
}

// Prompt is a question that may be on show.
type Prompt struct {
	Token   string
	Sent    platform.Sent // without an ID until it is known to have arrived
	Closing string        // what to add to it if the gateway ends now
}

// Save records a prompt, or its new state.
func (l *Ledger) Save(p Prompt) error {
	sent, _ := json.Marshal(p.Sent) // it holds only strings
	_, err := l.db.Exec("INSERT OR REPLACE INTO gateway_prompts VALUES (?, ?, ?, ?)", p.Token, string(sent), p.Closing, time.Now().Add(Lifetime).UnixMilli())
	return err
}

// Drop forgets a prompt.
func (l *Ledger) Drop(token string) error {
	_, err := l.db.Exec("DELETE FROM gateway_prompts WHERE token = ?", token)
	return err
}

// Prompts returns those that have not been dropped, oldest first.
func (l *Ledger) Prompts() ([]Prompt, error) {
	var all []Prompt
	err := l.each("SELECT token, sent, closing FROM gateway_prompts ORDER BY rowid", func(rows *sql.Rows) error {
		var p Prompt
		var sent []byte
		err := errors.Join(rows.Scan(&p.Token, &sent, &p.Closing), json.Unmarshal(sent, &p.Sent))
		all = append(all, p)
		return err
	})
	return all, err
}

func (l *Ledger) each(query string, read func(*sql.Rows) error) error {
	rows, err := l.db.Query(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Prune drops what has expired, and the oldest messages past the limit.
func (l *Ledger) Prune() error {
	now := time.Now().UnixMilli()
	_, messages := l.db.Exec(`DELETE FROM gateway_messages WHERE expires <= ? OR rowid <= (SELECT max(rowid) FROM gateway_messages) - ?`, now, MaxMessages)
	_, prompts := l.db.Exec("DELETE FROM gateway_prompts WHERE expires <= ?", now)
	return errors.Join(messages, prompts)
}
