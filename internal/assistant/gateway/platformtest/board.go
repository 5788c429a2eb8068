package platformtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// object is JSON that is only written.
type object map[string]any

// board is what all stand-ins keep: posts, files and rate limits.
type board struct {
	t      testing.TB
	name   string
	server *httptest.Server
	serial atomic.Int64
	files  sync.Map // id to []byte

	mutex    sync.Mutex
	posts    map[string][]Post
	paces    map[string]*rate.Limiter
	throttle int
	refuse   bool
}

func newBoard(t testing.TB, name string) *board {
	return &board{t: t, name: name, posts: map[string][]Post{}, paces: map[string]*rate.Limiter{}}
}

func (b *board) serve(h http.Handler) {
	b.server = httptest.NewServer(h)
	b.t.Cleanup(func() {
		b.server.CloseClientConnections()
		b.server.Close()
	})
}

// Name implements [Service].
func (b *board) Name() string { return b.name }

// Posts implements [Service].
func (b *board) Posts(chat platform.Chat) []Post {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(b.posts[chat.ID]), func(p Post) bool { return p.Chat.Thread != chat.Thread })
}

// Throttle answers the bot's next n messages with the platform's rate limit.
func (b *board) Throttle(n int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.throttle = n
}

// Refuse makes the bot's messages fail, as when it has been blocked.
func (b *board) Refuse(on bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.refuse = on
}

// admit returns the status that a message to a chat meets: 200, 403 or 429.
func (b *board) admit(chat string) int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.paces[chat] == nil {
		b.paces[chat] = rate.NewLimiter(rate.Every(Second), 5)
	}
	switch {
	case b.refuse:
		return http.StatusForbidden
	case b.throttle > 0:
		b.throttle--
	case b.paces[chat].Allow():
		return http.StatusOK
	}
	return http.StatusTooManyRequests
}

func (b *board) chat(id, thread string) platform.Chat {
	return platform.Chat{Platform: b.name, ID: id, Thread: thread}
}

func (b *board) next() int     { return int(b.serial.Add(1)) }
func (b *board) newID() string { return strconv.Itoa(b.next()) }

func (b *board) add(p Post) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.posts[p.Chat.ID] = append(b.posts[p.Chat.ID], p)
}

// change edits a post, and reports whether there is one.
func (b *board) change(chat, id string, edit func(*Post)) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	i := slices.IndexFunc(b.posts[chat], func(p Post) bool { return p.ID == id })
	if i >= 0 {
		b.posts[chat][i].Edited = true
		edit(&b.posts[chat][i])
	}
	return i >= 0
}

// rule fails the test unless it holds.
func (b *board) rule(holds bool, rule string) bool {
	if !holds {
		b.t.Errorf("%s: the adapter broke a rule: %s", b.name, rule)
	}
	return holds
}

func (b *board) fits(what, text string, limit int) bool {
	return b.rule(text != "" && units(text) <= limit, what+" has 1 to "+strconv.Itoa(limit)+" characters")
}

func (b *board) keep(file []byte) string {
	id := b.newID()
	b.files.Store(id, file)
	return id
}

func (b *board) serveFile(w http.ResponseWriter, r *http.Request) {
	if file, ok := b.files.Load(r.PathValue("file")); ok {
		_, _ = w.Write(file.([]byte))
	} else {
		http.NotFound(w, r)
	}
}

func units(text string) int { return len(utf16.Encode([]rune(text))) }

func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

func encode(o object) []byte {
	data, _ := json.Marshal(o)
	return data
}
