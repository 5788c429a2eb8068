package urls

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Options are the user's settings for URLs.
type Options struct {
	AllowPrivate   bool     // opens private and reserved addresses, but not metadata
	AllowedHosts   []string // names, *.names, addresses and ranges that may be private
	BlockedDomains []string // domains with their subdomains, or *.domain for the subdomains alone
	BlocklistFiles []string // absolute paths of files with one such rule a line
}

// Policy decides which URLs may be fetched. It is safe for concurrent use.
type Policy struct {
	allowPrivate bool
	allowed      allowlist
	blocked      blocklist
}

// Resolver returns the addresses of a name.
type Resolver func(ctx context.Context, host string) ([]netip.Addr, error)

// NewPolicy reads the settings and the blocklist files.
func NewPolicy(options Options) (*Policy, error) {
	allowed, err := newAllowlist(options.AllowedHosts)
	if err != nil {
		return nil, err
	}
	blocked, err := newBlocklist(options.BlockedDomains, options.BlocklistFiles)
	if err != nil {
		return nil, err
	}
	return &Policy{allowPrivate: options.AllowPrivate, allowed: allowed, blocked: blocked}, nil
}

// Check returns the addresses at which rawURL may be fetched; the caller must
// connect to no other. It resolves only a name that passed every other check,
// so with a nil Resolver, Unresolved means that nothing else is wrong.
func (p *Policy) Check(ctx context.Context, rawURL string, resolve Resolver) ([]netip.Addr, *Refusal) {
	host, refusal := webHost(rawURL)
	if refusal != nil {
		return nil, refusal
	}
	if refusal := p.Blocklisted(host); refusal != nil {
		return nil, refusal
	}
	if isMetadataName(host) && !p.allowed.namesMetadata(host) {
		return nil, &Refusal{Metadata, host, host + " is a cloud metadata service"}
	}
	addresses, refusal := addressesOf(ctx, host, resolve)
	for _, address := range addresses {
		if found := p.Blocklisted(address.String()); found != nil {
			return nil, found
		}
		if found := p.checkAddress(host, address); found != nil && (refusal == nil || found.Reason.severity() > refusal.Reason.severity()) {
			refusal = found
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	return addresses, nil
}

// Trusts reports whether the user listed a name among the allowed hosts.
func (p *Policy) Trusts(host string) bool { return p.allowed.hasName(Host(host)) }

// webHost returns the host of an http or https URL that all clients read alike.
func webHost(rawURL string) (string, *Refusal) {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return "", &Refusal{Malformed, Host(rawURL), "the URL is not well formed"}
	}
	host := normalize(parsed.Hostname())
	if parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", &Refusal{Scheme, host, "the URL does not begin with http:// or https://"}
	}
	if reason, ok := Lookalike(host); ok {
		return "", &Refusal{LookalikeHost, host, fmt.Sprintf("%+.300q is a look-alike host: %s", host, reason)}
	}
	if _, err := netip.ParseAddr(host); err != nil && !isName(host) {
		return "", &Refusal{Malformed, host, "the URL has no valid host"}
	}
	if _, err := strconv.ParseUint("0"+parsed.Port(), 10, 16); err != nil {
		return "", &Refusal{Malformed, host, "the URL's port is over 65535"}
	}
	return host, nil
}

// isName reports whether a normalised host can be a DNS name. One that ends in
// a number is a broken address, which resolvers read in different ways.
func isName(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	numeric := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x")
	return !numeric && len(host) <= 253 && isASCII(host) && !strings.Contains(host, "..")
}

func addressesOf(ctx context.Context, host string, resolve Resolver) ([]netip.Addr, *Refusal) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	if resolve == nil {
		return nil, &Refusal{Unresolved, host, host + " was not resolved"}
	}
	found, err := resolve(ctx, host)
	if err != nil {
		return nil, &Refusal{Unresolved, host, fmt.Sprintf("%s could not be resolved: %v", host, err)}
	}
	if len(found) == 0 || slices.Contains(found, netip.Addr{}) {
		return nil, &Refusal{Unresolved, host, host + " has no address"}
	}
	addresses := make([]netip.Addr, len(found))
	for i, address := range found {
		addresses[i] = address.Unmap()
	}
	return addresses, nil
}

func (p *Policy) checkAddress(host string, address netip.Addr) *Refusal {
	found, special := classify(address)
	switch {
	case !special:
		return nil
	case found.reason == Metadata:
		if p.allowed.namesMetadata(host) || p.allowed.hasAddress(address, found.prefix.Bits()) {
			return nil
		}
	case p.allowPrivate || p.allowed.hasName(host) || p.allowed.hasAddress(address, 0):
		return nil
	}
	if host == address.String() {
		return &Refusal{found.reason, host, host + " is " + found.name}
	}
	return &Refusal{found.reason, host, fmt.Sprintf("%s resolves to %s, %s", host, address, found.name)}
}
