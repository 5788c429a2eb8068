package textfile

import (
	"errors"
	"strings"
	"testing"
)

func TestMarkedTextComesBackAsItWasSaved(t *testing.T) {
	for _, saved := range []string{"é😀\r\n", "\ufeffé😀\r\n", "\xff\xfe\xe9\x00\x3d\xd8\x00\xde\r\x00\n\x00", "\xfe\xff\x00\xe9\xd8\x3d\xde\x00\x00\r\x00\n"} {
		text, err := Decode([]byte(saved))
		if err != nil || text != "é😀\r\n" {
			t.Errorf("%q reads as %q, %v", saved, text, err)
		}
		if again, err := EncodeLike([]byte(saved), text); err != nil || string(again) != saved {
			t.Errorf("%q is saved as %q, %v", saved, again, err)
		}
	}
}

func TestNothingIsGuessed(t *testing.T) {
	for _, saved := range []string{"a\x00:\x00", "\x00a\x00:"} {
		if _, err := Decode([]byte(saved)); !errors.Is(err, ErrNUL) {
			t.Errorf("%q: %v", saved, err)
		}
	}
	for _, saved := range []string{"", "a", "caf\xe9"} {
		if text, err := Decode([]byte(saved)); text != saved || err != nil {
			t.Errorf("%q reads as %q, %v", saved, text, err)
		}
	}
}

func TestJSONTakesOtherSpellingsAndLosesNothing(t *testing.T) {
	type job struct {
		ID    string `json:"id"`
		Times *int   `json:"times"`
		On    bool
		Steps []float64
	}
	var got job
	err := JSON([]byte("\ufeff"+`{"id":12345678901234567890,"times":30.0,"on":"true","steps":["1.5",2]}`), &got)
	if err != nil || got.ID != "12345678901234567890" || *got.Times != 30 || !got.On || got.Steps[0] != 1.5 {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{`{"times":1.5}`: "times", `{"times":"NaN"}`: "times", `{"on":"perhaps"}`: "On", "{\n\n,}": "line 3"} {
		if err := JSON([]byte(text), new(job)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
