package audit

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
	"time"
)

func TestLineReadsBackLikeTheLibrarys(t *testing.T) {
	same := func(text string, rules []string, cut bool) bool {
		entry := Entry{Time: time.Unix(1, 5).UTC(), Cut: cut, Rules: rules}
		fields := reflect.ValueOf(&entry).Elem()
		for field, value := range fields.Fields() { // a field that is added later has to be written too
			if field.Type.Kind() == reflect.String && text != "" {
				value.SetString(field.Name + text)
			} else if text != "" && !cut && value.IsZero() && field.Name != "Cut" && field.Name != "Rules" {
				t.Errorf("%s is not tested", field.Name)
			}
		}
		library, _ := json.Marshal(entry)
		var got, want map[string]any
		return json.Unmarshal(entry.line(), &got) == nil && json.Unmarshal(library, &want) == nil && reflect.DeepEqual(got, want)
	}
	for _, text := range []string{"", "\"\\\n\r\t\x00\x1b\x7f<&>\u2028", "\xff\xc3"} {
		if !same(text, []string{text}, false) {
			t.Errorf("%q is written differently", text)
		}
	}
	if err := quick.Check(same, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}
