// Package textfile turns the bytes of a file that a person saved into text, and back.
package textfile

import (
	"bytes"
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNUL comes with the text, so that a caller can say where the byte is.
var ErrNUL = errors.New("it holds a NUL byte, so it is not text, or is UTF-16 without a byte order mark; save it as UTF-8")

// Decode honours a byte order mark, and drops it. Bytes that are not valid UTF-8 stay as they are.
func Decode(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if strings.IndexByte(text, 0) >= 0 {
		return text, ErrNUL
	}
	return text, err
}

// EncodeLike returns text with the byte order mark, and so the encoding, that old has.
func EncodeLike(old []byte, text string) ([]byte, error) {
	switch {
	case bytes.HasPrefix(old, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	case bytes.HasPrefix(old, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	case bytes.HasPrefix(old, []byte("\ufeff")):
		text = "\ufeff" + text
	}
	return []byte(text), nil
}
