package sandbox

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/door"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/sandbox/warden"
	"github.com/herma-guard/herma/internal/setting"
)

// Launch is one confined command.
type Launch struct {
	view     *view
	dir      string
	home     string
	withheld []need.Withheld
	owner    *Sandbox
	reply    *os.File // from the second stage, if there is one
	line     *line    // to it, where there are namespaces

	label    string
	keeper   *keeper
	lookout  *lookout
	findings Findings

	planning  sync.WaitGroup
	unplanned error
}

// Wrap changes cmd, whose Dir, Env and SysProcAttr are set, to start inside
// the sandbox with what it needs. The process that it starts becomes
// the command, or with a Tree its parent. The caller closes cmd's ExtraFiles, and the Launch.
//
// At the level off it does nothing and returns nil.
func (s *Sandbox) Wrap(cmd *exec.Cmd, needs need.Set, doors *door.Set) (*Launch, error) {
	if doors != nil && (s.kernel.namespaces == noNamespaces || !s.options.NoNetwork) {
		return nil, fmt.Errorf("%w: security.egress needs terminal.sandbox on, and Linux's namespaces", ErrUnavailable)
	}
	if s.status.Level == setting.SandboxOff {
		return nil, nil
	}
	launch, env := &Launch{dir: cmd.Dir, home: s.options.Paths.Home, withheld: needs.Withheld, owner: s, label: cmp.Or(s.treesLabel, newLabel())}, cmd.Env
	plan := func() (*view, error) { return launch.plan(env, needs) }
	var err error
	if !s.kernel.seatbelt {
		err = launch.viaSecondStage(cmd, plan, doors)
	} else if launch.view, err = plan(); err == nil {
		cmd.Args = append([]string{"sandbox-exec", "-p", s.seatbeltProfile(launch.view, needs), cmd.Path}, cmd.Args[1:]...)
		cmd.Path = sandboxExec
	}
	if err != nil {
		launch.Close()
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	return launch, nil
}

// viaSecondStage plans while the second stage starts. Without a whole plan that runs nothing.
func (l *Launch) viaSecondStage(cmd *exec.Cmd, plan func() (*view, error), doors *door.Set) error {
	if slices.ContainsFunc(slices.Concat(cmd.Env, cmd.Args), func(text string) bool { return strings.ContainsRune(text, 0) }) {
		return errors.New("a variable or an argument holds a NUL byte")
	}
	s := l.owner
	spec := &confine.Spec{Label: l.label, Loopback: s.options.NoNetwork, Dir: cmd.Dir, Program: cmd.Path, Args: cmd.Args, Env: cmd.Environ()}
	if s.kernel.namespaces == oneUser {
		spec.UserMap, spec.GroupMap = sameID(os.Geteuid()), sameID(os.Getegid())
	}
	specEnd, toStage, err := os.Pipe()
	if err != nil {
		return err
	}
	reply, replyEnd, err := os.Pipe()
	if err != nil {
		return errors.Join(err, specEnd.Close(), toStage.Close())
	}
	l.reply = reply
	ends := []*os.File{specEnd, replyEnd}
	if s.kernel.namespaces != noNamespaces {
		var lineEnd *os.File
		if l.line, lineEnd, err = openLine(doors, l.ward); err != nil {
			return errors.Join(err, specEnd.Close(), toStage.Close(), reply.Close(), replyEnd.Close())
		}
		ends = append(ends, lineEnd)
	}
	if doors != nil {
		for _, address := range doors.Addresses {
			at := confine.Address{Port: address.Port()}
			if ip := address.Addr().Unmap(); ip.Is4() {
				at.IPv4 = binary.BigEndian.Uint32(ip.AsSlice())
			}
			spec.Listen = append(spec.Listen, at)
		}
	}
	if spec.Init = s.options.Tree != nil; spec.Init {
		isolate(cmd.SysProcAttr)
	}
	l.planning.Add(1)
	go func() {
		defer toStage.Close()
		if l.view, l.unplanned = plan(); l.unplanned == nil {
			if s.addView(spec, l.view); l.keeper.canWard(s.kernel.namespaces) {
				spec.Ward = warden.Filter(spec.Init)
			}
		}
		if l.planning.Done(); l.unplanned == nil {
			_, _ = toStage.WriteString(spec.Encode()) // the second stage notices a short write
		}
	}()
	cmd.Path, cmd.Args = "/proc/self/exe", []string{confine.Name, strconv.Itoa(3 + len(cmd.ExtraFiles))}
	cmd.ExtraFiles = append(cmd.ExtraFiles, ends...)
	// The command's variables, such as LD_PRELOAD, must not act before it is confined.
	cmd.Dir, cmd.Env = "/", []string{"GOMAXPROCS=1"}
	s.kernel.namespaces.enter(cmd.SysProcAttr, s.options.NoNetwork)
	return nil
}

func newLabel() string { return "-" + rand.Text() }

func sameID(id int) string { return fmt.Sprintf("%d %[1]d 1", id) }

func (s *Sandbox) addView(spec *confine.Spec, v *view) {
	if s.kernel.namespaces != noNamespaces {
		spec.Rules, spec.Pins, spec.Mirrors = v.rules(), v.pins(), v.mirrors
		// With no Landlock to forbid mounts, a nested namespace could shed the pins.
		spec.NoNesting = s.kernel.landlock == 0 && s.kernel.namespaces != mountOnly
	}
	s.addLandlock(spec, v)
}

// Err says, once the process has exited, why the command never started.
func (l *Launch) Err() error {
	if l.reply == nil {
		return nil
	}
	if l.planning.Wait(); l.unplanned != nil {
		return fmt.Errorf("preparing the sandbox: %w", l.unplanned)
	}
	reply, err := io.ReadAll(l.reply)
	if err != nil || string(reply) == confine.Ready {
		return err
	}
	reason := strings.TrimPrefix(string(reply), confine.Ready)
	if reason == "" {
		reason = "its second stage ended without a word"
	}
	return fmt.Errorf("the sandbox could not be set up, so the command has not run: %s", reason)
}

// keep comes before any placeholder is made.
func (l *Launch) keep() (err error) {
	switch s := l.owner; {
	case s.treesKeeper != nil:
		l.keeper, err = s.treesKeeper()
	case s.kernel.namespaces != noNamespaces:
		l.keeper, err = startKeeper(l.label, l.home)
	}
	return err
}

// lookOut starts to guard what the plan's mounts cannot.
func (l *Launch) lookOut(p *planner, watched []string) (err error) {
	out := &lookout{orders: orders{Rules: p.wardRules(), Whole: p.tree != nil && p.tree.Repos != nil}}
	if out.Whole {
		out.repos, out.Points = p.tree.Repos, p.tree.Points.Names()
	} else if out.repos, err = l.owner.WatchRepositories(); err != nil {
		return err
	}
	out.sentry, l.lookout = newSentry(watched), out
	for _, folder := range out.sentry.folders() {
		found := p.locate(folder)
		p.keepLinks(found)
		p.links[found.path] = true
	}
	return out.start(l.keeper.journal())
}

func (l *Launch) ward(post warden.Post) {
	l.planning.Wait()
	l.lookout.ward(post)
}

// End is for when the command has exited. The launch may be nil.
func (l *Launch) End() Findings {
	if l == nil {
		return Findings{}
	}
	l.planning.Wait()
	if l.line.drain(); l.lookout != nil {
		post, refused := l.lookout.halt()
		l.keeper.takeOver(post) // first, since the last process to go may still write
		l.findings.Refused = slices.DeleteFunc(refused, func(name string) bool { return l.view.at(name) != confine.Writable })
		l.findings.SetAside, l.findings.Uncovered = l.lookout.end()
		l.lookout = nil
	}
	return l.findings
}

// Close releases the launch, which may be nil.
func (l *Launch) Close() {
	if l == nil {
		return
	}
	if l.End(); l.keeper != nil {
		l.keeper.finish(&l.owner.lingering)
		l.keeper = nil
	}
	if l.reply != nil {
		l.reply.Close()
		l.line.close()
	}
}
