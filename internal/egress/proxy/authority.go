package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

// rootVariables name a file of trusted certificates to one tool or another.
var rootVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CODEX_CA_CERTIFICATE",
	"CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "NIX_SSL_CERT_FILE", "npm_config_cafile",
}

// systemBundles are where systems keep their roots. crypto/x509 does not give them out.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// authority vouches for the bound hosts, and can for no other, during one run. Its key is only ever in memory.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	roots       []byte // the system's and the user's, in PEM
	trusted     func() *x509.CertPool
	leaves      sync.Map // of *tls.Certificate, by host
}

func newAuthority(hosts urls.Endpoints, rootFiles []string) (*authority, error) {
	a := &authority{roots: readRoots(rootFiles)}
	a.trusted = sync.OnceValue(func() *x509.CertPool {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		pool.AppendCertsFromPEM(a.roots)
		return pool
	})
	template := newTemplate("herma, for run " + rand.Text()[:8])
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	constrain(template, hosts)
	var err error
	if a.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	if err == nil {
		a.certificate, err = x509.ParseCertificate(der)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a certificate for the hosts that keys are bound to: %w", err)
	}
	return a, nil
}

func newTemplate(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(1, 0, 0), BasicConstraintsValid: true}
}

// constrain names both kinds of host, since a kind that is left out is not limited.
func constrain(template *x509.Certificate, hosts urls.Endpoints) {
	names, addresses := []string{"invalid"}, []net.IP{net.IPv4zero.To4()}
	for _, e := range hosts {
		if e.Host == "localhost" || e.Host == "127.0.0.1" {
			names, addresses = append(names, "localhost"), append(addresses, net.IP{127, 0, 0, 1}, net.IPv6loopback)
		} else if ip := net.ParseIP(e.Host); ip == nil {
			names = append(names, strings.TrimPrefix(e.Host, "*."))
		} else if ip.To4() != nil {
			addresses = append(addresses, ip.To4())
		} else {
			addresses = append(addresses, ip)
		}
	}
	template.PermittedDNSDomainsCritical, template.PermittedDNSDomains = true, slices.Compact(slices.Sorted(slices.Values(names)))
	for _, ip := range addresses {
		template.PermittedIPRanges = append(template.PermittedIPRanges, &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))})
	}
}

// readRoots reads at the start, since a confined program may be able to change one of the files.
func readRoots(files []string) []byte {
	var roots []byte
	var read []string
	for _, name := range systemBundles {
		if data, err := os.ReadFile(name); err == nil {
			roots, read = slices.Concat(data, []byte("\n")), []string{name}
			break
		}
	}
	for _, name := range files {
		if name != "" && !slices.Contains(read, name) {
			read = append(read, name)
			data, _ := os.ReadFile(name) // what cannot be read is not trusted
			for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
				if block.Type == "CERTIFICATE" { // the file may hold a private key too
					roots = append(roots, pem.EncodeToMemory(block)...)
				}
			}
		}
	}
	return roots
}

func (a *authority) bundle() []byte {
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw}), a.roots...)
}

// open answers a client's TLS as the host that it has dialled.
func (a *authority) open(conn net.Conn, host string) *tls.Conn {
	return tls.Server(conn, &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName == "localhost" && urls.IsLoopback(host) { // a forwarded port is known only by its address
				return a.leaf(hello.ServerName)
			}
			return a.leaf(host)
		},
	})
}

func (a *authority) leaf(host string) (*tls.Certificate, error) {
	if leaf, ok := a.leaves.Load(host); ok {
		return leaf.(*tls.Certificate), nil
	}
	template := newTemplate("herma proxy")
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	leaf := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	a.leaves.Store(host, leaf)
	return leaf, nil
}
