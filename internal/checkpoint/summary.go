package checkpoint

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

const sampleSize = 4

func (r *record) isEmpty() bool { return r.Added+r.Changed+r.Removed+len(r.Git) == 0 && !r.Damaged }

// summarize fills in what a list shows of a step.
func (p *project) summarize(r *record) {
	if r.Damaged {
		return
	}
	r.Added, r.Changed, r.Removed, r.Files, r.Bytes, r.Sample = 0, 0, 0, 0, 0, nil
	r.Git = p.gitWords(r.changes)
	marks := map[string][]Mark{}
	for _, c := range shown(r.changes) {
		mark := p.mark(c)
		switch mark.Op {
		case "+":
			r.Added++
		case "~":
			r.Changed++
		default:
			r.Removed++
		}
		if len(marks[mark.Op]) < sampleSize {
			marks[mark.Op] = append(marks[mark.Op], mark)
		}
		if c.Before.Exists() && !c.Before.IsFolder() {
			r.Files, r.Bytes = r.Files+1, r.Bytes+c.Before.Size
			r.Destroys = r.Destroys || !c.After.Exists() || c.After.Size == 0 && c.Before.Size > 0
		}
	}
	r.Sample = slices.Concat(marks["-"], marks["~"], marks["+"])
	r.Sample = r.Sample[:min(len(r.Sample), sampleSize)]
	r.noteLosses()
	// A call that left alone all that it was to change has probably not run.
	r.Doubtful = r.Inexact && slices.ContainsFunc(r.Named, func(name []byte) bool { return exists(string(name)) }) &&
		!slices.ContainsFunc(r.changes, func(c tree.Change) bool { return r.names(c.Path) })
}

func (r *record) noteLosses() {
	gaps := lost(r.changes)
	if r.Complete, r.Reason = gaps == nil, ""; gaps != nil {
		r.Reason = relative(gaps[0].Path, r.Dir) + " is not kept: " + gaps[0].Why
	}
	if len(gaps) > 1 {
		r.Reason += fmt.Sprintf("; nor are %d more", len(gaps)-1)
	}
}

// shown leaves out git's own files, changes of time alone, and a folder that came or went with what is in it.
func shown(changes []tree.Change) (visible []tree.Change) {
	for _, c := range changes {
		if c.Repo > 0 || c.Before.Same(c.After) && c.Before.UID == c.After.UID && c.Before.GID == c.After.GID {
			continue
		}
		if c.Before.IsFolder() && !c.After.Exists() || c.After.IsFolder() && !c.Before.Exists() {
			if i, _ := seek(changes, c.Path+"/"); i < len(changes) && word.Within(changes[i].Path, c.Path) {
				continue
			}
		}
		visible = append(visible, c)
	}
	return visible
}

func (p *project) mark(c tree.Change) Mark {
	mark, subject := Mark{"~", relative(c.Path, p.root)}, c.After
	if !c.Before.Exists() {
		mark.Op = "+"
	} else if !c.After.Exists() {
		mark.Op, subject = "-", c.Before
	}
	if subject.IsFolder() {
		mark.Path += "/"
	}
	return mark
}

func relative(name, root string) string {
	if rest, ok := strings.CutPrefix(name, root+"/"); ok && root != "" {
		return rest
	}
	return name
}

// unforeseen is [Outcome.Unforeseen].
func (p *project) unforeseen(r *record) (names []string) {
	elsewhere := map[objects.ID]bool{}
	for _, c := range r.changes {
		elsewhere[c.After.ID] = true
	}
	held, made := gitHoldings{project: p, changes: r.changes}, p.byProducts(r)
	for _, c := range r.changes {
		if c.Repo == 0 && c.Before.IsFile() && c.Before.Size > 0 && !c.Before.IsLost() && !c.Before.SameContent(c.After) &&
			!elsewhere[c.Before.ID] && !r.names(c.Path) && !made[fingerprint(c.Path, c.Before)] && !held.has(c.Path, c.Before) {
			names = append(names, c.Path)
		}
	}
	return names
}

// formerPolicy is [Outcome.Policy].
func (p *project) formerPolicy(r *record) map[string][]byte {
	former := map[string][]byte{}
	for _, c := range r.changes {
		if c.Repo == 0 && c.Before.IsFile() && !c.Before.SameContent(c.After) && strings.Contains(c.Path, "/"+paths.PolicyFolder+"/") {
			if version, err := p.version(c.Before); err == nil && version.Omitted == "" {
				former[c.Path] = version.Content
			}
		}
	}
	return former
}

const mostByProducts = 1 << 16

func fingerprint(name string, e tree.Entry) uint64 { return xxhash.Sum64String(name + string(e.ID[:])) }

// byProducts returns the files that earlier steps made without naming them, as they left them, and adds this step's.
func (p *project) byProducts(r *record) map[uint64]bool {
	list, _ := os.ReadFile(p.dir + madeFile)
	list = list[:len(list)/8*8]
	made, known := make(map[uint64]bool, len(list)/8), len(list)
	for entry := range slices.Chunk(list, 8) {
		made[binary.LittleEndian.Uint64(entry)] = true
	}
	moved := map[objects.ID]bool{}
	for _, c := range r.changes {
		moved[c.Before.ID] = c.Before.IsFile() && !made[fingerprint(c.Path, c.Before)]
	}
	for _, c := range r.changes {
		if c.Repo == 0 && c.After.IsFile() && !moved[c.After.ID] && !r.names(c.Path) && (!c.Before.Exists() || made[fingerprint(c.Path, c.Before)]) {
			list = binary.LittleEndian.AppendUint64(list, fingerprint(c.Path, c.After))
		}
	}
	if len(list) > known {
		_ = objects.WriteFile(p.dir+madeFile, list[max(0, len(list)-8*mostByProducts):]) // without it, a notice is only longer
	}
	return made
}
