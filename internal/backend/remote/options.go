package remote

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"sync"
)

const maxSession = 128

// Options is what a backend needs besides the settings.
type Options struct {
	// Session names the workspace, and the container or sandbox: 1 to 128 of
	// A-Z, a-z, 0-9, "_", "." and "-", starting with a letter or a digit.
	Session string
	// Dir is the host's working directory.
	Dir string
	// Credentials, if set, is asked before each command.
	Credentials func() []Credential
	// Notices, if set, gets progress and warnings, a line at a time.
	Notices io.Writer
}

// Credential is a file that commands may read. The caller has checked it.
type Credential struct {
	HostPath string
	Name     string // relative to the Hermes home
}

// Validate rejects a session that is not safe as the name of a folder.
func (o Options) Validate() error {
	rest := strings.TrimLeft(o.Session, letters+digits+".-")
	if o.Session == "" || len(o.Session) > maxSession || rest != "" || strings.ContainsAny(o.Session[:1], "_.-") {
		return fmt.Errorf(`the session id %.140q is not 1 to %d letters, digits, "_", "." and "-" that start with a letter or a digit`, o.Session, maxSession)
	}
	return nil
}

var notifying sync.Mutex

// Notify writes one notice. It may quote a server, so it drops control characters.
func (o Options) Notify(format string, args ...any) {
	if o.Notices != nil {
		notifying.Lock()
		defer notifying.Unlock()
		fmt.Fprintln(o.Notices, "herma: "+OneLine(fmt.Sprintf(format, args...)))
	}
}

// Name returns a name for the session's container or sandbox that every
// service accepts. It changes whenever the settings do.
func (o Options) Name(settings ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", o.Session, settings))
	session := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(o.Session))
	return fmt.Sprintf("herma-%.30s-%x", session, sum[:8])
}
