// Package setting holds the parts of the configuration that are handed to other packages. It knows no file and no key.
package setting

import (
	"encoding/json"
	"time"
)

// Home is where Hermes keeps its files. The paths are absolute.
type Home struct {
	Dir     string // the active home: the root, or one profile's folder
	Root    string // the default profile's home, which holds the others
	User    string // the user's own home folder
	Profile string // "default" for the root
}

// Env is the variables in effect.
type Env interface {
	Get(name string) string
	All() []string       // as NAME=value
	FromFiles() []string // those that the .env files define
}

// Tirith holds the security.tirith_* settings, and where to run the program.
type Tirith struct {
	Enabled  bool
	Path     string
	Timeout  time.Duration
	FailOpen bool
	// Requested says that tirith_enabled: true is written out, and PathSet that tirith_path is.
	Requested, PathSet bool

	Home Home
	Env  Env
}

// Endpoint is a model behind an OpenAI-compatible API.
type Endpoint struct {
	Model         string
	BaseURL       string
	APIKey        string
	Headers       map[string]string
	ContextLength int
	MaxTokens     int
	Tries         int // of one request; 0 for the usual number
	Timeout       time.Duration
	Extra         map[string]json.RawMessage // added to each request's body
}

// PolicyDir is a project's .herma folder. The paths are absolute, with links resolved.
type PolicyDir struct {
	Dir     string
	Root    string // the folder that it governs: its parent, or the same place in a linked work tree
	Project string // Root, as it is named in every work tree
}
