package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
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

// asksForMore errs towards yes, since YAML can spell a key with escapes, as binary or in UTF-16.
func asksForMore(before, after string) bool {
	front := func(text string) string {
		text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r", "")
		if !strings.HasPrefix(strings.TrimSpace(text), "---") && !strings.Contains(text, "\x00") {
			return ""
		}
		text, _, _ = strings.Cut(text, "\n---")
		return text
	}
	now := front(after)
	holds := func(part string) bool { return strings.Contains(now, part) }
	return now != front(before) && slices.ContainsFunc([]string{"required_", `\x`, `\u`, `\U`, "\\\n", "\x00", "!!", "!<", "%TAG"}, holds)
}

func clonesIntoSkills(g *gitCall) *match {
	return g.call.when(g.call.Paths.InSkills(word.Abs(g.dir, cmp.Or(g.Operand(1), "."))))
}

func (c *Change) plantsSkill(resolved string) bool {
	if c.Result == nil || !isManifest(resolved) {
		return false
	}
	before := readSettings(resolved)
	after, known := c.Result(before)
	return asksForMore(before, after) || !known && strings.Count(after, "required_") > strings.Count(before, "required_")
}
