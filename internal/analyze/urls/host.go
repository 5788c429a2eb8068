// Package urls judges host names, addresses and URLs. It never touches the
// network: a caller that wants names resolved supplies a Resolver.
package urls

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// maxHost bounds a host as written. DNS allows 253 bytes; the rest is room for
// other encodings of them.
const maxHost = 4096

// Host returns the host that a program such as curl or scp would contact for
// text: a URL, user@host:path, or host[:port][/path]. It returns "" if there is
// none. A name comes back in lower-case ASCII without a trailing dot, and an
// address in its standard form without brackets or zone. A name that has no
// ASCII form stays as it is, for Lookalike to explain.
func Host(text string) string {
	text = strings.TrimSpace(text)
	rest, hasScheme := cutScheme(text)
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	users := rest
	if before, _, _ := strings.Cut(rest, ":"); !hasScheme && strings.Contains(before, "@") {
		users = before // in user@host:path, the path may hold an @ too
	}
	host := cutPort(rest[strings.LastIndexByte(users, '@')+1:])
	if decoded, err := url.PathUnescape(host); err == nil && !strings.Contains(host, ":") {
		host = decoded
	}
	return normalize(host)
}

// cutScheme removes "scheme://". For the web's schemes, clients take any number of slashes.
func cutScheme(text string) (rest string, found bool) {
	scheme, rest, found := strings.Cut(text, ":/")
	if _, wrapped, ok := strings.Cut(scheme, "::"); ok {
		scheme = wrapped // git::https://host
	}
	if !found || scheme == "" || strings.ContainsFunc(scheme, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("+-.", r) }) {
		return strings.CutPrefix(text, "//")
	}
	switch strings.ToLower(scheme) {
	case "http", "https", "ftp", "ftps":
		return strings.TrimLeft(rest, "/"), true
	case "file", "unix":
		return "", true
	}
	if rest, found = strings.CutPrefix(rest, "/"); found {
		return rest, true
	}
	return text, false // host:/path
}

func cutPort(authority string) string {
	if inner, bracketed := strings.CutPrefix(authority, "["); bracketed {
		address, _, _ := strings.Cut(inner, "]")
		return address
	}
	if strings.Count(authority, ":") > 1 {
		if _, err := netip.ParseAddr(authority); err == nil {
			return authority
		}
	}
	host, _, _ := strings.Cut(authority, ":")
	return host
}

// normalize returns the one spelling of a bare host, or "" if it is not a host.
func normalize(host string) string {
	if strings.Contains(host, ":") {
		address, err := netip.ParseAddr(host)
		if err != nil {
			return ""
		}
		return address.WithZone("").Unmap().String()
	}
	if !isASCII(host) && len(host) <= maxHost && utf8.ValidString(host) {
		if ascii, err := profile().ToASCII(host); err == nil {
			host = ascii
		}
	}
	host = strings.TrimRight(strings.ToLower(host), ".")
	if address, ok := parseIPv4(host); ok {
		return address.String()
	}
	if len(host) > maxHost || strings.HasPrefix(host, ".") || strings.ContainsFunc(host, cannotBeInName) {
		return ""
	}
	return host
}

// profile maps names as browsers and curl do, which allows _ and "r3--sn".
func profile() *idna.Profile {
	return idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.BidiRule())
}

func cannotBeInName(r rune) bool {
	return r < utf8.RuneSelf && !isAlphanumeric(r) && r != '-' && r != '_' && r != '.' || unicode.IsSpace(r)
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// parseIPv4 reads an address as inet_aton does: one to four numbers in decimal,
// octal or hex, of which the last fills the bytes that remain.
func parseIPv4(host string) (netip.Addr, bool) {
	if host == "" || host[0] < '0' || host[0] > '9' || strings.Count(host, ".") > 3 {
		return netip.Addr{}, false
	}
	parts := strings.Split(host, ".")
	var value uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		number, err := parseNumber(part, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		value = value<<bits | number
	}
	return netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}), true
}

func parseNumber(text string, bits int) (uint64, error) {
	if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
		return strconv.ParseUint("0"+digits, 16, bits)
	}
	if strings.HasPrefix(text, "0") {
		return strconv.ParseUint(text, 8, bits)
	}
	return strconv.ParseUint(text, 10, bits)
}
