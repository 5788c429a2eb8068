package inline

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// characters turns character codes into text.
func characters(m *machine, c call) value {
	var decoded []rune
	for _, v := range m.flatten(c.args) {
		code, ok := v.integer()
		if !ok {
			return unknown(word.Decoded | originOf(c.args))
		}
		decoded = append(decoded, rune(code))
	}
	return known(string(decoded))
}

// decoder makes a builtin of a decoding. Where there is none, or its result is
// not text, only the origin is known.
func decoder(decode func(string) ([]byte, error)) handler {
	return func(m *machine, c call) value {
		origin := word.Decoded | c.arg(0).origin()
		if encoded := c.arg(0).word().Text; decode != nil && m.afford(len(encoded)) && word.IsLiteral(encoded) {
			if plain, err := decode(encoded); err == nil && utf8.Valid(plain) {
				return text(word.Word{Text: string(plain), Origin: origin})
			}
		}
		return unknown(origin)
	}
}

// decodeAs decodes its first argument in the encoding that the second names.
func decodeAs(m *machine, c call) value {
	switch name := word.Lower(c.arg(1, "encoding").key()); {
	case strings.HasPrefix(name, "base64"), name == "m", name == "m0":
		return decoder(fromBase64)(m, c)
	case strings.HasPrefix(name, "hex"), name == "h*":
		return decoder(hex.DecodeString)(m, c)
	case strings.HasPrefix(name, "rot"):
		return decoder(rot13)(m, c)
	case name == "", strings.HasPrefix(name, "utf"), name == "ascii", strings.HasPrefix(name, "latin"):
		if c.arg(0).kind == vList {
			return characters(m, call{args: c.args[:1]})
		}
		return plainText(m, c)
	}
	return decoder(nil)(m, c)
}

func fromBase64(s string) ([]byte, error) {
	s = strings.TrimRight(strings.TrimSpace(s), "=")
	if strings.ContainsAny(s, "-_") {
		return base64.RawURLEncoding.DecodeString(s)
	}
	return base64.RawStdEncoding.DecodeString(s)
}

func fromBase32(s string) ([]byte, error) { return base32.StdEncoding.DecodeString(s) }

func rot13(s string) ([]byte, error) {
	turned := []byte(s)
	for i, b := range turned {
		if isLetter(b) {
			turned[i] = b&0x20 | ('A' + (b&^0x20-'A'+13)%26)
		}
	}
	return turned, nil
}

func reversed(s string) ([]byte, error) {
	runes := []rune(s)
	slices.Reverse(runes)
	return []byte(string(runes)), nil
}
