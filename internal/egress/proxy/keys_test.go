package proxy

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/coder/websocket"
)

func shopRig(t testing.TB, handler http.HandlerFunc) (r *rig, placeholder string) {
	r = newRig(t).bind("SHOP_TOKEN", shopKey, "shop.test").bind("BANK_KEY", "b4Nk9Qw2Er5Ty8Ui", "bank.test").start("docs.test")
	r.serve("shop.test", handler)
	return r, r.variable("SHOP_TOKEN")
}

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

func TestKeyGoesOutAndIsMaskedComingBack(t *testing.T) {
	r, placeholder := shopRig(t, shop)
	want(t, r.send("https://shop.test", nil, "Authorization", "Bearer "+placeholder), "200 welcome, Bearer "+placeholder)
	want(t, r.send("https://shop.test", strings.NewReader("env printed "+placeholder), "Authorization", "Bearer "+placeholder), "200", "env printed "+placeholder)
	for _, user := range []string{"a", "ab", "abc"} {
		got := r.send("https://shop.test", nil, "Authorization", basic(user+":"+placeholder))
		pair, _ := base64.StdEncoding.DecodeString(strings.Fields(got)[3])
		want(t, got+string(pair), "200 welcome", placeholder[:len(placeholder)-1])
	}
}

func TestUnreplacedPlaceholderIsAnError(t *testing.T) {
	var reached atomic.Int32
	count := func(_ http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err == nil {
			reached.Add(1)
		}
	}
	r, placeholder := shopRig(t, count)
	r.serve("bank.test", count)
	r.serve("docs.test", count)
	bearer, says := "Bearer "+placeholder, "403 BLOCKED by herma. SHOP_TOKEN holds a placeholder"
	want(t, r.send("https://bank.test", nil, "Authorization", bearer), says, "not bound to bank.test:443")
	want(t, r.send("http://docs.test", nil, "Authorization", basic("x:"+placeholder)), says, "not bound to docs.test:80")
	want(t, r.send("http://shop.test", nil, "Authorization", bearer), says, "plain HTTP")
	want(t, r.send("https://shop.test/?key="+placeholder, nil), says, "in the URL")
	want(t, r.send("https://shop.test", strings.NewReader("key="+placeholder)), says, "in the body")
	want(t, r.send("https://shop.test", iotest.OneByteReader(strings.NewReader("key="+placeholder))), says, "in the body")
	want(t, r.send("https://shop.test", nil, "Authorization", bearer, "Host", "docs.test"), "403", "names the host")
	if reached.Load() != 0 {
		t.Errorf("%d requests arrived", reached.Load())
	}
}

func TestTLSIsOpenedOnlyForBoundHosts(t *testing.T) {
	r, placeholder := shopRig(t, hello)
	r.serve("docs.test", shop)
	for host, issuer := range map[string]*authority{"shop.test": r.authority, "docs.test": r.site} {
		response := must(r.client("socks5").Get("https://" + host)) //nolint:bodyclose // it is, past must
		response.Body.Close()
		if err := response.TLS.PeerCertificates[0].CheckSignatureFrom(issuer.certificate); err != nil || response.ProtoMajor != 2 {
			t.Errorf("%s, over %s: %v", host, response.Proto, err)
		}
	}
	want(t, r.send("https://docs.test", nil, "Authorization", "Bearer "+placeholder), "401 wrong key")
	roots := x509.NewCertPool()
	roots.AddCert(r.authority.certificate)
	for host, isValid := range map[string]bool{"shop.test": true, "docs.test": false, public: false, "2001:4860::1": false} {
		leaf := must(x509.ParseCertificate(must(r.authority.leaf(host)).Certificate[0]))
		if _, err := leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); (err == nil) != isValid {
			t.Errorf("the authority's certificate for %s: %v", host, err)
		}
	}
}

func TestTunnelThatIsOpenedEarlyStillWorks(t *testing.T) {
	r, placeholder := shopRig(t, shop)
	silent := r.serveTCP("shop.test:443", func(net.Conn) { time.Sleep(firstLasts) })
	conn := tls.Client(r.tunnelTo("shop.test:443"), &tls.Config{ServerName: "shop.test", RootCAs: r.client("http").Transport.(*http.Transport).TLSClientConfig.RootCAs})
	must(0, conn.Handshake())
	time.Sleep(firstLasts + firstLasts/2)
	silent.Close()
	r.serve("shop.test", shop)
	fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: shop.test\r\nAuthorization: Bearer %s\r\n\r\n", placeholder)
	want(t, reply(http.ReadResponse(bufio.NewReader(conn), nil)), "200 welcome") //nolint:bodyclose // reply does
}

func TestUpstreamCertificateIsVerified(t *testing.T) {
	r, placeholder := shopRig(t, hello)
	never := func(http.ResponseWriter, *http.Request) { t.Error("the request arrived") }
	for _, impostor := range []struct {
		signer *authority
		name   string
	}{{newRig(t).site, "shop.test"}, {r.site, "docs.test"}, {r.authority, "shop.test"}} {
		r.serveAs("shop.test", must(impostor.signer.leaf(impostor.name)), never)
		want(t, r.send("https://shop.test", nil, "Authorization", "Bearer "+placeholder), "502", "certificate")
	}
}

type flusher interface {
	io.WriteCloser
	Flush() error
}

type uncompressed struct{ *bufio.Writer }

func (u uncompressed) Close() error { return u.Flush() }

func TestStreamIsMaskedAndNotHeldBack(t *testing.T) {
	for encoding, compress := range map[string]func(io.Writer) flusher{
		"":        func(w io.Writer) flusher { return uncompressed{bufio.NewWriter(w)} },
		"gzip":    func(w io.Writer) flusher { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) flusher { return zlib.NewWriter(w) },
	} {
		next := make(chan string)
		r, placeholder := shopRig(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			body := compress(w)
			defer body.Close()
			for piece := range next {
				fmt.Fprint(body, piece)
				_ = body.Flush()
				w.(http.Flusher).Flush()
			}
		})
		go func() { next <- "data: one " + shopKey[:17] }()
		response := must(r.client("http").Get("https://shop.test")) //nolint:bodyclose // it is, past must
		from := bufio.NewReader(response.Body)
		want(t, must(from.ReadString('e')), "data: one") // while the server still waits
		next <- shopKey[17:] + "\n"
		want(t, must(from.ReadString('\n')), placeholder)
		next <- "ends like a key: sho"
		close(next)
		want(t, string(must(io.ReadAll(from))), "ends like a key: sho")
		response.Body.Close()
	}
}

func TestEveryPartOfAReplyIsMasked(t *testing.T) {
	r, placeholder := shopRig(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/brotli" {
			w.Header().Set("Content-Encoding", "br")
		}
		w.Header().Set("Link", shopKey)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "X-After")
		fmt.Fprint(w, "body ", shopKey)
		w.Header().Set("X-After", shopKey)
	})
	var early string
	trace := &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error { early = h.Get("Link"); return nil }}
	response := must(r.client("http").Do(must(http.NewRequestWithContext(httptrace.WithClientTrace(t.Context(), trace), http.MethodGet, "https://shop.test", nil)))) //nolint:bodyclose // reply does
	for _, part := range []string{reply(response, nil), early, response.Header.Get("Link"), response.Trailer.Get("X-After")} {
		want(t, part, placeholder)
	}
	want(t, r.send("https://shop.test/brotli", nil), "502", "cannot be searched")
}

func TestEncodedValuesAreMasked(t *testing.T) {
	const value = "wJalr9XUtnF/K7MD+bPxRfiCY2z"
	ms := masksFor(value, placeholderFor(value))
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, text := range []string{url.QueryEscape(value), strings.ReplaceAll(value, "/", `\/`), encode(value), encode("a" + value + "z"), encode("ab" + value)} {
		if got := ms.text(text); len(got) != len(text) || strings.Contains(got, text[3:11]) {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestWebSocket(t *testing.T) {
	long := strings.Repeat("x", bufferSize-5) + shopKey + strings.Repeat("y", 70000)
	r, placeholder := shopRig(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+shopKey {
			http.Error(w, "wrong key", http.StatusUnauthorized)
			return
		}
		conn := must(websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover}))
		fragments := must(conn.Writer(r.Context(), websocket.MessageText))
		fmt.Fprint(fragments, shopKey[:15])
		fmt.Fprint(fragments, shopKey[15:])
		fragments.Close()
		for _, message := range []string{long, "", "ends like a key: sho"} {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(message))
		}
		_, last, _ := conn.Read(r.Context())
		conn.Close(websocket.StatusNormalClosure, string(last)+shopKey)
	})
	conn, _, err := websocket.Dial(t.Context(), "wss://shop.test", &websocket.DialOptions{ //nolint:bodyclose // the library does
		HTTPClient: r.client("http"), HTTPHeader: http.Header{"Authorization": {"Bearer " + placeholder}}, CompressionMode: websocket.CompressionContextTakeover,
	})
	must(conn, err).SetReadLimit(1 << 20)
	for _, sent := range []string{shopKey, long, "", "ends like a key: sho"} {
		if _, got, err := conn.Read(t.Context()); err != nil || !bytes.Equal(got, []byte(strings.ReplaceAll(sent, shopKey, placeholder))) {
			t.Fatalf("read %.80q: %v", got, err)
		}
	}
	must(0, conn.Write(t.Context(), websocket.MessageText, []byte("bye ")))
	_, _, err = conn.Read(t.Context())
	want(t, fmt.Sprint(err), "bye "+placeholder)
}

func TestPlaceholderInAWebSocketMessageIsAnError(t *testing.T) {
	heard := make(chan string, 4)
	r, placeholder := shopRig(t, func(w http.ResponseWriter, r *http.Request) {
		defer close(heard)
		conn := must(websocket.Accept(w, r, nil))
		conn.SetReadLimit(1 << 20)
		for _, message, err := conn.Read(r.Context()); err == nil; _, message, err = conn.Read(r.Context()) {
			heard <- string(message)
		}
	})
	conn, _, err := websocket.Dial(t.Context(), "wss://shop.test", &websocket.DialOptions{HTTPClient: r.client("http")}) //nolint:bodyclose // the library does
	long := strings.Repeat("long", 20000)
	for _, message := range []string{"", "hello", long} {
		if must(0, must(conn, err).Write(t.Context(), websocket.MessageText, []byte(message))); <-heard != message {
			t.Fatalf("%.20q did not arrive", message)
		}
	}
	fragments := must(conn.Writer(t.Context(), websocket.MessageText))
	fmt.Fprint(fragments, `{"token":"`+placeholder[:9])
	fmt.Fprint(fragments, placeholder[9:]+`"}`)
	fragments.Close()
	_, _, err = conn.Read(t.Context())
	if want(t, fmt.Sprint(err), "PolicyViolation", "SHOP_TOKEN is a placeholder"); strings.Contains(<-heard, placeholder) {
		t.Error("the server got the message")
	}
}

func TestShortValueIsMaskedAsAWord(t *testing.T) {
	r := newRig(t).bind("PIN", "test", "shop.test").start("shop.test")
	r.serve("shop.test", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.Header.Get("Accept"))
		fmt.Fprintf(w, "[%s] pytest test.", r.Header.Get("Authorization"))
	})
	pin := r.variable("PIN")
	want(t, r.send("https://shop.test", nil, "Accept", "application/json", "Authorization", "Bearer "+pin), "[Bearer xxxx] pytest xxxx.")
	want(t, r.send("https://shop.test", nil, "Accept", "text/plain", "Authorization", basic("a:"+pin)), "[Basic xxxxxxxx]")
	want(t, r.send("https://shop.test", nil, "Accept", "application/zip", "Authorization", pin), "pytest test.")
	want(t, r.send("https://shop.test", nil, "Accept", "text/plain"), "pytest test.")
}

func TestPlaceholderKeepsTheShape(t *testing.T) {
	for value, shape := range map[string]string{
		"sk-ant-api03-Ab3dEf6hIj9l_n2pQr5t-v8xYz1bCd4f":     `sk-ant-api03-\w{12}_\w{7}-\w{11}`,
		"ghp_" + strings.Repeat("aB3", 12):                  `ghp_[a-zA-Z0-9]{36}`,
		"AIza" + strings.Repeat("Sy7", 11):                  `AIza\w{33}`,
		"3f2b8c1e-9a4d-4e7f-b6c5-0d1e2f3a4b5c":              `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.Zq8Lm2Xv7Rt4": `eyJhbGciOiJIUzI1NiJ9\.eyJzdWIiOiIxIn0\.\w{12}`,
		"sk-made-up-key-for-tests":                          `sk-[a-z]{4}-[a-z]{2}-[a-z]{3}-[a-z]{3}-[a-z]{5}`,
		"4821":                                              `\w{16}`,
		"пароль-пароль":                                     `\w{16,}`,
	} {
		if got := placeholderFor(value); !regexp.MustCompile("^"+shape+"$").MatchString(got) || got == value || got == placeholderFor(value) {
			t.Errorf("%s became %s", value, got)
		}
	}
	if got := placeholderFor("correct-horse-battery-staple"); strings.Contains(got, "correct") {
		t.Errorf("%s gives away a word", got)
	}
}

func TestEnviron(t *testing.T) {
	r := newRig(t).bind("SHOP_TOKEN", shopKey, "shop.test").bind("UNSET_KEY", "", "shop.test")
	r.options.Bindings = append(r.options.Bindings, Binding{Name: "PIP_INDEX_URL", Value: "m1rr0r/Pass9word", Hosts: hosts("mirror.test"), IsPart: true})
	r.start()
	r.inside = must(r.Environ([]string{
		"LANG=C", "SHOP_TOKEN=" + shopKey, "COPY=" + shopKey, "AWS_SECRET_ACCESS_KEY=Zk39dLq02mXn47Vb", "DATABASE_URL=postgres://ann:Hx82kq9Lw@db.test/shop",
		"KEPT_TOKEN=Pq72mZx91Lk3", "SSH_AUTH_SOCK=/run/agent", "https_proxy=http://ann:Hx82kq9Lw@gateway.test", "NO_PROXY=*", "OPENAI_BASE_URL=https://llm.test/v1",
		"PIP_INDEX_URL=https://ann:m1rr0r%2FPass9word@mirror.test/simple",
	}, Inside{Address: "127.0.0.1:3128", Dir: t.TempDir(), Keep: []string{"KEPT_TOKEN", "SHOP_TOKEN"}}))
	for name, value := range map[string]string{
		"LANG": "C", "SHOP_TOKEN": r.keys[0].placeholder, "COPY": r.keys[0].placeholder, "AWS_SECRET_ACCESS_KEY": "", "DATABASE_URL": "", "UNSET_KEY": "",
		"KEPT_TOKEN": "Pq72mZx91Lk3", "SSH_AUTH_SOCK": "/run/agent", "https_proxy": "http://127.0.0.1:3128", "NO_PROXY": "localhost,127.0.0.1,::1",
		"OPENAI_BASE_URL": "https://llm.test/v1", "PIP_INDEX_URL": "https://ann:" + url.QueryEscape(r.keys[1].placeholder) + "@mirror.test/simple",
	} {
		if got := r.variable(name); got != value {
			t.Errorf("%s is %q, not %q", name, got, value)
		}
	}
	if plain := newRig(t).start(); slices.ContainsFunc(plain.inside, func(pair string) bool { return strings.Contains(pair, "roots.pem") }) {
		t.Error("a run without keys has an authority")
	}
}
