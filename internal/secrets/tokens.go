package secrets

import (
	"slices"
	"strings"
)

// prefixes returns the known starts of tokens that begin with a byte.
func prefixes(first byte) string {
	switch first {
	case 'a':
		return "am_"
	case 'b':
		return "bb_live_ brv_"
	case 'd':
		return "dop_v1_ doo_v1_ dckr_pat_"
	case 'e':
		return "exa_"
	case 'f':
		return "fal_ fc- fw- fw_ fpk_"
	case 'g':
		return "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ gsk_ gAAAAAB glpat- gloas- gldt- glrt- glcbt- glptt- glft- glimt- glagent- glsoat- glffct- glwt- glrtr-"
	case 'h':
		return "hf_ hsk- hvs. herma_link_ herma_session_ herma_join_ herma_machine_"
	case 'm':
		return "mem0_"
	case 'n':
		return "npm_ ntn_ nsec1"
	case 'p':
		return "pplx- pypi- pk-lf-"
	case 'r':
		return "rk_live_ r8_ retaindb_"
	case 's':
		return "sk- sk_ syt_ shpat_"
	case 't':
		return "tvly-"
	case 'w':
		return "whsec_"
	case 'x':
		return "xoxb- xoxa- xoxp- xoxr- xoxs- xapp- xai-"
	case 'y':
		return "ya29."
	case 'A':
		return "AIza AKIA ASIA"
	case 'S':
		return "SG."
	}
	return ""
}

// token finds a secret that can be told by its own shape, at the start of a word.
func (s *scanner) token(i int) (span, bool) {
	rest := s.text[i:]
	const shortest = 13
	if len(rest) < shortest {
		return span{}, false
	}
	switch c := rest[0]; {
	case isDigit(c):
		return s.botToken(i)
	case c|0x20 == 'b' && strings.EqualFold(rest[:7], "bearer "), c|0x20 == 'b' && strings.EqualFold(rest[:6], "basic "):
		return s.bearer(i)
	case c == 'b' && strings.HasPrefix(rest, "bot") && isDigit(rest[3]):
		return s.botToken(i + 3)
	case c == 'e' && strings.HasPrefix(rest, "eyJ"):
		end := s.run(i, ".=")
		return s.skipUnless(span{lead: i, start: i, end: end}, end-i >= 30 && strings.Count(s.text[i:end], ".") >= 2)
	}
	for list := prefixes(rest[0]); strings.Contains(list, rest[:2]); {
		var prefix string
		if prefix, list, _ = strings.Cut(list, " "); rest[1] == prefix[1] && strings.HasPrefix(rest, prefix) {
			extra := ""
			if prefix == "SG." || prefix == "ya29." || prefix == "gAAAAAB" {
				extra = ".="
			}
			end := s.run(i+len(prefix), extra)
			return s.skipUnless(span{lead: i, start: i, end: end}, looksIssued(prefix, s.text[i+len(prefix):end]))
		}
	}
	return span{}, false
}

// skipUnless keeps the scan linear: a long run that is no secret is not measured again from inside.
func (s *scanner) skipUnless(found span, isSecret bool) (span, bool) {
	const longestOrdinary = 1024
	return found, isSecret || found.end-found.start > longestOrdinary
}

// looksIssued tells a token from a name that merely starts alike, such as npm_config_registry.
func looksIssued(prefix, body string) bool {
	if prefix == "AKIA" || prefix == "ASIA" {
		return len(body) == 16 && body == strings.ToUpper(body) && !strings.ContainsAny(body, "_-")
	}
	if len(body) < 10 {
		return false
	}
	longest := ""
	for part := range strings.FieldsFuncSeq(body, func(r rune) bool { return r == '_' || r == '-' || r == '.' }) {
		if len(part) > len(longest) {
			longest = part
		}
	}
	distinct := len(prefix) > 3 && prefix != "npm_" && prefix != "exa_" && prefix != "fal_" && prefix != "pypi-"
	return len(longest) >= 20 || len(longest) >= 10 && (distinct || looksRandom(longest))
}

// looksRandom reports whether text mixes digits with letters.
func looksRandom(text string) bool {
	return strings.ContainsAny(text, "0123456789") && strings.ContainsFunc(text, func(r rune) bool { return r < 0x80 && isLetter(byte(r)) })
}

func (s *scanner) bearer(i int) (span, bool) {
	start := i + strings.IndexByte(s.text[i:], ' ') + 1
	end := s.run(start, ".~+/=")
	value := strings.TrimRight(s.text[start:end], ".")
	inHeader := strings.Contains(strings.ToLower(s.text[max(0, i-20):i]), "authorization")
	random := looksRandom(value) && len(value) >= 8 || len(value) >= 24
	if s.text[i+1]|0x20 == 'a' { // "Basic" is an ordinary word
		random = inHeader && len(value) >= 8
	}
	named := value == strings.ToUpper(value) && strings.Contains(value, "_") // YOUR_TOKEN_HERE
	return span{lead: max(0, i-20), start: start, end: start + len(value)}, !named && (random || inHeader && len(value) >= 8 && s.mode != Source)
}

// botToken knows Telegram's form: the bot's id, a colon and the secret.
func (s *scanner) botToken(i int) (span, bool) {
	colon := i
	for colon < len(s.text) && colon < i+12 && isDigit(s.text[colon]) {
		colon++
	}
	if colon-i < 8 || !strings.HasPrefix(s.text[colon:], ":A") {
		return span{}, false
	}
	end := s.run(colon+1, "")
	return span{lead: i, start: colon + 1, end: end}, end-colon > 30
}

const keyHeader = "-----BEGIN "

// keyStart notices the first line of a private key. Its body is masked line by
// line, so that a file's line numbers stay true.
func (s *scanner) keyStart(i int) (span, bool) {
	header, ok := strings.CutPrefix(s.text[i:], keyHeader)
	if !ok {
		return span{}, false
	}
	kind, _, closed := strings.Cut(header[:min(len(header), 48)], "-----")
	if !closed || !strings.Contains(kind, "PRIVATE KEY") {
		return span{}, false
	}
	start := i + len(keyHeader) + len(kind) + len("-----")
	body, _, _ := strings.Cut(s.text[start:], "-----") // a key on one line, as in JSON
	if end := strings.IndexFunc(body, func(r rune) bool { return r != ' ' && !isKeyRune(r) && !strings.ContainsRune(":,-", r) }); end >= 0 {
		body = body[:end]
	}
	s.inKey = !strings.HasPrefix(s.text[start+len(body):], "-----END")
	isKey := slices.ContainsFunc(strings.Fields(body), func(part string) bool { return len(part) >= 16 })
	return span{lead: i, start: start, end: start + len(body)}, isKey
}

func isKeyRune(r rune) bool {
	return r < 0x80 && isAlphanumeric(byte(r)) || strings.ContainsRune(`+/=\`, r)
}

func (s *scanner) keyLine() (span, bool) {
	line, _, ends := strings.Cut(s.text, "-----END")
	if quote := strings.LastIndexAny(line, "\"'`"); quote >= 0 && strings.Trim(line[quote+1:], ` +.,;\)`) == "" {
		line = line[:quote] // of a string in source code
	}
	line = strings.TrimRight(line, ", \t$")
	start := len(strings.TrimRightFunc(line, isKeyRune))
	switch {
	case ends:
		s.inKey = false
		return span{lead: 0, start: start, end: len(line)}, len(line)-start >= 4
	case line == "" || strings.Contains(line, "Proc-Type:") || strings.Contains(line, "DEK-Info:") || strings.Contains(line, "Version:") ||
		strings.Contains(line, "Comment:"):
	case len(line)-start >= 16 || start < len(line) && (strings.Trim(line[:start], " \t\"'-:|>0123456789") == "" || strings.HasSuffix(line, "=")):
		return span{lead: 0, start: start, end: len(line)}, true
	default:
		s.inKey = false // only a mention of the header
	}
	return span{}, false
}
