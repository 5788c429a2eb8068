package mcp

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func jsonValue(depth int) *rapid.Generator[any] {
	text := rapid.StringOf(rapid.RuneFrom([]rune("ab\"\\{}[],: \né<")))
	if depth == 0 {
		return rapid.OneOf(text.AsAny(), rapid.Bool().AsAny())
	}
	return rapid.OneOf(text.AsAny(), rapid.SliceOfN(jsonValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(text, jsonValue(depth-1), 0, 3).AsAny())
}

func TestRewriteAgreesWithTheStandardDecoder(t *testing.T) {
	var mark func(any) any
	mark = func(value any) any {
		switch value := value.(type) {
		case string:
			return value + "!"
		case []any:
			for i := range value {
				value[i] = mark(value[i])
			}
		case map[string]any:
			for key := range value {
				value[key] = mark(value[key])
			}
		}
		return value
	}
	for seed := range 300 {
		raw, _ := json.MarshalIndent(jsonValue(3).Example(seed), "", " ")
		changed := rewrite(raw, func(l literal) string {
			if l.isKey {
				return l.text
			}
			return l.text + "!"
		})
		var before, after any
		if json.Unmarshal(raw, &before) != nil || json.Unmarshal(changed, &after) != nil || !reflect.DeepEqual(mark(before), after) {
			t.Fatalf("%s became %s", raw, changed)
		}
		if key, found := repeatedKey(raw); found {
			t.Fatalf("%q is not repeated in %s", key, raw)
		}
	}
}

func TestFunctionNamesAreValidAndDistinct(t *testing.T) {
	valid, taken := regexp.MustCompile(`^mcp_[a-zA-Z0-9_]{1,60}$`), map[string]bool{}
	long := strings.Repeat("x", 80)
	pairs := [][2]string{{"a", "b_c"}, {"a_b", "c"}, {"a", "b.c"}, {"a", "b.c"}, {"é", "工具"}, {"a", long}, {"a", long + "y"}}
	for _, pair := range pairs {
		if name := functionName(pair[0], pair[1], taken); !valid.MatchString(name) {
			t.Errorf("%q gives %q", pair, name)
		}
	}
	if len(taken) != len(pairs) || !taken["mcp_a_b_c"] {
		t.Errorf("the names are %v", taken)
	}
}
