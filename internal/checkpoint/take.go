package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
	"github.com/herma-guard/herma/internal/display"
)

// Call is a tool call that is about to run.
type Call struct {
	// Key lets any process end the call. Without one, the session's next such call closes it.
	Key            string
	Project        string // absolute, or "" if the session has none: then only Paths are kept
	Agent, Session string
	Around         string // a session whose calls all run within this one
	Command        string // redacted already
	// Paths are the absolute paths that the call is known to write or remove; they
	// need not exist. Those outside the project are kept too. Those inside tell
	// its changes from those of a call that runs at the same time.
	Paths []string
	Only  bool // it changes nothing but Paths, as a file tool does
}

// Checkpoint is what was kept before a call.
type Checkpoint struct {
	ID      string // of the step, if the call changes anything
	Key     string // for End
	Unkept  []Gap
	Rebuilt []Gap // the folders that were left out because a tool makes them again, and how
	roots   []string
}

// Covers reports whether all at or below an absolute path is kept, or is made again by a tool.
func (c *Checkpoint) Covers(name string) (ok bool, why string) {
	name = resolveAbove(name)
	for _, gap := range c.Unkept {
		if word.Within(gap.Path, name) || word.Within(name, gap.Path) {
			return false, gap.Path + " is not kept: " + gap.Why
		}
	}
	if !withinAny(name, c.roots) {
		return false, name + " is outside the checkpoint"
	}
	return true, ""
}

func withinAny(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return word.Within(name, dir) })
}

func resolveAbove(name string) string {
	name = path.Clean(name)
	return path.Join(resolve(path.Dir(name)), path.Base(name))
}

const (
	mostOpen    = 32
	longestOpen = 12 * time.Hour
	longestText = 2000
)

// Begin keeps the project as it is, and opens a step. After an error nothing
// may be taken as kept; if time ran out, the next try goes on from there.
func (s *Store) Begin(ctx context.Context, call Call) (*Checkpoint, error) {
	if i := slices.IndexFunc(call.Paths, func(name string) bool { return !path.IsAbs(name) }); i >= 0 {
		return nil, fmt.Errorf("cannot keep %s: the path is not absolute", display.Visible(call.Paths[i]))
	}
	p := s.project(call.Project)
	if err := p.acquire(ctx); err != nil {
		return nil, err
	}
	defer p.release()
	r := p.newCall(call)
	scan, err := p.scan(ctx, nil, nil)
	if err != nil {
		return nil, err
	}
	for i, other := range slices.Backward(slices.Clone(p.open)) {
		if other.Key == r.Key || time.Since(other.Time) > longestOpen || i <= len(p.open)-mostOpen {
			if err := p.close(ctx, other); err != nil {
				return nil, err
			}
		}
	}
	kept := &Checkpoint{ID: r.ID, Key: r.Key, Unkept: scan.Unkept, Rebuilt: scan.Rebuilt, roots: scan.Index.Roots()}
	if roots := kept.outside(r.Named); roots != nil {
		side, err := p.walk(ctx, p.scanner(nil), &tree.Index{}, roots)
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = objects.WriteFile(p.dir+sidesFolder+r.ID, side.Index.Encode())
		}
		if err != nil {
			return nil, err
		}
		kept.Unkept, kept.Rebuilt, kept.roots = append(kept.Unkept, side.Unkept...), append(kept.Rebuilt, side.Rebuilt...), append(kept.roots, roots...)
	}
	if err := r.save(); err != nil {
		return nil, err
	}
	return kept, nil
}

// SessionKey is the key of a call that was given none.
func SessionKey(agent, session string) string { return "session " + agent + " " + session }

func (p *project) newCall(call Call) *record {
	r := p.newRecord(KindCall, display.Clip(call.Command, longestText))
	r.Agent, r.Session, r.Around, r.Only, r.file = call.Agent, call.Session, call.Around, call.Only, p.dir+openFolder+r.ID
	r.Key = strings.ToValidUTF8(cmp.Or(call.Key, SessionKey(call.Agent, call.Session)), "?")
	for _, name := range call.Paths {
		name = resolveAbove(name)
		r.Named = append(r.Named, []byte(name))
		// A write goes through a link. A folder behind one is kept only if it is named itself.
		if target, isLink := linkTarget(name); isLink {
			if info, err := os.Stat(target); err != nil || !info.IsDir() {
				r.Named = append(r.Named, []byte(target))
			}
		}
	}
	var last prompt
	if json.Unmarshal(tree.ReadStart(p.promptFile(call.Session), 1<<20), &last) == nil {
		r.Prompt, r.Prompted = last.Text, last.Time
	}
	return r
}

// linkTarget also follows a link that leads nowhere yet.
func linkTarget(name string) (target string, isLink bool) {
	target, err := os.Readlink(name)
	if !path.IsAbs(target) {
		target = path.Dir(name) + "/" + target
	}
	return resolve(target), err == nil
}

// outside returns the named paths that need a scan of their own, none below another.
func (c *Checkpoint) outside(named [][]byte) (roots []string) {
	isRoot := map[string]bool{}
	for _, raw := range slices.SortedFunc(slices.Values(named), func(a, b []byte) int { return len(a) - len(b) }) {
		name := string(raw)
		covered := withinAny(name, c.roots)
		if slices.ContainsFunc(c.Rebuilt, func(gap Gap) bool { return word.Within(name, gap.Path) }) {
			info, err := os.Lstat(name)
			covered = err == nil && info.IsDir() // a file that is edited there by name is someone's work
		} else if _, rebuilt := tree.Regenerable(name); rebuilt && !covered {
			c.roots, covered = append(c.roots, name), true
		}
		for dir := name; !covered && dir != "/"; dir = path.Dir(dir) {
			covered = isRoot[dir]
		}
		if !covered {
			roots, isRoot[name] = append(roots, name), true
		}
	}
	return roots
}

// Outcome is what a call turned out to do.
type Outcome struct {
	Step *Step // nil if it changed nothing, or no such call is open
	// Unforeseen names the files that it destroyed or overwrote, that are not among
	// its Paths, and whose content git does not hold. It leaves out what an earlier call
	// made in passing and nobody has edited, such as a build's output. All are kept.
	Unforeseen []string
	Lost       []Gap // what it changed or removed that was not kept
	// Policy holds the former content of the files in policy folders that it changed or removed, by their paths.
	Policy map[string][]byte
}

// End closes a call's step. If the client says when the call really started,
// edits that were made while it waited for its user stay out of the step;
// otherwise started is zero. After an error the call stays open.
func (s *Store) End(ctx context.Context, project, key string, started time.Time) (outcome Outcome, err error) {
	p := s.project(project)
	err = p.locked(ctx, func() error {
		r := p.openCall(key)
		if r == nil {
			return nil
		}
		if _, err := p.scan(ctx, r, nil); err != nil {
			return err
		}
		if err := p.scanSide(ctx, r, nil); err != nil {
			return err
		}
		if err := p.reclaim(r, started); err != nil {
			return err
		}
		r.changes = slices.DeleteFunc(r.changes, func(c tree.Change) bool { // the slack is for coarse clocks and slow hooks
			changed := time.Unix(0, c.After.Ctime)
			return changed.After(r.Time) && changed.Before(started.Add(-2*time.Second))
		})
		if err := p.disown(ctx, r); err != nil {
			return err
		}
		r.noteMovedIn()
		r.notePacked()
		if err := p.seal(r, true); err != nil || r.isEmpty() {
			return err
		}
		outcome = Outcome{Step: &r.Step, Unforeseen: p.unforeseen(r), Lost: lost(r.changes), Policy: p.formerPolicy(r)}
		return nil
	})
	return outcome, err
}

// Abandon forgets a call that never ran.
func (s *Store) Abandon(ctx context.Context, project, key string) error {
	p := s.project(project)
	return p.locked(ctx, func() error {
		r := p.openCall(key)
		if r == nil {
			return nil
		}
		// What was given to it was done by another call, if one is running.
		p.open = slices.DeleteFunc(p.open, func(other *record) bool { return other == r })
		return cmp.Or(p.attribute(r.changes, nil), p.forget(r))
	})
}

func (p *project) openCall(key string) *record {
	if i := slices.IndexFunc(p.open, func(r *record) bool { return r.Key == strings.ToValidUTF8(key, "?") && !r.Damaged }); i >= 0 {
		return p.open[i]
	}
	return nil
}

type prompt struct {
	Text string    `json:"text"`
	Time time.Time `json:"time"`
}

func (p *project) promptFile(session string) string { return p.dir + promptsFolder + digest(session) }

// NotePrompt records the user's prompt, redacted already, under which the
// session's later steps are listed. It closes the calls that the session left open.
func (s *Store) NotePrompt(ctx context.Context, project, session, text string) error {
	p := s.project(project)
	if err := p.acquire(ctx); err != nil {
		return err
	}
	defer p.release()
	data, err := json.Marshal(prompt{display.Clip(text, longestText), time.Now()})
	if err = cmp.Or(err, objects.WriteFile(p.promptFile(session), data)); err != nil {
		return err
	}
	return p.closeUnless(ctx, func(r *record) bool { return r.Session != session })
}

// EndTurn closes the calls that a session left open, but for one without a key, which may still be running.
func (s *Store) EndTurn(ctx context.Context, project, session string) error {
	p := s.project(project)
	return p.locked(ctx, func() error {
		return p.closeUnless(ctx, func(r *record) bool { return r.Session != session || r.Key == SessionKey(r.Agent, session) })
	})
}

func (p *project) closeUnless(ctx context.Context, stays func(*record) bool) (err error) {
	left := slices.DeleteFunc(slices.Clone(p.open), stays)
	if len(left) == 0 {
		return nil
	}
	if _, err := p.scan(ctx, nil, nil); err != nil {
		return err
	}
	for _, r := range left {
		err = errors.Join(err, p.close(ctx, r))
	}
	return err
}
