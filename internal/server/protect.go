package server

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; worker-src 'none'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// protect turns away what comes by another name, from another site, or round the proxy.
func (s *Server) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		if s.isExposed() {
			w.Header().Set("Strict-Transport-Security", "max-age=31536000")
		}
		if err := s.admit(r); err != nil {
			s.handle(func(*call) error { return err })(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) admit(r *http.Request) error {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	switch {
	case r.URL.Path == "/healthz", r.URL.Path == "/metrics" && s.MetricsToken != "": // they come straight to a replica's address
	case len(s.Proxies) > 0 && !s.isProxy(peer(r)):
		return refuse(http.StatusForbidden, "This server is reached only through its proxy.")
	case !s.isOwnHost(r.Host):
		return refuse(http.StatusMisdirectedRequest, "This server does not answer to that name.")
	case origin != "" && origin != s.origin.Scheme+"://"+withoutUsualPort(s.origin.Scheme, r.Host),
		site != "" && site != "same-origin" && site != "none" && (r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"):
		return refuse(http.StatusForbidden, "Another site may link to this one, and no more.")
	}
	return nil
}

// isOwnHost keeps out a site that has pointed its own name at this address.
func (s *Server) isOwnHost(host string) bool {
	name, _, _ := net.SplitHostPort(host) // then it is ""
	return strings.EqualFold(withoutUsualPort(s.origin.Scheme, host), s.origin.Host) || !s.isExposed() && isLoopback(name)
}

func peer(r *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(r.RemoteAddr) // then it is no proxy
	return address.Addr().Unmap()
}

func (s *Server) isProxy(address netip.Addr) bool {
	return slices.ContainsFunc(s.Proxies, func(proxy netip.Prefix) bool { return proxy.Contains(address) })
}

// client is the last address on the way here that is not a trusted proxy's.
func (s *Server) client(r *http.Request) string {
	address := peer(r)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		earlier, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !s.isProxy(address) {
			break
		}
		address = earlier.Unmap()
	}
	return address.String()
}
