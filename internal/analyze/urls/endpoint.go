package urls

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Endpoint is where a connection goes.
type Endpoint struct {
	Host string // as [Host] returns it
	Port uint16
}

// ParseEndpoint reads HOST:PORT.
func ParseEndpoint(text string) (Endpoint, error) {
	e, ok := parseEndpoint(text)
	if !ok || e.Port == 0 {
		return Endpoint{}, fmt.Errorf("%.300q is not a host and a port", text)
	}
	return e, nil
}

func parseEndpoint(text string) (Endpoint, bool) {
	host, port, hasPort := splitPort(text)
	var number uint64
	var err error
	if !hasPort {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else if number, err = strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return Endpoint{}, false
	}
	host = normalize(host)
	_, err = netip.ParseAddr(host)
	return Endpoint{host, uint16(number)}, err == nil || isName(host)
}

// splitPort stands in for net.SplitHostPort, since herma-hook does not link that package.
func splitPort(text string) (host, port string, ok bool) {
	if rest, bracketed := strings.CutPrefix(text, "["); bracketed {
		return strings.Cut(rest, "]:")
	}
	host, port, ok = strings.Cut(text, ":")
	return host, port, ok && !strings.Contains(port, ":")
}

func (e Endpoint) String() string {
	if strings.Contains(e.Host, ":") {
		return fmt.Sprintf("[%s]:%d", e.Host, e.Port)
	}
	return fmt.Sprintf("%s:%d", e.Host, e.Port)
}

// Endpoints are those that may be reached. A Port of 0 stands for every port, and a Host of *.name for the names below it.
type Endpoints []Endpoint

// ParseEndpoints reads entries of the form HOST, HOST:PORT, *.NAME or *.NAME:PORT.
func ParseEndpoints(entries []string) (Endpoints, error) {
	var list Endpoints
	for _, entry := range entries {
		rest, wildcard := strings.CutPrefix(strings.TrimSpace(entry), "*.")
		e, ok := parseEndpoint(rest)
		if !ok || wildcard && !isName(e.Host) {
			return nil, fmt.Errorf("%.300q is not a host: write NAME, *.NAME or an address, with or without :PORT, and no scheme or path", entry)
		}
		if wildcard {
			e.Host = "*." + e.Host
		}
		list = append(list, e)
	}
	return list, nil
}

// Has reports whether an entry covers e.
func (l Endpoints) Has(e Endpoint) bool {
	return l.Names(e) || slices.ContainsFunc(l, func(entry Endpoint) bool {
		return entry.Host[0] == '*' && strings.HasSuffix(e.Host, entry.Host[1:]) && (entry.Port == 0 || entry.Port == e.Port)
	})
}

// Names reports whether an entry covers e without a wildcard. localhost names its two addresses, and 127.0.0.1 names localhost.
func (l Endpoints) Names(e Endpoint) bool {
	return slices.ContainsFunc(l, func(entry Endpoint) bool {
		same := entry.Host == e.Host || entry.Host == "localhost" && (e.Host == "127.0.0.1" || e.Host == "::1") || entry.Host == "127.0.0.1" && e.Host == "localhost"
		return same && (entry.Port == 0 || entry.Port == e.Port)
	})
}

// CheckEndpoint is [Policy.Check] for a confined program's connection. An endpoint that allowed names may be private. None may be metadata.
func (p *Policy) CheckEndpoint(ctx context.Context, e Endpoint, allowed Endpoints, resolve Resolver) ([]netip.Addr, *Refusal) {
	policy := *p
	policy.allowPrivate = p.allowPrivate || allowed.Names(e)
	if IsMetadata(e.Host) {
		return nil, &Refusal{Metadata, e.Host, e.Host + " is a cloud metadata service"}
	}
	addresses, refusal := policy.Check(ctx, "https://"+e.String(), resolve)
	for _, address := range addresses {
		if IsMetadata(address.String()) {
			return nil, &Refusal{Metadata, e.Host, fmt.Sprintf("%s resolves to %s, a cloud metadata address", e.Host, address)}
		}
	}
	if e.Host == "localhost" && allowed.Names(e) && !allowed.Names(Endpoint{"::1", e.Port}) {
		addresses = slices.DeleteFunc(addresses, netip.Addr.Is6) // another program may listen there
	}
	return addresses, refusal
}
