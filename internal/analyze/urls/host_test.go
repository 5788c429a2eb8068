package urls

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/idna"
)

func TestHost(t *testing.T) {
	for want, texts := range map[string][]string{
		"example.com": {
			"example.com", "EXAMPLE.com.:8080/a@b", "https://u:p@example.com/x?y#z", "git@example.com:a/b.git", "git@example.com:a@b",
			"example.com:/srv", "u:p@example.com/x", "http:/example.com", "HTTP:///example.com", "//example.com/x", "git+ssh://git@example.com:22/x",
			"http://other.org@example.com", "https://example.com#@other.org", "example.com/?to=http://other.org", "http://%65xample.com",
			"https://ｅxample。com", "exam\u200bple.com", "git::https://example.com/x", "example.com::module", "example.com:http://other.org",
		},
		"127.0.0.1":         {"127.1", "2130706433", "http://0x7f.0.1:80", "0177.0.0.01", "0X7F000001", "127.0.0.1.", "[::ffff:7f00:1]", "①②⑦.0.0.1"},
		"fe80::1":           {"http://[FE80:0::1%25eth0]:80/", "fe80::1%eth0", "me@[fe80::1]:file"},
		"xn--mnchen-3ya.de": {"MÜNCHEN.de", "https://xn--mnchen-3ya.de"},
		"r3---sn.a_b.com":   {"r3---sn.a_b.com"},
		"":                  {"", "/etc/hosts", "./x", "../x", "file:///etc/hosts", "two words", "http://", "$HOST/x", "http://[nope:]/", "~/x"},
	} {
		for _, text := range texts {
			if got := Host(text); got != want {
				t.Errorf("Host(%q) = %q, want %q", text, got, want)
			}
		}
	}
}

func TestEverySpellingOfAnAddress(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	formats := []string{"%d", "0%o", "000%o", "0x%x", "0X00%X"}
	for range 2000 {
		value, count := random.Uint32(), 1+random.IntN(4)
		parts := make([]string, count)
		for i := range parts {
			number := value << (8 * i) >> 24
			if i == count-1 {
				number = value << (8 * i) >> (8 * i)
			}
			parts[i] = fmt.Sprintf(formats[random.IntN(len(formats))], number)
		}
		want := netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}).String()
		if got := Host("http://" + strings.Join(parts, ".")); got != want {
			t.Fatalf("Host(%q) = %q, want %q", parts, got, want)
		}
	}
}

func TestIsMetadata(t *testing.T) {
	for want, hosts := range map[bool][]string{
		true: {
			"169.254.169.254", "169.254.170.2", "2852039166", "0xa9fea9fe", "0251.0376.0251.0376", "169.254.43518", "169.254.169.254.",
			"[::ffff:169.254.169.254]", "::a9fe:a9fe", "::ffff:0:a9fe:a9fe", "64:ff9b::a9fe:a9fe", "64:ff9b:1::a9fe:a9fe", "2002:a9fe:a9fe::",
			"2001:0:1:1::5601:5601", "2606:4700::5efe:a9fe:a9fe", "fd00:ec2::254%eth0", "100.100.100.200", "Metadata.Google.Internal.", "metadata.goog",
		},
		false: {"", "169.255.0.1", "100.100.100.100", "metadata.google.internal.example.com", "10.0.0.1", "fd00::1"},
	} {
		for _, host := range hosts {
			if IsMetadata(host) != want {
				t.Errorf("IsMetadata(%q) = %v", host, !want)
			}
		}
	}
}

func TestLookalike(t *testing.T) {
	for want, hosts := range map[bool][]string{
		true: {
			"gіthub.com", "pаypal.com", "аррӏе.com", "gοogle.com", "ɡithub.com", "gıthub.com", "gíthub.com", "example.соm", "example.со",
			"www.ехаmрӏе.org", "gіthub.ru", "օօ.com", "bank.com⁄x.example.org", "my‐bank.com", "goog\u200dle.com", "g০০gle.com", "ᎪᏢᏢᏞᎬ.com",
		},
		false: {
			"github.com", "r3---sn.example.com", "münchen.de", "faß.de", "españa.es", "ışık.com.tr", "việtnam.vn", "col·legi.cat", "пример.рф", "яндекс.com",
			"оса.рф", "сайт.рус", "ελλάδα.gr", "例え.テスト", "ソニーstore.jp", "コーヒー.jp", "中文abc.cn", "한국abc.kr", "مثال.إختبار", "नमस्ते.भारत",
			"نامه\u200cای.com", "ישראל.com", "ไทย.com", "i❤.ws", "_dmarc.bücher.de", "москва-24.com",
		},
	} {
		for _, host := range hosts {
			ascii, err := idna.Punycode.ToASCII(host)
			if err != nil {
				t.Fatal(err)
			}
			for _, form := range []string{host, ascii, strings.ToUpper(ascii), Host("https://" + host + "/")} {
				if reason, got := Lookalike(form); got != want || got != (reason != "") {
					t.Errorf("%s: Lookalike(%q) = %q, %v", host, form, reason, got)
				}
			}
		}
	}
}

func FuzzHost(f *testing.F) {
	f.Add("https://u@gіthub.com:1/x")
	f.Add("xn--80ak6aa92e.com")
	f.Add("[::ffff:1.2.3.4%25x]")
	f.Fuzz(func(t *testing.T, text string) {
		host := Host(text)
		Lookalike(text)
		if again := Host(host); again != host && isASCII(host) {
			t.Errorf("Host(%q) = %q, and then %q", text, host, again)
		}
	})
}

func BenchmarkLookalike(b *testing.B) {
	for _, host := range []string{"raw.githubusercontent.com", "xn--80ak6aa92e.com"} {
		b.Run(host, func(b *testing.B) {
			for b.Loop() {
				Lookalike(host)
			}
		})
	}
}
