package sandbox

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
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
	toStage  *os.File // for the spec, if there is a second stage
	reply    *os.File // from it
	line     *line    // to it, where there are namespaces

	label    string
	skeleton string // where the mirrors are kept, unless that is in memory
	keeper   *keeper
	lookout  *lookout
	findings Findings

	isAbandoned bool

	planning  sync.WaitGroup
	unplanned error
}

// Wrap changes cmd, whose Dir, Env and SysProcAttr are set, to start inside the sandbox with what it needs.
// The process that it starts becomes the command. The caller closes cmd's ExtraFiles, and the Launch.
//
// At the level off it does nothing and returns nil.
func (s *Sandbox) Wrap(cmd *exec.Cmd, needs need.Set, doors *door.Set) (launch *Launch, err error) {
	if doors != nil && (s.kernel.namespaces == noNamespaces || !s.options.NoNetwork) {
		return nil, fmt.Errorf("%w: security.egress needs terminal.sandbox on, and Linux's namespaces", ErrUnavailable)
	}
	program := &exec.Cmd{Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env}
	switch {
	case s.status.Level == setting.SandboxOff:
		return nil, nil
	case s.kernel.seatbelt:
		launch = s.newLaunch()
		if launch.view, err = launch.plan(program, needs); err == nil {
			cmd.Args = append([]string{"sandbox-exec", "-p", s.seatbeltProfile(launch.view, needs), cmd.Path}, cmd.Args[1:]...)
			cmd.Path = sandboxExec
		}
	default:
		if launch, err = s.Stage(cmd); err == nil {
			err = launch.Instruct(program, needs, doors)
		}
	}
	if err != nil {
		launch.Close()
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	return launch, nil
}

func (s *Sandbox) newLaunch() *Launch {
	name := rand.Text()
	return &Launch{home: s.options.Paths.Home, owner: s, label: "-" + name, skeleton: s.runFolder() + "/mirrors/" + name}
}

// Keep starts the keeper, if there is none yet. From then on a tree's points are removed even if herma is killed.
func (l *Launch) Keep() (err error) {
	switch s := l.owner; {
	case l.keeper != nil || s.kernel.namespaces == noNamespaces:
	case s.options.Tree != nil: // it keeps nothing in the home
		l.keeper, err = startKeeper(l.label, "", "", s.options.Tree.Points.Names())
	default:
		l.keeper, err = startKeeper(l.label, l.home, l.skeleton, nil)
	}
	return err
}

// lookOut starts to guard what the plan's mounts cannot. The sentry gets the watched paths if the warden is not enough.
func (l *Launch) lookOut(p *planner, watched []string) (err error) {
	out := &lookout{orders: orders{Blames: !p.needs.Lasting, Whole: p.tree != nil && p.tree.Repos != nil}}
	if out.Whole {
		out.repos = p.tree.Repos
	} else if out.repos, err = l.owner.WatchRepositories(); err != nil {
		return err
	}
	out.sentry = newSentry(slices.DeleteFunc(slices.Clone(watched), func(name string) bool { return p.kernel.guardsByName() || !p.canMake(name) }))
	for _, folder := range out.sentry.folders() {
		found := p.locate(folder)
		p.keepLinks(found)
		p.links[found.path] = true
	}
	out.Rules, l.lookout = p.wardRules(), out
	out.Rules.Board = l.owner.runFolder() + "/claims/" + l.label[1:]
	out.start()
	return nil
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
		for _, name := range refused {
			if l.view.at(name) == confine.Writable {
				l.findings.Refused = append(l.findings.Refused, name)
			} else {
				l.findings.Covered = append(l.findings.Covered, name)
			}
		}
		l.findings.SetAside = l.lookout.end(l.keeper.stays())
		l.lookout = nil
	}
	return l.findings
}

// Abandon has what the command leaves running end when the launch is closed. The launch may be nil.
func (l *Launch) Abandon() {
	if l != nil {
		l.isAbandoned = true
	}
}

// Close releases the launch, which may be nil.
func (l *Launch) Close() {
	if l == nil {
		return
	}
	if l.End(); l.keeper != nil {
		l.keeper.finish(&l.owner.lingering, l.isAbandoned)
		l.keeper = nil
	}
	if l.reply != nil {
		l.toStage.Close()
		l.reply.Close()
		l.line.close()
	}
}
