package session

import (
	"testing"

	"github.com/herma-guard/herma/internal/action"
)

func TestDigestTellsContentsApart(t *testing.T) {
	seen := map[string]bool{}
	for _, contents := range [][]string{{"ab"}, {"a", "b"}, {"b", "a"}, {"ab", ""}, {"", "ab"}} {
		var actions []action.Action
		for _, content := range contents {
			actions = append(actions, action.Action{Kind: action.Write, Content: content})
		}
		if sum := digest(&action.Call{Actions: actions}); seen[sum] {
			t.Errorf("%q has another's digest", contents)
		} else {
			seen[sum] = true
		}
	}
}
