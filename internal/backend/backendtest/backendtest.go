// Package backendtest is the conformance suite that every backend passes.
// The place under test needs bash and the tools of coreutils or busybox.
package backendtest

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/backend"
)

// patience bounds every wait, so that a hang is a failure with a name.
const patience = time.Minute

// Suite describes a backend to test.
type Suite struct {
	// Open returns a new backend whose Info.Dir is writable. The suite closes it.
	Open func(t *testing.T) backend.Backend
	// Released, if set, checks that a backend left nothing behind after Close.
	Released func(t *testing.T, closed backend.Backend)
	// NoPTY and NoSignals name what the place cannot offer. Asking it for a
	// terminal must then be an error.
	NoPTY, NoSignals bool
}

// Run runs the suite.
func (s Suite) Run(t *testing.T) {
	shared := s.Open(t)
	t.Cleanup(func() {
		if err := shared.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	checks := slices.Concat(commandChecks(), streamChecks(), fileChecks())
	if s.NoPTY {
		checks = append(checks, check{"no terminal", noTerminal})
	} else {
		checks = append(checks, check{"terminal", terminal}, check{"cancel in a terminal", cancelInTerminal})
	}
	if !s.NoSignals {
		checks = append(checks, check{"signals", signals})
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(newPlace(t, shared))
		})
	}
	t.Run("cleanup", s.cleanup)
}

func (s Suite) cleanup(t *testing.T) {
	b := s.Open(t)
	place{T: t, backend: b}.expect(backend.Command{Text: "echo used"}, result{stdout: "used\n"})
	for range 2 {
		if err := b.Close(); err != nil {
			t.Fatalf("Close: %v", err)
		}
	}
	if s.Released != nil {
		s.Released(t, b)
	}
}

// Skip skips a test that this machine cannot run. Under HERMA_TEST_ALL=1, as
// in CI, it fails the test instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("HERMA_TEST_ALL") == "1" {
		t.Fatalf("HERMA_TEST_ALL=1 allows no skip: %s", reason)
	}
	t.Skip(reason)
}

type check struct {
	name string
	run  func(place)
}

// place is a scratch folder on the backend under test.
type place struct {
	*testing.T
	backend backend.Backend
	dir     string
}

type result struct {
	status         int
	stdout, stderr string
}

func newPlace(t *testing.T, b backend.Backend) place {
	p := place{T: t, backend: b}
	made := p.run(backend.Command{Text: `mktemp -d "$PWD/conformance.XXXXXX"`})
	if made.status != 0 {
		t.Fatalf("making a scratch folder: %+v", made)
	}
	p.dir = strings.TrimSuffix(made.stdout, "\n")
	return p
}

func (p place) try(ctx context.Context, command backend.Command) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	if command.Stdout == nil {
		command.Stdout = &stdout
	}
	if command.Stderr == nil {
		command.Stderr = &stderr
	}
	if command.Dir == "" {
		command.Dir = p.dir
	}
	status, err := p.backend.Run(ctx, command)
	return result{status, stdout.String(), stderr.String()}, err
}

func (p place) run(command backend.Command) result {
	p.Helper()
	got, err := p.try(p.Context(), command)
	if err != nil {
		p.Fatalf("%.200q: %v", command.Text, err)
	}
	return got
}

func (p place) expect(command backend.Command, want result) {
	p.Helper()
	if got := p.run(command); got != want {
		p.Errorf("%.200q:\n got %d, stdout %.200q, stderr %.200q\nwant %d, stdout %.200q, stderr %.200q",
			command.Text, got.status, got.stdout, got.stderr, want.status, want.stdout, want.stderr)
	}
}

// trigger is a writer that acts when it has been sent "ready".
type trigger struct {
	seen bytes.Buffer
	once sync.Once
	act  func()
}

func (t *trigger) Write(data []byte) (int, error) {
	t.seen.Write(data)
	if bytes.Contains(t.seen.Bytes(), []byte("ready")) {
		t.once.Do(t.act)
	}
	return len(data), nil
}
