// Package platform is what the gateway and the adapter of a chat platform say
// to each other, and the parts that adapters share.
//
// An adapter carries messages. It does not know who is authorised, or what a
// button means.
package platform

import (
	"context"
	"errors"
	"net/http"
)

// Adapter connects one platform. Its methods are safe for concurrent use, and
// their errors hold no credential.
type Adapter interface {
	// Name is the platform's id, such as "telegram".
	Name() string
	// Run delivers events, and reconnects, until ctx ends; then it returns nil.
	// It returns an error when trying again cannot help, as for [ErrCredentials].
	Run(ctx context.Context, h Handler) error
	// Send shows text literally, with no markup, mention or link preview. Long
	// text goes in pieces, with no other message of the adapter's between them.
	Send(ctx context.Context, to Chat, text string) (Sent, error)
	// Ask is Send with buttons, which appear on the last piece only.
	Ask(ctx context.Context, to Chat, text string, buttons []Button) (Sent, error)
	// Update replaces a message's text and removes its buttons. Where messages
	// cannot be edited, what text adds to sent.Text is sent as a new one.
	Update(ctx context.Context, sent Sent, text string) error
	// MaxButtons is how many buttons Ask takes. It may be 0.
	MaxButtons() int
	// Download fetches up to [MaxMediaBytes] of an attachment through client.
	Download(ctx context.Context, client *http.Client, m Media) ([]byte, error)
}

// Handler receives an adapter's events. Its methods may be called concurrently
// and must return at once: the platform's next event waits for them.
type Handler interface {
	Message(Message)
	Press(Press)
	// State says that a platform is connected (nil), or why it is not.
	State(platform string, err error)
}

// Errors that a caller may want to tell apart.
var (
	ErrOff         = errors.New("the platform is not configured")
	ErrCredentials = errors.New("the credentials were refused")
	ErrConflict    = errors.New("another program is using the same bot")
	ErrGone        = errors.New("nobody is waiting for this reply")
)

// Chat is a place to write to.
type Chat struct {
	Platform string `json:"platform"`
	ID       string `json:"id"`
	Thread   string `json:"thread,omitempty"`
}

// User is who wrote or pressed. Only ID and Roles are the platform's word:
// people choose their own names.
type User struct {
	ID    string // "" if the platform does not say, as for an anonymous admin
	Name  string
	Bot   bool
	Roles []string
}

// Message is something said to the bot, or in its hearing.
type Message struct {
	ID        string // with Chat, the same if a restart makes it arrive again
	Chat      Chat
	From      User
	Direct    bool // a private chat, not a group
	Mentioned bool // it names the bot or replies to it; the name is taken out of Text
	// Authorized says that the transport itself proved the sender's right, by
	// a webhook's signature or the API key. Nobody is there to answer a prompt.
	Authorized bool
	Toolsets   []string // a webhook route's own, if it names any
	Subject    string   // of an email
	Text       string
	Media      []Media
	Call       *Call // set if an HTTP client is waiting
}

// Call is a request that stays open until the first Send to its chat.
type Call struct {
	History []Turn              // what the client says came before
	Done    <-chan struct{}     // closed once it is answered, or the client has left
	Fail    func(reason string) // answers with an error instead
}

// Turn is an earlier message. Role is "system", "user" or "assistant".
type Turn struct{ Role, Text string }

// Media is an attachment. It has a URL, an ID or the Data itself.
type Media struct {
	Name string // the sender's choice: not a safe path
	MIME string
	Size int64  // 0 if unknown
	URL  string // never holds a credential of the bot's
	ID   string
	Data []byte
}

// Button is one choice. Every platform takes a label of 20 characters and 64
// bytes of data.
type Button struct{ Label, Data string }

// Press is the use of a button. A client can make up its Data.
type Press struct {
	Chat      Chat
	MessageID string // Sent.ID of the message that held the button
	From      User
	Direct    bool
	Data      string
}

// Sent is the last piece of a delivered text. It stays valid across restarts.
type Sent struct {
	Chat Chat   `json:"chat"`
	ID   string `json:"id"`
	Text string `json:"text"`
}
