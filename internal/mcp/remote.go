package mcp

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/herma-guard/herma/internal/config"
)

// remoteTransport reaches a server by its URL. Its connection lasts until life ends.
func (c *client) remoteTransport(life context.Context, home config.Home) (sdk.Transport, error) {
	address, err := url.Parse(c.settings.URL)
	if err != nil || address.Host == "" {
		return nil, errors.New("its url is not an http or https address")
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	if base.TLSClientConfig, err = tlsConfig(&c.settings, home); err != nil {
		return nil, err
	}
	context.AfterFunc(life, base.CloseIdleConnections)
	signing := &signing{base: base, address: address, headers: c.settings.Headers}
	for name, value := range signing.headers {
		if strings.Contains(value, "${") {
			return nil, fmt.Errorf("its header %s names a variable that is not set", name)
		}
	}
	if c.settings.OAuth {
		signing.login = &c.login
	}
	if c.settings.SSE {
		return lasting{&sdk.SSEClientTransport{Endpoint: c.settings.URL, HTTPClient: &http.Client{Transport: signing}}, life}, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: c.settings.URL, HTTPClient: &http.Client{Transport: signing}}, nil
}

// lasting keeps an event stream open beyond the time allowed for connecting, to which the SDK would tie it.
type lasting struct {
	sdk.Transport
	life context.Context
}

func (l lasting) Connect(ctx context.Context) (sdk.Connection, error) {
	stream, cancel := context.WithCancel(l.life)
	defer context.AfterFunc(ctx, cancel)()
	return l.Transport.Connect(stream)
}

// signing adds a server's credentials to its requests, and lets none go to another address.
type signing struct {
	base    http.RoundTripper
	address *url.URL
	headers map[string]string
	login   *login
}

func (s *signing) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != s.address.Scheme || !strings.EqualFold(request.URL.Host, s.address.Host) {
		return s.base.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	if s.login != nil {
		token, err := s.login.token(request.Context(), s.base)
		if err != nil {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return s.base.RoundTrip(request)
}

// tlsConfig always verifies the server, even with ssl_verify: false.
func tlsConfig(settings *config.MCPServer, home config.Home) (*tls.Config, error) {
	settled := &tls.Config{MinVersion: tls.VersionTLS12}
	if !slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off"}, strings.ToLower(settings.Verify)) {
		authorities, _ := os.ReadFile(home.ExpandUser(settings.Verify))
		if settled.RootCAs = x509.NewCertPool(); !settled.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("ssl_verify: no certificate can be read from %s", settings.Verify)
		}
	}
	if files := settings.ClientCert; len(files) > 0 {
		pair, err := tls.LoadX509KeyPair(home.ExpandUser(files[0]), home.ExpandUser(cmp.Or(settings.ClientKey, files[min(1, len(files)-1)])))
		if err != nil {
			return nil, fmt.Errorf("client_cert: no certificate with an unencrypted key can be read from %s", files[0])
		}
		settled.Certificates = []tls.Certificate{pair}
	}
	return settled, nil
}

// credentials returns what a server is sent that it may echo.
func credentials(headers map[string]string) (values []string) {
	for name, value := range headers {
		words := strings.Fields(value) // after any scheme, such as Bearer
		isPlain := slices.Contains([]string{"accept", "content-type", "user-agent"}, strings.ToLower(name)) || strings.HasSuffix(strings.ToLower(name), "version")
		if len(words) > 0 && !isPlain {
			values = append(values, words[len(words)-1])
		}
	}
	return values
}
