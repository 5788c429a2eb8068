package textfile

import (
	"errors"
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
