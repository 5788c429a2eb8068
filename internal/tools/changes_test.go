package tools

import (
	"testing"

	"github.com/herma-guard/herma/internal/tools/gate"
)

func TestDigestTellsContentsApart(t *testing.T) {
	seen := map[string]bool{}
	for _, contents := range [][]string{{"ab"}, {"a", "b"}, {"b", "a"}, {"ab", ""}, {"", "ab"}} {
		var actions []gate.Action
		for _, content := range contents {
			actions = append(actions, gate.Action{Kind: gate.Write, Content: content})
		}
		if sum := digest(actions); seen[sum] {
			t.Errorf("%q has another's digest", contents)
		} else {
			seen[sum] = true
		}
	}
}
