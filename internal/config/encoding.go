package config

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"
)

const bom = "\ufeff"

// encoding is how a file's text was stored, so that a save can keep to it.
type encoding struct {
	bom   bool
	utf16 binary.ByteOrder // nil for UTF-8
}

// text decodes the file and drops its byte order mark.
func (f file) text() (string, encoding, error) {
	if len(f.data) > maxFileBytes {
		return "", encoding{}, &Error{File: f.path, Cause: "it is larger than 1 MiB"}
	}
	enc := encoding{utf16: utf16Order(f.data)}
	text := string(f.data)
	if enc.utf16 != nil {
		units := make([]uint16, len(f.data)/2)
		for i := range units {
			units[i] = enc.utf16.Uint16(f.data[2*i:])
		}
		runes := utf16.Decode(units)
		if len(f.data)%2 != 0 || !slices.Equal(utf16.Encode(runes), units) {
			return "", enc, &Error{File: f.path, Cause: "it is damaged UTF-16 text; save it as UTF-8"}
		}
		text = string(runes)
	}
	text, enc.bom = strings.CutPrefix(text, bom)
	if i := strings.IndexByte(text, 0); i >= 0 {
		at := position{f.path, 1 + countLines(text[:i])}
		return "", enc, at.errorf("it holds a NUL byte, so it is not text or mixes encodings; save it as UTF-8")
	}
	return text, enc, nil
}

// utf16Order recognises UTF-16 by its mark, or by an ASCII first character.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func (e encoding) encode(text string) []byte {
	if e.bom {
		text = bom + text
	}
	if e.utf16 == nil {
		return []byte(text)
	}
	units := utf16.Encode([]rune(text))
	data := make([]byte, 2*len(units))
	for i, unit := range units {
		e.utf16.PutUint16(data[2*i:], unit)
	}
	return data
}

// countLines counts line ends of all three kinds.
func countLines(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

// lineEnd is the offset of the first line end at or after from.
func lineEnd(text string, from int) int {
	for from < len(text) && text[from] != '\n' && text[from] != '\r' {
		from++
	}
	return from
}

// nextLine is the offset at which the line after from's starts.
func nextLine(text string, from int) int {
	end := lineEnd(text, from)
	if strings.HasPrefix(text[end:], "\r\n") {
		return end + 2
	}
	return min(end+1, len(text))
}

// newlineOf returns the line end that text uses first.
func newlineOf(text string) string {
	if end := text[lineEnd(text, 0):nextLine(text, 0)]; end != "" {
		return end
	}
	return "\n"
}

// withLine adds a line to the end of text.
func withLine(text, line string) string {
	newline := newlineOf(text)
	if text != "" && !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		text += newline
	}
	return text + line + newline
}
