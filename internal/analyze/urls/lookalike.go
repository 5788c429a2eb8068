package urls

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"
)

// Lookalike reports whether a host name, in Unicode or punycode, is spelled so
// as to pass for another, and says how.
func Lookalike(host string) (reason string, ok bool) {
	if isASCII(host) && !strings.Contains(host, "--") {
		return "", false
	}
	if len(host) > maxHost {
		return "the name is too long to be real", true
	}
	// A name that does not map is judged as it stands.
	if ascii, err := profile().ToASCII(host); err == nil {
		host = ascii
	}
	labels := strings.Split(strings.TrimRight(strings.ToLower(host), "."), ".")
	for i, label := range labels {
		decoded, err := idna.Punycode.ToUnicode(label)
		if err != nil || decoded != label && isASCII(decoded) {
			return fmt.Sprintf("%+q is not valid punycode", label), true
		}
		labels[i] = decoded
	}
	for _, label := range labels {
		if reason := disguise(label, labels[len(labels)-1]); reason != "" {
			return reason, true
		}
	}
	return "", false
}

// disguise says what is wrong with one label of a name that ends in top.
func disguise(label, top string) string {
	if isASCII(label) {
		return ""
	}
	scripts := scriptsOf(label)
	if !belongTogether(scripts) {
		return fmt.Sprintf("%q mixes %s letters", label, joinScripts(scripts))
	}
	for _, r := range label {
		if isDeceptive(r, slices.Contains(scripts, latin)) {
			return fmt.Sprintf("%q holds %U, which is invisible or passes for another character", label, r)
		}
	}
	if len(scripts) == 1 && readsAsLatin(label, scripts[0]) && !scripts[0].isAtHomeIn(top) {
		return fmt.Sprintf("%q is written in %s letters that all pass for Latin ones", label, scripts[0])
	}
	if plain := withoutAccents(label); isOftenImitated(plain) {
		return fmt.Sprintf("%q passes for %q", label, plain)
	}
	return ""
}

func isDeceptive(r rune, amongLatin bool) bool {
	switch {
	case r <= unicode.MaxASCII, strings.ContainsRune("·・׳״་", r): // Catalan, Japanese, Hebrew and Tibetan spelling
		return false
	case r == '\u200c', r == '\u200d': // Persian and Indic words need joiners
		return amongLatin
	case strings.ContainsRune("ɑɡɢɩɪʏʀɴʟʜʙȷĸǀǃꜱꞵ\u02d0\u0335\u0337\u0338\ufffd", r), '\u1d00' <= r && r <= '\u1d7f': // phonetic letters, overlays
		return true
	case unicode.Is(unicode.So, r): // emoji pass; box drawing has slashes and bars
		return '\u2500' <= r && r <= '\u259f'
	}
	return !unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Sk)
}

func readsAsLatin(label string, s script) bool {
	return !strings.ContainsFunc(label, func(r rune) bool { return scriptOf(r) == s && !s.passesForLatin(r) })
}

func withoutAccents(label string) string {
	return strings.Map(func(r rune) rune {
		if i := slices.Index([]rune("ıłøđħŧƅ"), r); i >= 0 {
			return rune("ilodhtb"[i])
		}
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(label))
}

// isOftenImitated lists names that code or credentials are trusted to. An
// accent is honest spelling anywhere else.
func isOftenImitated(label string) bool {
	switch label {
	case "amazon", "amazonaws", "anthropic", "apple", "bitbucket", "cloudflare", "debian", "docker", "facebook",
		"github", "githubusercontent", "gitlab", "gmail", "golang", "google", "googleapis", "huggingface", "microsoft",
		"nodejs", "npmjs", "openai", "paypal", "pypi", "python", "rubygems", "rustup", "ubuntu":
		return true
	}
	return false
}
