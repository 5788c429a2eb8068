package rules

import (
	"os"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// addBesides notes the plain deletes and overwrites in a command that gets a preview, so that they are counted too.
func (j *judge) addBesides() {
	first := slices.IndexFunc(j.findings, func(f action.Finding) bool { return len(f.Losses) > 0 })
	if first < 0 {
		return
	}
	f, gone := &j.findings[first], map[string]bool{}
	for i := range j.report.Effects {
		e := &effect{Effect: &j.report.Effects[i], judge: j}
		if e.Kind == programs.Delete && e.Tree && !e.Narrowed && j.minded[e.Effect] {
			gone[strings.TrimSuffix(e.Real, "/"+word.Star)] = true
		}
		if j.minded[e.Effect] || e.Place != programs.Here || e.Dormant || strings.Contains(e.Real, word.Fresh) {
			continue
		}
		switch {
		case e.Kind == programs.Delete && !e.unknown():
			if loss := e.loss(); loss != nil && loss.Argv == nil {
				f.Besides = append(f.Besides, *loss)
			}
		case e.Kind == programs.Overwrite && word.IsLiteral(e.Real) && !isVolatile(e.Real) && !isWithinAny(e.Real, gone):
			if info, err := os.Stat(e.Real); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
				f.Besides = append(f.Besides, action.Loss{Kind: action.Overwrite, Paths: []string{e.Spelled}})
			}
		}
	}
}

func isVolatile(name string) bool {
	return word.Below(name, "/proc") || word.Below(name, "/sys") || word.Below(name, "/dev") && !word.Below(name, "/dev/shm")
}

func isWithinAny(name string, folders map[string]bool) bool {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if folders[name[:end]] {
			return true
		}
	}
	return false
}
