// Package sandbox has the kernel keep a local command away from protected
// files, whatever program it turns out to run.
//
// For each command it works out a view of the files from the path policy, and
// gives that to mounts and Landlock, to Landlock alone, or to Seatbelt.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/setting"
)

// Landlock is the level in force where the kernel gives no namespaces. It is
// weaker than protect, and cannot be asked for.
const Landlock setting.Sandbox = "landlock"

// ErrUnavailable says that this machine cannot give what the user chose.
var ErrUnavailable = errors.New("the sandbox is not available")

// Options configure a Sandbox.
type Options struct {
	Level     setting.Sandbox // "" means protect
	Explicit  bool            // the user chose Level, so a weaker one is an error
	NoNetwork bool            // cut the network; being unable to is an error
	// Paths says what is protected. Its Project, SafeRoots and TempDir are
	// where the workspace level may write.
	Paths *paths.Policy
	// Writable are further folders for the workspace level: caches, which nothing unconfined reads.
	Writable []string
	// Tree confines a whole program, at the workspace level and with no network, or not at all.
	Tree *Tree
}

// Status is what is really in force.
type Status struct {
	Level     setting.Sandbox
	Mechanism string // for people to read
	Note      string // what is weaker than asked and why, or ""
	NoSudo    bool   // sudo, su, doas and other set-user-ID programs cannot work inside
}

// Sandbox confines commands. It is safe for concurrent use.
type Sandbox struct {
	options Options
	kernel  kernel
	status  Status

	lingering sync.Map // the lifelines of keepers whose commands have left something running
}

// kernel is what this machine offers.
type kernel struct {
	namespaces namespaces
	landlock   int // the ABI version, or 0
	seatbelt   bool
	lack       string // why there are neither namespaces nor Seatbelt
	noWarden   string // why there is none, in spite of namespaces
}

func (k kernel) hasWarden() bool { return k.namespaces != noNamespaces && k.noWarden == "" }

// guardsByName reports whether no program can get past the warden.
func (k kernel) guardsByName() bool { return k.hasWarden() && k.landlock > 0 }

// namespaces is a way to get a mount namespace.
type namespaces uint8

const (
	noNamespaces namespaces = iota
	mountOnly               // root needs no user namespace, and would lose ports below 1024 in one
	everyUser               // a user namespace that maps every id
	onlyRoot                // one that maps root alone, from outside: started unmapped, root would lose its capabilities
	oneUser                 // one in which the second stage maps an ordinary user
)

// findKernel is replaced by tests, to use less than the machine offers.
var findKernel = probe

// New finds out what the machine offers. It changes nothing on disk.
func New(options Options) (*Sandbox, error) {
	if options.Tree != nil {
		return newForTree(options)
	}
	options.Level = cmp.Or(options.Level, setting.SandboxProtect)
	s := &Sandbox{options: options, status: Status{Level: options.Level}}
	switch options.Level {
	case setting.SandboxOff:
		if options.NoNetwork {
			s.status.Note = "the sandbox is off, so the network is not cut"
		}
		return s, nil
	case setting.SandboxProtect, setting.SandboxWorkspace:
	default:
		return nil, fmt.Errorf("%q is not a sandbox level: use protect, workspace or off", options.Level)
	}
	if options.Paths == nil {
		return nil, errors.New("the sandbox needs a path policy")
	}
	s.kernel = findKernel(&options)
	s.status = s.kernel.status(options.Level)
	switch {
	case s.status.Level == options.Level:
	case options.Explicit:
		return nil, fmt.Errorf("%w: terminal.sandbox is %s, but %s", ErrUnavailable, options.Level, s.kernel.lack)
	case options.NoNetwork:
		return nil, fmt.Errorf("%w: terminal.network is false or security.egress is set, but %s", ErrUnavailable, s.kernel.lack)
	}
	return s, nil
}

func (k kernel) status(asked setting.Sandbox) Status {
	status := Status{Level: asked, NoSudo: os.Geteuid() != 0}
	switch {
	case k.seatbelt:
		status.Mechanism, status.NoSudo = "Seatbelt (untested)", true
	case k.namespaces != noNamespaces && k.landlock > 0:
		status.Mechanism = fmt.Sprintf("namespaces and Landlock ABI %d", k.landlock)
	case k.namespaces != noNamespaces:
		status.Mechanism = "namespaces"
	case k.landlock > 0:
		status.Level, status.Mechanism = Landlock, fmt.Sprintf("Landlock ABI %d", k.landlock)
		status.Note = fmt.Sprintf("the sandbox level is landlock, not %s, and does not guard files in folders that a command can write: %s", asked, k.lack)
	default:
		return Status{Level: setting.SandboxOff, Note: fmt.Sprintf("the sandbox level is off, not %s: %s", asked, k.lack)}
	}
	if k.namespaces != noNamespaces && !k.guardsByName() {
		status.Note = "the sandbox cannot keep a program from adding start-up files, settings or git hooks, or from reading a key as you save it: " + cmp.Or(k.noWarden, "the kernel lacks Landlock")
	}
	return status
}

// Close lets what commands have left in the background outlive this process. Without it, that ends when this does.
func (s *Sandbox) Close() {
	for lifeline := range s.lingering.Range {
		_, _ = io.WriteString(lifeline.(io.Writer), "\n") // the keeper may have just ended
	}
}

// Status returns what is in force.
func (s *Sandbox) Status() Status { return s.status }
