package urls

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// allowlist holds the hosts that may be private.
type allowlist struct {
	names    []string
	suffixes []string // with their leading dot
	prefixes []netip.Prefix
}

func newAllowlist(entries []string) (allowlist, error) {
	var list allowlist
	for _, entry := range entries {
		if !list.add(strings.TrimSpace(entry)) {
			return list, fmt.Errorf("allowed host %q is not a name, *.name, address or range; give it without scheme, port or path", entry)
		}
	}
	return list, nil
}

func (l *allowlist) add(entry string) (valid bool) {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		l.prefixes = append(l.prefixes, prefix)
		return true
	}
	name, wildcard := strings.CutPrefix(entry, "*.")
	host := normalize(strings.TrimSuffix(strings.TrimPrefix(name, "["), "]"))
	switch address, err := netip.ParseAddr(host); {
	case err == nil && !wildcard:
		l.prefixes = append(l.prefixes, netip.PrefixFrom(address, address.BitLen()))
	case err == nil || !isName(host):
		return false
	case wildcard:
		l.suffixes = append(l.suffixes, "."+host)
	default:
		l.names = append(l.names, host)
	}
	return true
}

func (l allowlist) hasName(host string) bool {
	return slices.Contains(l.names, host) || slices.ContainsFunc(l.suffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}

// namesMetadata reports whether host is a metadata service listed by its own name.
func (l allowlist) namesMetadata(host string) bool {
	return isMetadataName(host) && slices.Contains(l.names, host)
}

// hasAddress reports whether a listed range of at least minBits holds address.
func (l allowlist) hasAddress(address netip.Addr, minBits int) bool {
	if inner, _ := embeddedIPv4(address); inner.IsValid() && minBits > 0 {
		address = inner // minBits is then the length of an IPv4 prefix
	}
	return slices.ContainsFunc(l.prefixes, func(p netip.Prefix) bool { return p.Bits() >= minBits && p.Contains(address.WithZone("")) })
}
