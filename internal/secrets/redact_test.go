package secrets

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

// The samples are put together here, so that no scanner takes this file for a leak.
const (
	body    = "Zq8Lm3Vx7Tb2Kd9Rw4Hn6Ys1Fc5Gp0Ja8Ue3"
	held    = "correct horse battery"
	keyBody = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtz"
	begin   = "-----BEGIN OPENSSH " + "PRIVATE KEY-----"
	finish  = "-----END OPENSSH PRIVATE KEY-----"
)

const issuers = "sk- sk-proj- sk-ant-api03- sk_ sk_live_ rk_live_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ xoxb- xoxa- xoxp- xoxr- xoxs- xapp- AIza " +
	"pplx- fal_ fc- bb_live_ gAAAAAB SG. hf_ r8_ npm_ pypi- dop_v1_ doo_v1_ am_ tvly- exa_ gsk_ syt_ retaindb_ hsk- mem0_ brv_ xai- ntn_ fw- fw_ fpk_ " +
	"pk-lf- glpat- gldt- glrt- glffct- glwt-"

// leaks returns texts in which each secret stands between « and ».
func leaks() []string {
	all := []string{
		"id «AKIA" + "J7Q2M4X9T3B6K8D5» ok",
		"«fw-" + "3f9a1c7e-5b2d-4f6a-8c0e-1b3d5f7a9c2e»",
		"cookie «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0." + body + "»",
		"GET https://api.telegram.org/bot123456789:«AA" + body + "»/getMe",
		"> Authorization: Bearer «" + body + "»\r\n",
		"> authorization: basic «dXNlcjpodW50ZXIy»\r\n",
		"> Authorization: token «" + body + "»",
		`{"Authorization": "Bot «` + body + `.Gx1.abc»"}`,
		"> X-Api-Key: «" + body + "»",
		"DB_PASSWORD=«hunter2»\n",
		"DB_PASSWORD=«p(a)ss{w0rd}[1]»\n",
		"export PGPASSWORD='«two words»'",
		"AWS_SECRET_ACCESS_KEY=«/Jalr" + body + "»",
		"aws_secret_access_key = «wJalr/" + body + "»",
		"  password: «s3cr3t_pass»\n",
		`{"client_secret":"«` + body + `»","a":1}`,
		`{"password": "«ab\"cd1234»"}`,
		`{\"api_key\": \"«` + body + `»\"}`,
		"user=a&password=«hunter22»&next=1",
		"mysql --password=«hunter22» app",
		"postgres://app:«p@ss:w0rd»@db:5432/app",
		"redis://:«hunter22»@cache",
		"https://«" + body + "»@git.example/a.git",
		"\x1b[32m«ghp_" + body + "»\x1b[0m",
		"next=%2F%3Ft%3D«ghp_" + body + "»",
		"run --«ghp_" + body + "»",
		"TOKEN=«" + strings.Repeat("a1", longestValue) + "» next",
		"DEPLOY_KEY=" + begin + "\n«" + keyBody + "»\n" + finish,
		"1:" + begin + "\n2:«" + keyBody + "»\n3:«AAAA»\n4:" + finish,
		"POSTGRES_PASSWORD: «supersecret»",
		`"a\n«ghp_` + body + `»"`,
		"it is «" + held + "».",
		"TOKEN=«abc1" + held + "»",
		begin + "\n«" + keyBody + "»\n«AAAA»\n" + finish + "\nnext\n",
		begin + "\r\n«" + keyBody + "»\r\n«AA==»\r\n" + finish + "\r\nnext\r\n",
		"+" + begin + "\n«+" + keyBody + "»\n+" + finish,
		"  key: |\n    " + begin + "\n    «" + keyBody + "»\n    " + finish,
		`"` + begin + `«\n` + keyBody + `\n»` + finish + `\n"`,
		`k = "` + begin + `\n" +` + "\n  \"«" + keyBody + `\n»" +` + "\n  \"«" + keyBody + `\n»" +` + "\n  \"" + finish + `"`,
	}
	for prefix := range strings.FieldsSeq(issuers) {
		all = append(all, "using «"+prefix+body+"», done")
	}
	return all
}

func unmark(leak string) (text, want string) {
	for i, part := range strings.Split(strings.ReplaceAll(leak, "»", "«"), "«") {
		switch name, secret, named := strings.Cut(part, "|"); {
		case i%2 == 0:
			text, want = text+part, want+part
		case named:
			text, want = text+secret, want+"[REDACTED:"+name+"]"
		default:
			text, want = text+part, want+Placeholder
		}
	}
	return text, want
}

func streamed(r *Redactor, pieces ...string) string {
	var out strings.Builder
	w := r.Writer(&out)
	for _, piece := range pieces {
		_, _ = io.WriteString(w, piece)
	}
	_ = w.Close()
	return out.String()
}

func chunks(text string, size int) []string {
	var pieces []string
	for piece := range slices.Chunk([]byte(text), size) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

func plainText(t testing.TB) string {
	data, err := os.ReadFile("testdata/plain.txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestSecretsAreMaskedWhereverAStreamIsCut(t *testing.T) {
	r := New(held)
	for _, leak := range leaks() {
		text, want := unmark(leak)
		if got := r.Redact(text); got != want {
			t.Errorf("%q\n got %q\nwant %q", text, got, want)
			continue
		}
		if again := r.Redact(want); again != want {
			t.Errorf("redacting %q again gives %q", want, again)
		}
		for cut := range min(len(text), 400) {
			if got := streamed(r, text[:cut], text[cut:]); got != want {
				t.Errorf("%q cut at %d gives %q", text, cut, got)
				break
			}
		}
		if got := streamed(r, chunks(text, 1)...); got != want {
			t.Errorf("%q byte by byte gives %q", text, got)
		}
	}
}

func TestCodeAndLogsAreLeftAlone(t *testing.T) {
	for _, r := range []*Redactor{New(), New().In(Source)} {
		lines := strings.Split(plainText(t), "\n")
		for i, got := range strings.Split(r.Redact(plainText(t)), "\n") {
			if got != lines[i] {
				t.Errorf("mode %d: %q became %q", r.mode, lines[i], got)
			}
		}
	}
}

func TestTheSecretsOfAnEnvFileAreMaskedWithoutReadingIt(t *testing.T) {
	text, want := unmark("\uFEFFPIN=«PIN|4711»\n# settings\nHOST=db.internal\nPORT=5432\nexport A_PASS=\"«A_PASS|b c d»\"\nEMPTY=\nURL=redis://:«hunter22»@cache\n" +
		"JSON='«JSON|{»\n«  \"k\": \"v\"»\n«}»'\nLAST=«LAST|" + body + "»\r\n")
	r := New().In(EnvFile)
	if got := r.Redact(text); got != want {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if got := streamed(r, chunks(text, 1)...); got != want {
		t.Errorf("streamed %q", got)
	}
}

func TestASecretInAnEndlessLine(t *testing.T) {
	r := New(held)
	for _, filler := range []string{"word ", "a,b;"} {
		for _, leak := range []string{" «ghp_" + body + "» ", " password=«hunter22» ", " «" + held + "» ", " Bearer «" + body + "» "} {
			text, want := unmark(leak)
			for _, edge := range []int{longestLine - holdBack, longestLine} {
				for back := 0; back < len(text); back += 7 {
					before, after := strings.Repeat(filler, edge)[:edge-back], strings.Repeat(filler, 4000)
					if got := streamed(r, before+text+after); got != before+want+after {
						t.Fatalf("%q at %d: %q", text, edge-back, got[len(before):][:60])
					}
				}
			}
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for _, unit := range []string{"a", " a", "ghp_a1", "token=$ ", "://", "Bearer ", "\r", begin, "eyJ-"} {
		w := New().Writer(io.Discard)
		for range 12 {
			if _, _ = io.WriteString(w, strings.Repeat(unit, 20_000/len(unit))); len(w.pending) > 3*longestLine {
				t.Fatalf("%q: %d bytes are held", unit, len(w.pending))
			}
		}
	}
}

func TestAnUnfinishedLineShowsAPromptButNoSecret(t *testing.T) {
	for text, want := range map[string]string{"Name: ": "Name: ", ">>> ": ">>> ", "got ghp_Zq8L": "got ", "got correct horse b": "got "} {
		w := New(held).Writer(io.Discard)
		if _, _ = io.WriteString(w, text); w.Unfinished() != want {
			t.Errorf("%q shows as %q", text, w.Unfinished())
		}
	}
}

func FuzzStreamMatchesWholeText(f *testing.F) {
	for _, leak := range leaks() {
		text, _ := unmark(leak)
		f.Add(text, uint8(0), uint8(Output))
	}
	f.Add(plainText(f)[:600], uint8(6), uint8(Source))
	f.Add("A=\"b\nc\"\nD=e\rF=g", uint8(1), uint8(EnvFile))
	f.Fuzz(func(t *testing.T, text string, size, mode uint8) {
		if len(text) >= longestLine {
			t.Skip("a longer line is cut")
		}
		r := New(held).In(Mode(mode % 3))
		want := r.Redact(text)
		if got := streamed(r, chunks(text, int(size)+1)...); got != want {
			t.Errorf("%q\nstream %q\n whole %q", text, got, want)
		}
		if strings.Count(want, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q lost a line: %q", text, want)
		}
	})
}
