package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// Options says where a server listens, and whom it trusts.
type Options struct {
	Address           string
	URL               string // at which people reach it, if that is not Address
	CertFile, KeyFile string
	Proxies           []netip.Prefix // which end TLS. Only they may connect
	OIDC              OIDC
	MetricsToken      string
	Retention         time.Duration
	Home              *Home // nil for a team
	Log               *slog.Logger
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// isExposed reports whether another machine is meant to reach the server.
func (o *Options) isExposed() bool {
	host, _, _ := net.SplitHostPort(o.Address) // then it is ""
	public, err := url.Parse(o.URL)
	return !isLoopback(host) || len(o.Proxies) > 0 || o.URL != "" && (err != nil || !isLoopback(public.Hostname()))
}

// Check reports options that are wrong, or not safe.
func (o *Options) Check() error {
	if _, _, err := net.SplitHostPort(o.Address); err != nil {
		return fmt.Errorf("--listen %q is not HOST:PORT", o.Address)
	}
	public, err := url.Parse(o.URL)
	if o.URL != "" && (err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" ||
		!strings.EqualFold(strings.TrimSuffix(o.URL, "/"), public.Scheme+"://"+public.Host)) {
		return fmt.Errorf("--url %q has to be a scheme and a host, such as https://herma.example.com", o.URL)
	}
	switch {
	case (o.CertFile == "") != (o.KeyFile == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case o.Retention <= 0:
		return errors.New("--retention-days has to be at least 1")
	case !o.isExposed():
	case o.OIDC.Issuer == "":
		return errors.New("beyond loopback people have to sign in: give --oidc-issuer, or listen on 127.0.0.1")
	case o.CertFile == "" && len(o.Proxies) == 0:
		return errors.New("beyond loopback the connection has to be encrypted: give --tls-cert and --tls-key, or name the proxy that does it with --trusted-proxy")
	case public.Scheme != "https":
		return errors.New("beyond loopback --url has to give the https:// address at which people reach the server")
	}
	return o.OIDC.check()
}

// origin is written as a browser does in Host and Origin.
func (o *Options) origin(listening net.Addr) *url.URL {
	origin := &url.URL{Scheme: "http", Host: listening.String()}
	if public, err := url.Parse(o.URL); err == nil && o.URL != "" {
		origin.Scheme, origin.Host = public.Scheme, strings.ToLower(public.Host)
	} else if o.CertFile != "" {
		origin.Scheme = "https"
	}
	origin.Host = withoutUsualPort(origin.Scheme, origin.Host)
	return origin
}

func withoutUsualPort(scheme, host string) string {
	if scheme == "https" {
		return strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ":80")
}
