package secrets

import (
	"cmp"
	"slices"
	"strings"
)

// Password is a secret that a command is given, and the text that leads up to it, such as -p.
type Password struct{ Lead, Text string }

// Passwords are those of one call. Unlike a redactor's values they may be short, or common words.
type Passwords []Password

func (p *Passwords) add(lead, text string) {
	found := Password{strings.Trim(lead, margin), strings.TrimSpace(text)}
	if found.Text != "" && !isReference(found.Text) && !isAny(strings.ToLower(found.Text), "true false null none") {
		*p = append(*p, found)
	}
}

// InSecretFile adds what a text may hold for a secret file, whose old and new values can stand without their names, as in sed's s/old/new/.
func (p *Passwords) InSecretFile(text string) {
	for _, word := range opaqueWords(strings.ReplaceAll(text, "/", " "), shortestValue) {
		p.add("", word)
	}
}

// margin may stand between a password and its lead.
const margin = " \t\r\n'\"\\=:,($"

// Mask replaces each password after its lead, however it is quoted. One that
// can be nothing else, neither a word nor a path, is replaced wherever it stands.
func (p Passwords) Mask(text string) string { return p.mask(text, true) }

// MaskLed replaces a password only after its lead, so that what a command is aimed at stays as it is.
func (p Passwords) MaskLed(text string) string { return p.mask(text, false) }

func (p Passwords) mask(text string, anywhere bool) string {
	longestFirst := slices.Compact(slices.SortedFunc(slices.Values(p), func(a, b Password) int {
		return cmp.Or(len(b.Text)-len(a.Text), strings.Compare(a.Text, b.Text), strings.Compare(a.Lead, b.Lead))
	}))
	// Each password takes a pass, so a text with thousands of them is cut short.
	const mostBytes = 128 << 20
	if len(longestFirst)*len(text) > mostBytes {
		text = strings.ToValidUTF8(text[:mostBytes/len(longestFirst)], "") + "…"
	}
	for _, password := range longestFirst {
		text = password.mask(text, anywhere)
	}
	return text
}

func (p Password) mask(text string, anywhere bool) string {
	isOneWord := !strings.ContainsAny(p.Text, " \t\n")
	isUnique := isOneWord && len(p.Text) >= shortestValue && !isCommon(p.Text) && !strings.ContainsAny(p.Text[:1], "/~.-") &&
		strings.Trim(p.Text, "abcdefghijklmnopqrstuvwxyz") != ""
	var out strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		if text[i] == '[' && strings.HasPrefix(text[i:], placeholderStart) {
			i += len(placeholderStart)
			continue
		} else if text[i]|0x20 != p.Text[0]|0x20 {
			continue
		}
		before := text[max(0, i-2*longestName):i]
		isLed := follows(before, p.Lead)
		startsWord := i == 0 || !isAlphanumeric(text[i-1])
		if !isLed && (!anywhere || !startsWord || !isUnique && !isHandedOver(before, isOneWord && p.Lead == "")) {
			continue
		}
		if size := spelled(text[i:], p.Text); size > 0 && (i+size == len(text) || !isAlphanumeric(text[i+size])) {
			out.WriteString(text[done:i] + Placeholder)
			done, i = i+size, i+size-1
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// follows reports whether lead is the last thing in before.
func follows(before, lead string) bool {
	lead = lead[max(0, len(lead)-longestName):]
	before = strings.TrimRight(before, margin)
	return lead != "" && len(before) >= len(lead) && strings.EqualFold(before[len(before)-len(lead):], lead)
}

// isHandedOver knows the places from which a password reaches a program by way of a variable or a pipe.
func isHandedOver(before string, asLine bool) bool {
	bare := strings.TrimRight(before, `'"\$`)
	return strings.HasSuffix(bare, "=") || asLine && strings.HasSuffix(strings.TrimRight(bare, "\t"), "\n") ||
		anyOf(`echo printf yes -n -e %s %s\n \n <<<`, func(lead string) bool { return follows(before, lead) })
}

// spelled returns how much of text spells a password, in any case and with any quoting, or 0. A cut-off one counts.
func spelled(text, password string) int {
	at := 0
	for i := 0; i < len(password); at++ {
		switch {
		case at == len(text):
			return 0
		case strings.EqualFold(text[at:at+1], password[i:i+1]) && (text[at] < 0x80 || text[at] == password[i]):
			i++
		case i > 0 && strings.HasPrefix(text[at:], "…"):
			return at
		case i == 0 || at > 8*len(password) || strings.IndexByte(`'"\`, text[at]) < 0:
			return 0
		}
	}
	return at
}

// InText adds the passwords that any text shows: by their names, in URLs, in SQL, and in what reads as a command.
func (p *Passwords) InText(text string) {
	p.named(text)
	var words, piped []string
	end := func(isPipe bool) {
		stdin := ""
		if len(piped) > 1 && isAny(piped[0], "echo printf") {
			stdin = piped[len(piped)-1]
		}
		p.inWords(words, stdin)
		if piped, words = words, nil; !isPipe {
			piped = nil
		}
	}
	for rest := text; rest != ""; {
		switch c := rest[0]; {
		case strings.IndexByte("\n;|&`", c) >= 0:
			end(c == '|')
			rest = rest[1:]
		case c <= ' ' || c == '(' || c == ')':
			rest = rest[1:]
		default:
			var word string
			word, rest = cutWord(rest)
			if words = append(words, word); strings.Contains(word, " -") && len(word) <= len(text)-2 {
				p.InText(word)
			}
		}
	}
	end(false)
}

// inWords takes any word for a program, since prose or a launcher may come first.
func (p *Passwords) inWords(words []string, stdin string) {
	const longestCommand = 64
	for i, word := range words {
		if program := word[strings.LastIndexByte(word, '/')+1:]; i == 0 {
			p.inOptions(program, words[1:], stdin)
		} else if clientNamed(program) != nil {
			p.inOptions(program, words[i+1:min(len(words), i+longestCommand)], stdin)
		}
	}
}

// cutWord takes one word off, and drops its quotes. A quote that its line does not close is a character.
func cutWord(text string) (word, rest string) {
	var out []byte
	for text != "" && text[0] > ' ' && strings.IndexByte(";|&`", text[0]) < 0 {
		c := text[0]
		if text = text[1:]; c == '\\' && text != "" {
			c, text = text[0], text[1:]
		} else if c == '\'' || c == '"' {
			line, _, _ := strings.Cut(text[:min(len(text), longestValue)], "\n")
			if end := closingQuote(line, c); end < len(line) {
				out, text = append(out, line[:end]...), text[end+1:]
				continue
			}
		}
		out = append(out, c)
	}
	return string(out), text
}

// named adds what follows a secret-like name, a URL's user or one of SQL's keywords.
func (p *Passwords) named(text string) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c != '=' && c != ':' && c != '\'' && c != '"' {
			continue
		}
		before := strings.TrimRight(text[max(0, i-2*longestName):i], ` "'\(`)
		name := before[encodedEnd(before):]
		name = name[strings.LastIndexAny(name, "/+")+1:]
		rest := text[i+1 : min(len(text), i+longestValue)]
		switch upper := strings.ToUpper(name); {
		case c == '\'' || c == '"':
			if upper == "PASSWORD" && strings.ContainsAny(text[i-1:i], " (") || isAny(upper, "BY AS") && strings.Contains(strings.ToUpper(before), "IDENTIFIED ") {
				p.add(name, sqlString(rest, c))
			}
		case strings.HasPrefix(text[i:], "://"):
			authority := rest[2 : 2+strings.IndexAny(rest[2:]+"/", "/ \t\r\n\"'<>")]
			if user, password, ok := strings.Cut(authority[:max(0, strings.LastIndexByte(authority, '@'))], ":"); ok {
				p.add("//"+user, password)
			}
		case c == ':' && (strings.HasSuffix(upper, "AUTHORIZATION") || upper == "COOKIE"):
			p.header(name, strings.TrimLeft(rest, ` "'\`))
		case name != "" && rest != "" && rest[0] != '=' && rest[0] != ':' && isPasswordKey(name, c):
			isPair := c == '=' || strings.ContainsAny(rest[:1], ` "'\`) || strings.Contains(name, "-") // not secret:name
			if start, end, quoted := value(rest, 0); isPair && start < end && (quoted || !isCall(rest[start:end])) {
				if password, _, _ := strings.Cut(rest[start:end], "\n"); !isPath(password + " ") {
					p.add(name, password)
				}
			}
		}
	}
}

func isPasswordKey(name string, sign byte) bool {
	return name != "PWD" && strings.EqualFold(name, "pwd") || !strings.HasPrefix(name, "-") && (IsSecretName(name) || sign == '=' && isPasswordVariable(name))
}

func isPasswordVariable(name string) bool {
	return name == strings.ToUpper(name) && name != "KEY" && (NamesSecret(name) || isAny(name, "SSHPASS PGPASS DBPASS"))
}

// header keeps the scheme, which is no secret.
func (p *Passwords) header(name, rest string) {
	value := rest[:strings.IndexAny(rest+"\n", "\n\"'\\")]
	if scheme, credentials, ok := strings.Cut(value, " "); ok && !strings.Contains(scheme, "=") {
		name, value = scheme, strings.TrimSpace(credentials)
		value, _, _ = strings.Cut(value, " ")
	}
	p.add(name, value)
}

// sqlString returns a string up to its closing quote, which is not a doubled one.
func sqlString(text string, quote byte) string {
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		if text[i] == quote && (i+1 == len(text) || text[i+1] != quote) {
			return strings.TrimSuffix(text[:i], `\`)
		} else if text[i] == quote {
			i++
		}
	}
	return ""
}
