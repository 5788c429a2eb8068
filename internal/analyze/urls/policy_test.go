package urls

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func resolve(_ context.Context, host string) (addresses []netip.Addr, err error) {
	answer, known := map[string]string{
		"example.com": "93.184.215.14 2606:2800:21f::1", "xn--mnchen-3ya.de": "::ffff:93.184.215.14", "nas.lan": "192.168.1.5", "a.corp.lan": "10.1.1.1",
		"mixed.example": "93.184.215.14 10.0.0.1", "worst.example": "10.0.0.1 169.254.169.254 10.0.0.2", "fake.example": "198.18.0.7",
		"metadata.google.internal": "169.254.169.254", "sly.corp.lan": "169.254.169.254", "empty.example": "",
	}[host]
	if !known {
		return nil, errors.New("no such host")
	}
	for address := range strings.FieldsSeq(answer) {
		addresses = append(addresses, netip.MustParseAddr(address))
	}
	return addresses, nil
}

const allowed Reason = ""

func expect(t *testing.T, options Options, cases map[Reason][]string) {
	t.Helper()
	policy, err := NewPolicy(options)
	if err != nil {
		t.Fatal(err)
	}
	for want, all := range cases {
		for _, rawURL := range all {
			addresses, refusal := policy.Check(t.Context(), rawURL, resolve)
			got := allowed
			if refusal != nil {
				got = refusal.Reason
			}
			if got != want || (len(addresses) > 0) != (want == allowed) {
				t.Errorf("%q: %v, %q (%v), want %q", rawURL, addresses, got, refusal, want)
			}
		}
	}
}

func TestDefaults(t *testing.T) {
	expect(t, Options{}, map[Reason][]string{
		allowed: {"https://example.com", "HTTP://Example.COM.:8080/a?b", "https://münchen.de", "http://172.32.0.1", "http://[64:ff9b::808:808]", "http://[2606:4700::1]"},
		Malformed: {
			"http://", "http:example.com", "http://a b/", `http://example.com\@127.0.0.1`, "http://1.2.3.4.5", "http://256.1.1.1", "http://08.1.1.1",
			"http://4294967296", "http://example.com:65536", "http://a..b", "http://example.com/\n", "http://" + strings.Repeat("a.", 200) + "com",
		},
		Scheme:        {"", "example.com", "file:///etc/passwd", "ftp://example.com", "javascript:1", "gopher://example.com"},
		LookalikeHost: {"https://gіthub.com", "https://xn--80ak6aa92e.com", "https://xn--0.com"},
		Metadata:      {"http://169.254.169.254", "http://metadata.goog", "http://worst.example", "http://[64:ff9b::a9fe:a9fe]", "http://[fd00:ec2::254]"},
		Private: {
			"http://localhost", "http://app.localhost.", "http://127.1", "http://0", "http://[::]", "http://[::1]", "http://example.com@10.0.0.1", "http://172.31.0.1",
			"http://100.64.0.1", "http://[::ffff:192.168.0.1]", "http://[64:ff9b::7f00:1]", "http://[2002:a00:1::]", "http://[fe80::1%25eth0]", "http://[fd12::1]",
			"http://nas.lan", "http://mixed.example",
		},
		Reserved:   {"http://0.1.2.3", "http://224.0.0.1", "http://255.255.255.255", "http://192.0.2.1", "http://fake.example", "http://[ff02::1]", "http://[2001:db8::1]", "http://[::7f00:1]"},
		Unresolved: {"http://unknown.example", "http://empty.example"},
	})
}

func TestAllowPrivateLeavesMetadataShut(t *testing.T) {
	expect(t, Options{AllowPrivate: true, AllowedHosts: []string{"0.0.0.0/0", "::/0", "64:ff9b::/96", "*.internal"}}, map[Reason][]string{
		allowed:       {"http://localhost", "http://nas.lan", "http://fake.example"},
		Metadata:      {"http://169.254.169.254", "http://metadata.google.internal", "http://worst.example", "http://[64:ff9b::a9fe:a9fe]"},
		LookalikeHost: {"https://gіthub.com"},
	})
}

func TestAllowedHosts(t *testing.T) {
	expect(t, Options{AllowedHosts: []string{"NAS.lan.", "*.corp.lan", "198.18.0.0/15", "[::1]", "100.64.0.0/10", "169.254.170.2", "metadata.google.internal"}}, map[Reason][]string{
		allowed:  {"http://nas.lan", "http://a.corp.lan", "http://fake.example", "http://[::1]:80", "http://169.254.170.2", "http://metadata.google.internal"},
		Private:  {"http://192.168.1.5", "http://127.0.0.1", "http://localhost"},
		Metadata: {"http://sly.corp.lan", "http://100.100.100.200", "http://169.254.169.254"},
	})
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestBlocklist(t *testing.T) {
	file := writeFile(t, "\ufeff# shared\r\n\r\nmünchen.de # why\r\n*.ads*.net\nliteral*.org\n192.168.1.5\n")
	options := Options{BlockedDomains: []string{"https://WWW.Bad.com./path", "*.example.com", "www.org"}, BlocklistFiles: []string{file}}
	expect(t, options, map[Reason][]string{
		allowed:     {"https://example.com"},
		Blocklisted: {"http://bad.com", "http://a.b.BAD.com.:81", "http://a.example.com", "http://xn--mnchen-3ya.de", "http://a.ads1.net", "http://nas.lan"},
		Unresolved:  {"http://notbad.com", "http://bad.com.example.org", "http://literal1.org"},
	})
	policy, _ := NewPolicy(options)
	if got, want := policy.Blocklisted("A.Bad.com").Error(), "Blocked by website policy: 'a.bad.com' matched rule 'bad.com' from config"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadSettingsAreErrors(t *testing.T) {
	for want, options := range map[string]Options{
		"missing":          {BlocklistFiles: []string{filepath.Join(t.TempDir(), "missing")}},
		"regular file":     {BlocklistFiles: []string{t.TempDir()}},
		"not absolute":     {BlocklistFiles: []string{"list"}},
		"line 2":           {BlocklistFiles: []string{writeFile(t, "a.com\n0.0.0.0 b.com\n")}},
		"too long":         {BlocklistFiles: []string{writeFile(t, strings.Repeat("a", 1<<20))}},
		"not a domain":     {BlockedDomains: []string{"a.com, b.com"}},
		`"localhost:3000"`: {AllowedHosts: []string{"localhost:3000"}},
		`"10.0.0.0/33"`:    {AllowedHosts: []string{"10.0.0.0/33"}},
		`"*"`:              {AllowedHosts: []string{"*"}},
	} {
		if _, err := NewPolicy(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func TestCarriesCredential(t *testing.T) {
	for want, queries := range map[bool][]string{
		true:  {"?token=a", "?a=1&API_KEY=b", "?a=1;password=b", "?client%5Fsecret=a", "?X-Amz-Signature=a", "?accessToken=%zz", "?user[password]=a"},
		false: {"", "/token=a", "?token=", "?q=password", "?page_token=a&key=b&code=c", "?tokenizer=a", "#?token=a"},
	} {
		for _, query := range queries {
			if CarriesCredential("https://example.com/"+query) != want {
				t.Errorf("%q: got %v", query, !want)
			}
		}
	}
}
