// Package platformtest stands in for the hosted platforms: loopback servers
// that speak their protocols and enforce their limits. Email uses real servers.
//
// A stand-in fails the test when an adapter breaks a rule of the platform, or
// sends something that it would format, preview or notify someone of.
package platformtest

import (
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const (
	// Second is the stand-ins' unit of rate limits. Give it to an adapter as
	// [platform.Options].Second; a slower adapter is within them too.
	Second = 10 * time.Millisecond //nolint:revive // It is named for what it stands for.

	patience = 30 * time.Second
)

// Service is a platform as the people on it see it. It is safe for concurrent use.
type Service interface {
	// Name is the platform's id.
	Name() string
	// Environ holds the variables that point an adapter here.
	Environ() []string
	// User is the id of the nth person.
	User(n int) string
	// Group is the id of the nth group, or "" if the platform has none.
	Group(n int) string
	// Say sends the bot a message, and returns the chat in which to expect a reply.
	Say(Said) platform.Chat
	// Press uses a button of a post. The data need not be any button's.
	Press(user string, on Post, data string)
	// Repeat delivers the last message or press again.
	Repeat()
	// Posts returns what the bot has written in a chat, oldest first.
	Posts(chat platform.Chat) []Post
}

// Said is a message to the bot.
type Said struct {
	User    string
	Group   string // "" for a private chat
	Thread  string // in a group; digits
	Text    string
	Mention bool
	Bot     bool
	Roles   []string // on Discord
	File    []byte
}

// Post is a message of the bot's as it is shown now.
type Post struct {
	Chat    platform.Chat
	ID      string
	Text    string
	Buttons []platform.Button
	Edited  bool
}

// Await waits for the latest post in a chat that holds a text.
func Await(t testing.TB, s Service, chat platform.Chat, text string) (found Post) {
	t.Helper()
	Eventually(t, "the bot writes "+strconv.Quote(text), func() bool {
		for _, found = range slices.Backward(s.Posts(chat)) {
			if strings.Contains(found.Text, text) {
				return true
			}
		}
		return false
	})
	return found
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(Second) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// Log collects what an adapter logs.
type Log struct {
	mutex sync.Mutex
	text  strings.Builder
}

// Options makes an adapter log here, and keep the stand-ins' time.
func (l *Log) Options() platform.Options {
	return platform.Options{Log: slog.New(slog.NewTextHandler(l, nil)), Second: Second}
}

func (l *Log) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(data)
}

func (l *Log) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}
