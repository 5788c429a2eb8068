package backendtest

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/config/configtest"
	"github.com/herma-guard/herma/internal/setting"
)

// Need returns a variable that `.ci/backends up` sets, or skips the test.
func Need(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		Skip(t, name+` is not set: run eval "$(.ci/backends up)"`)
	}
	return os.Getenv(name)
}

// Live returns the named credentials of a hosted service as NAME=value, or
// skips the test. CI has none, so this skip is never a failure.
func Live(t testing.TB, names ...string) (environ []string) {
	t.Helper()
	for _, name := range names {
		if os.Getenv(name) == "" {
			t.Skipf("set %v to test against the real service", names)
		}
		environ = append(environ, name+"="+os.Getenv(name))
	}
	return environ
}

// Settings loads those of a new scratch home from these variables alone.
func Settings(t testing.TB, environ ...string) *setting.Backend {
	t.Helper()
	return configtest.Load(t, "", environ...).Backend()
}

// Closing closes a backend when the test ends.
func Closing(t testing.TB, b backend.Backend) backend.Backend {
	t.Cleanup(func() { Close(t, b) })
	return b
}

// Close closes a backend now.
func Close(t testing.TB, b backend.Backend) {
	t.Helper()
	if err := b.Close(); err != nil {
		t.Errorf("Close: %v", err)
	}
}

// Expect runs a command, which has to succeed and print want.
func Expect(t *testing.T, b backend.Backend, text, want string) {
	t.Helper()
	place{T: t, backend: b}.expect(backend.Command{Text: text}, result{stdout: want})
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Write creates a private file of the host, and its parents.
func Write(t testing.TB, file, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// Notices collects what a backend says, from any goroutine.
type Notices struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (n *Notices) Write(data []byte) (int, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.text.Write(data)
}

func (n *Notices) String() string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.text.String()
}
