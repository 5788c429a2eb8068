package shell

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// runInline turns what code in another language does into the same effects as shell has.
func (c *command) runInline(code *programs.Code, script *Script) {
	text := code.Text.Word
	wholly := word.IsUnknown(strings.TrimSpace(text.Text))
	// A program that the command edits is unknown too, but that is ordinary work.
	if text.Origin&(word.Network|word.Decoded) != 0 || wholly && script == nil && !c.f.lenient {
		c.Affect(programs.Effect{Kind: programs.UnknownCode, Language: code.Language, Target: text})
	}
	if wholly || !c.w.spend(&c.f, len(text.Text)) || !c.w.descend(&c.f) {
		return
	}
	source := inline.Source{Language: code.Language, Code: text, Args: code.Args, Stdin: c.stdin().Word, Home: c.lookup("HOME").first().Text}
	source.Secrets, source.PrintsResult = c, code.PrintsResult
	if script != nil {
		source.File = script.Path
		c.f.enter(script)
	}
	c.f.muted = c.f.muted || c.f.out != nil
	c.f.out, c.f.stdin, c.f.lenient = nil, []programs.Stream{{}}, true
	c.f.windows = code.Language == inline.Cmd || code.Language == inline.PowerShell
	conditional, lines := c.f.site.Conditional, lineCounter{text: text.Text}
	seen := c.w.takeEarlier(source)
	for _, action := range inline.Read(source) {
		if slices.ContainsFunc(seen[action.Offset], func(old inline.Action) bool { return old.Kind == action.Kind && slices.Equal(old.Args, action.Args) }) {
			continue
		}
		c.f.site.Conditional = conditional || action.Conditional
		if script != nil {
			c.f.site.Line = lines.at(action.Offset)
		}
		c.act(code.Language, &action)
	}
}

// takeEarlier returns, by offset, what the earlier part of the code has done and is done with.
// A statement that the new part completes starts in the earlier one too, so the offset alone cannot tell.
func (w *walker) takeEarlier(source inline.Source) map[int][]inline.Action {
	if w.earlier == 0 {
		return nil
	}
	source.Code.Text, w.earlier = source.Code.Text[:min(w.earlier, len(source.Code.Text))], 0
	seen := map[int][]inline.Action{}
	for _, action := range inline.Read(source) {
		if action.Kind != inline.Chdir && !action.Conditional && action.Kind != inline.Unreadable {
			seen[action.Offset] = append(seen[action.Offset], action)
		}
	}
	return seen
}

// lineCounter turns offsets, which mostly grow, into line numbers.
type lineCounter struct {
	text         string
	offset, line int
}

func (l *lineCounter) at(offset int) int {
	offset = min(offset, len(l.text))
	if offset < l.offset {
		l.line -= strings.Count(l.text[offset:l.offset], "\n")
	} else {
		l.line += strings.Count(l.text[l.offset:offset], "\n")
	}
	l.offset = offset
	return l.line + 1
}

func (c *command) act(language inline.Language, action *inline.Action) {
	if len(action.Args) == 0 {
		return
	}
	effect := programs.Effect{Language: language, Target: action.Args[0], Content: unknownStream(0)}
	if len(action.Args) > 1 {
		effect.Content.Word = word.Concat(action.Args[1:]...)
	}
	switch action.Kind {
	case inline.Print:
		origin := (effect.Target.Origin & word.Secrets).As(word.Altered)
		if c.printed.add(unknownStream(origin)); !c.f.muted {
			c.show(origin)
		}
	case inline.Chdir:
		c.st = c.st.movedTo(c.Abs(effect.Target.Text))
	case inline.Shell:
		c.Launch(programs.Launch{Script: effect.Target})
	case inline.Exec:
		c.Launch(programs.Launch{Argv: action.Args})
	case inline.Eval:
		if effect.Kind = programs.UnknownCode; effect.Target.Origin&(word.Network|word.Decoded) != 0 {
			c.Affect(effect)
		}
	case inline.Unreadable:
		c.w.gap(c.f.site, Unreadable, "its "+language.String()+" code cannot be followed: "+effect.Target.Text)
	default:
		effect.Kind = effectOf(action.Kind)
		effect.Tree, effect.Replaces = action.Kind == inline.DeleteTree, effect.Kind == programs.Delete
		c.Affect(effect)
	}
}

func effectOf(kind inline.Kind) programs.Kind {
	switch kind {
	case inline.DeleteTree, inline.DeleteFile:
		return programs.Delete
	case inline.WriteFile:
		return programs.Overwrite
	case inline.AppendFile:
		return programs.Append
	case inline.ReadFile:
		return programs.Read
	case inline.Connect:
		return programs.Connect
	case inline.Drop:
		return programs.Drop
	case inline.DeleteRows:
		return programs.DeleteRows
	case inline.Truncate:
		return programs.TruncateTable
	case inline.UpdateRows:
		return programs.UpdateRows
	}
	return programs.UnknownCode
}
