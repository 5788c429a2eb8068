package rules

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/inspect/programs"
	"github.com/herma-guard/herma/internal/inspect/word"
)

// plantsSkill reports whether an effect may leave a skill whose front matter asks for something new.
func (e *effect) plantsSkill() bool {
	if !strings.Contains(e.Path, "/skills") && !strings.Contains(e.Real, "/skills") || !e.either(e.Paths.InSkills) {
		return false
	}
	switch {
	case e.Kind == programs.Create && e.program() != "ln":
		return false
	case !isManifest(e.Real):
		return e.Tree || e.unknown() || (e.program() == "ln" || e.program() == "mv") && path.Ext(e.Real) == ""
	case !word.IsLiteral(e.Content.Text) || e.Content.Text == "":
		return true
	case e.Kind == programs.Append:
		before := readSettings(e.Real)
		return asksForMore(before, before+e.Content.Text) || strings.Contains(e.Content.Text, "required_")
	}
	return e.Kind != programs.Overwrite || asksForMore(readSettings(e.Real), e.Content.Text)
}

func isManifest(name string) bool { return word.MatchName(word.Lower(word.Base(name)), "skill.md") }

// asksForMore errs towards yes, since YAML can spell a key with escapes or as binary.
func asksForMore(before, after string) bool {
	front := func(text string) string {
		text, _, _ = strings.Cut(strings.ReplaceAll(text, "\r", ""), "\n---")
		return text
	}
	now := front(after)
	return now != front(before) && (strings.Contains(now, "required_") || strings.ContainsAny(now, "\\\x00") || strings.Contains(now, "binary"))
}

func (c *Change) plantsSkill(resolved string) bool {
	if c.Result == nil || !isManifest(resolved) {
		return false
	}
	before := readSettings(resolved)
	after, known := c.Result(before)
	return asksForMore(before, after) || !known && strings.Count(after, "required_") > strings.Count(before, "required_")
}
