package urls

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// addressRange is a range that is not on the public internet.
type addressRange struct {
	prefix netip.Prefix
	reason Reason
	name   string
}

// ranges follows IANA's special-purpose registries. The first match counts.
func ranges() []addressRange {
	rangesOnce.Do(func() {
		add := func(reason Reason, name string, prefixes ...string) {
			for _, prefix := range prefixes {
				knownRanges = append(knownRanges, addressRange{netip.MustParsePrefix(prefix), reason, name})
			}
		}
		add(Metadata, "a cloud metadata address", "169.254.0.0/16", "100.100.100.200/32", "168.63.129.16/32",
			"192.0.0.192/32", "fd00:ec2::/64", "fd20:ce::254/128", "fe80::a9fe:a9fe/128")
		add(Private, "an address of this machine", "127.0.0.0/8", "0.0.0.0/32", "::/127")
		add(Private, "a private address", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fec0::/10")
		add(Private, "a link-local address", "fe80::/10")
		add(Reserved, "a multicast address", "224.0.0.0/4", "ff00::/8")
		add(Reserved, "a reserved address", "0.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
			"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "3fff::/20", "::/3", "4000::/2", "8000::/1")
	})
	return knownRanges
}

var (
	rangesOnce  sync.Once
	knownRanges []addressRange
)

// classify returns the range that address is in, if it is not public. An IPv6
// address that leads to an IPv4 one is judged as both.
func classify(address netip.Addr) (found addressRange, special bool) {
	address = address.WithZone("").Unmap()
	inner, translated := embeddedIPv4(address)
	if !translated {
		found, special = lookUp(address)
	}
	if inner.IsValid() {
		if other, ok := lookUp(inner); ok && other.reason.severity() > found.reason.severity() {
			return other, true
		}
	}
	return found, special
}

func lookUp(address netip.Addr) (addressRange, bool) {
	i := slices.IndexFunc(ranges(), func(r addressRange) bool { return r.prefix.Contains(address) })
	if i < 0 {
		return addressRange{}, false
	}
	return ranges()[i], true
}

// embeddedIPv4 returns the IPv4 address that an IPv6 one leads to, if any.
// translated marks the well-known NAT64 prefix, which is how an IPv6-only
// network reaches every IPv4 site, so that the inner address alone counts.
func embeddedIPv4(address netip.Addr) (inner netip.Addr, translated bool) {
	if !address.Is6() || address.IsLoopback() || address.IsUnspecified() {
		return netip.Addr{}, false
	}
	b := address.As16()
	head, last := string(b[:12]), netip.AddrFrom4([4]byte(b[12:]))
	const zeros = "\x00\x00\x00\x00\x00\x00\x00\x00"
	switch {
	case head == "\x00\x64\xff\x9b"+zeros:
		return last, true
	case head[:2] == "\x20\x02": // 6to4
		return netip.AddrFrom4([4]byte(b[2:6])), false
	case head[:4] == "\x20\x01\x00\x00": // Teredo
		return netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]}), false
	case head[:8] == zeros, head[:6] == "\x00\x64\xff\x9b\x00\x01": // IPv4-compatible, SIIT and local NAT64
		return last, false
	case head[8:] == "\x00\x00\x5e\xfe", head[8:] == "\x02\x00\x5e\xfe": // ISATAP
		return last, false
	}
	return netip.Addr{}, false
}

// IsMetadata reports whether host, in any spelling, is a cloud's instance
// metadata service, which hands out the machine's credentials.
func IsMetadata(host string) bool {
	host = Host(host)
	if address, err := netip.ParseAddr(host); err == nil {
		found, _ := classify(address)
		return found.reason == Metadata
	}
	return isMetadataName(host)
}

func isMetadataName(host string) bool {
	switch host {
	case "metadata.google.internal", "metadata.goog", "instance-data.ec2.internal", "metadata.tencentyun.com":
		return true
	}
	return false
}

// IsLoopback reports whether a host is this machine, going by its spelling.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}
