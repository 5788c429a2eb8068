package checkpoint

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// notePacked records the packed value of each ref that the step gave a file of its own, as a later packing overwrites that value.
func (r *record) notePacked() {
	dirs, repos := byRepo(r.changes)
	r.Packed = map[string]string{}
	for _, dir := range dirs {
		if _, repacked := changeAt(repos[dir], dir+"/packed-refs"); repacked {
			continue
		}
		var packed map[string]string
		for _, c := range repos[dir] {
			if !isRef(c) || c.Before.Exists() || c.Path != dir+"/"+inRepo(c) {
				continue
			}
			if packed == nil {
				packed = packedRefs(tree.ReadStart(dir+"/packed-refs", mostPackedRefs))
			}
			r.Packed[c.Path] = packed[inRepo(c)]
		}
	}
}

// isRepacked reports whether removing the file that a step gave a ref would no longer bring back the value from before.
func (pl *plan) isRepacked(r *record, c tree.Change) bool {
	was, known := r.Packed[c.Path]
	return known && was != pl.packed(c.Path[:c.Repo])[inRepo(c)]
}

func (pl *plan) judgeRepacked(r *record, c tree.Change) verdict {
	value := cmp.Or(readLine(c.Path), pl.packed(c.Path[:c.Repo])[inRepo(c)])
	if planned, ok := pl.wanted[c.Path]; ok {
		value = cmp.Or(string(bytes.TrimSpace(pl.content(planned.After))), pl.packed(c.Path[:c.Repo])[inRepo(c)])
	}
	switch {
	case value == r.Packed[c.Path]:
		return leave
	case pl.Force || value == string(bytes.TrimSpace(pl.content(c.After))):
		return putBack
	}
	return conflict
}

// wantRepacked gives a ref its earlier value in a file of its own, or if it had none, takes it out of packed-refs.
func (pl *plan) wantRepacked(r *record, c tree.Change) {
	if was := r.Packed[c.Path]; was != "" {
		pl.wantText(c, was+"\n")
		return
	}
	pl.want(c)
	name, dropping := inRepo(c), false
	c.Path = c.Path[:c.Repo] + "/packed-refs"
	data := tree.ReadStart(c.Path, mostPackedRefs)
	if planned, ok := pl.wanted[c.Path]; ok {
		data = pl.content(planned.After)
	}
	var text strings.Builder
	for line := range strings.Lines(string(data)) { // a line with ^ belongs to the tag above it
		if dropping = strings.HasSuffix(line, " "+name+"\n") || dropping && line[0] == '^'; !dropping {
			text.WriteString(line)
		}
	}
	pl.wantText(c, text.String())
}

// wantText plans a file with this text, and the attributes that the step left.
func (pl *plan) wantText(c tree.Change, text string) {
	id, size, err := pl.objects.Put(pl.ctx, strings.NewReader(text), int64(len(text)))
	if err == nil {
		_, err = pl.objects.Commit()
	}
	if err != nil {
		pl.fail(c.Path, tree.Cause(err))
		pl.blind = true
		return
	}
	c.Before = tree.Entry{Mode: c.After.Mode, UID: c.After.UID, GID: c.After.GID, Mtime: c.After.Mtime, ID: id, Size: size}
	pl.want(c)
}
