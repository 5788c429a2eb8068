package email

import (
	"errors"
	"slices"
	"strings"

	"github.com/emersion/go-message/mail"
)

// senderPolicy decides whether to believe the From header.
type senderPolicy struct {
	trustFrom bool
	authserv  string
}

// sender returns the one address in From. With two, a server might have
// vouched for the other.
func sender(h mail.Header) (*mail.Address, error) {
	from, err := h.AddressList("From")
	if err != nil || len(from) != 1 || len(h.Values("From")) != 1 || !isAddress(from[0].Address) {
		return nil, errors.New("it does not have exactly one plain sender")
	}
	return &mail.Address{Name: from[0].Name, Address: strings.ToLower(from[0].Address)}, nil
}

// isAddress takes only ASCII that needs no quotes, in which no other letter
// can fold into an allowed one.
func isAddress(address string) bool {
	parsed, err := mail.ParseAddress(address)
	return err == nil && parsed.Address == address && len(address) <= 254 && !strings.ContainsFunc(address, func(r rune) bool { return r > '~' })
}

func domainOf(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

func automated(h mail.Header, address string) bool {
	local, _, _ := strings.Cut(address, "@")
	local = strings.NewReplacer("-", "", "_", "", ".", "").Replace(local)
	base, _, _ := strings.Cut(local, "+")
	submitted, _, _ := strings.Cut(strings.ToLower(h.Get("Auto-Submitted")), ";")
	return strings.Contains(local, "noreply") || strings.Contains(local, "donotreply") || strings.HasPrefix(local, "bounce") ||
		base == "mailerdaemon" || base == "postmaster" ||
		submitted != "" && strings.TrimSpace(submitted) != "no" ||
		slices.Contains([]string{"bulk", "list", "junk"}, strings.ToLower(h.Get("Precedence"))) ||
		h.Has("List-Unsubscribe") || h.Has("X-Auto-Response-Suppress") || h.Get("Return-Path") == "<>"
}

// authenticate believes one header only: the sender can write those below it.
func (p senderPolicy) authenticate(h mail.Header, address string) error {
	if p.trustFrom {
		return nil
	}
	for _, header := range h.Values("Authentication-Results") {
		clauses := clausesOf(strings.ToLower(header))
		if p.authserv != "" && (len(clauses) == 0 || clauses[0][0] != p.authserv) {
			if clauses == nil {
				break // It may be the server's own.
			}
			continue
		}
		if slices.ContainsFunc(clauses, func(c clause) bool { return c.vouchesFor(domainOf(address)) }) {
			return nil
		}
		return errors.New("neither DMARC, SPF nor DKIM passed for the sender's domain")
	}
	return errors.New("the receiving server left no readable Authentication-Results header")
}

// clause is the words between two semicolons, such as "spf=pass", "smtp.mailfrom=a@b".
type clause []string

func (c clause) vouchesFor(domain string) bool {
	switch strings.Replace(c[0], "/1=", "=", 1) { // a method may name its version
	case "dmarc=pass":
		from := c.property("header.from")
		return from == "" || domainOf(from) == domain
	case "spf=pass":
		return aligned(domainOf(c.property("smtp.mailfrom")), domain)
	case "dkim=pass":
		signer := c.property("header.d")
		if signer == "" {
			signer = domainOf(c.property("header.i"))
		}
		return aligned(signer, domain)
	}
	return false
}

func (c clause) property(name string) string {
	for _, word := range c[1:] {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return value
		}
	}
	return ""
}

func aligned(a, b string) bool {
	return strings.Contains(a, ".") && strings.Contains(b, ".") && (a == b || strings.HasSuffix(a, "."+b) || strings.HasSuffix(b, "."+a))
}

// clausesOf reads the header as RFC 8601 has it. Servers copy the sender's own
// words into comments and quoted strings, so nothing in those parts a word or
// a clause. It returns nil if either is left open.
func clausesOf(header string) (clauses []clause) {
	var words clause
	var word strings.Builder
	depth, quoted, escaped := 0, false, false
	for _, r := range header + ";" {
		switch {
		case escaped:
			escaped = false
		case r == '\\' && (quoted || depth > 0):
			escaped = true
		case r == '"' && depth == 0:
			quoted = !quoted
		case quoted:
			word.WriteRune(r)
		case r == '(':
			depth++
		case r == ')':
			if depth--; depth < 0 {
				return nil
			}
		case depth > 0:
		case r != ';' && r > ' ':
			word.WriteRune(r)
		default:
			if word.Len() > 0 {
				words = append(words, word.String())
				word.Reset()
			}
			if r == ';' && len(words) > 0 {
				clauses, words = append(clauses, words), nil
			}
		}
	}
	if quoted || depth > 0 {
		return nil
	}
	return clauses
}
