package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSecretFileNames(t *testing.T) {
	for want, names := range map[bool]string{
		true:  ".env .ENV .env.local .env.production.local .env-prod prod.env .envrc .dev.vars .dev.vars.staging .flaskenv .env.bak .env~ .secrets",
		false: ".env.example .env.local.example example.env .env.template .dev.vars.sample env venv .venv env.go config.env.js .envoy .env.vault environment.yml",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsSecretFile(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

const envFile = "\uFEFF" + `PORT=3000
DEBUG=true
NODE_ENV=production
DB_HOST=db-7f3a9c1e2b.eu-west-1.rds.amazonaws.com
SITE=https://shop.example.com/api/v2
REGION=us-east-1
MODEL=claude-3-5-sonnet-20241022
APP_NAME="My Little Shop"
ADMIN=ada@example.com
TOKEN_TTL=360000
SORT_KEY=created_at
KEY_FILE=./certs/key.pem
POSTGRES_DB=acmeshop
POSTGRES_PASSWORD=«POSTGRES_PASSWORD|acmeshop»
FROM_VAULT=$(vault read -field=k secret/app)
STRIPE_KEY=«STRIPE_KEY|sk_live_` + body + `»
export SMTP_PASS='«SMTP_PASS|two words»' # the relay
DB_PASSWORD = "«DB_PASSWORD|p@ss\"w0rd#»"
SHORT_PW=«SHORT_PW|ab1!»
MYSTERY=«MYSTERY|9f8e7d6c5b4a»
BCRYPT_SECRET=«BCRYPT_SECRET|$2b$10$abcdefghij»
DATABASE_URL=postgres://app:«DATABASE_URL|s3cr%40tpw»@db:5432/app
HOOK=https://hooks.example.com/services/T01/«HOOK|a1B2c3D4e5F6g7H8i9»
# OLD_KEY=«OLD_KEY|retired-but-valid»
# it was «0a1b2c3d4e5f6a7b8c9d» before
SIGNING_KEY="«SIGNING_KEY|first line»
«SIGNING_KEY|second line»"
`

func TestASecretFileKeepsItsSettingsAndNamesItsSecrets(t *testing.T) {
	for _, lineEnd := range []string{"\n", "\r\n"} {
		text, want := unmark(strings.ReplaceAll(envFile, "\n", lineEnd))
		r := New().With(InFile(text)...)
		for _, mode := range []Mode{Source, Output} {
			if got := r.In(mode).Redact(text); got != want || r.In(mode).Redact(want) != want || streamed(r.In(mode), chunks(text, 3)...) != want {
				t.Errorf("mode %d:\n%s", mode, got)
			}
		}
		text, want = unmark("«DATABASE_URL|s3cr@tpw» and «DB_PASSWORD|p@ss\"w0rd#» for acmeshop in production on 3000")
		if got := r.Redact(text); got != want {
			t.Errorf("got %q", got)
		}
	}
}

func TestTheEnvironmentsSecrets(t *testing.T) {
	var names []string
	for _, v := range InEnvironment([]string{"PWD=/home/ada/a1b2c3d4", "SSH_AUTH_SOCK=/tmp/ssh-a1b2c3/agent.1", "GIT_SHA=9f8e7d6c5b4a9f8e7d6c", "MAX_TOKENS=100000",
		"DB_PASSWORD=postgres", "GOOGLE_APPLICATION_CREDENTIALS=/etc/sa.json", "-=x", "KEY", "API_KEY_PROD=" + body, "REDIS_URL=redis://:hunter22@cache", "X=ghp_" + body}) {
		names = append(names, v.Name)
	}
	if !slices.Equal(names, []string{"API_KEY_PROD", "REDIS_URL", "X"}) {
		t.Errorf("got %v", names)
	}
}

func TestAnEncodedValueIsMaskedAtAnyAlignmentAndWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		value := []byte("k3y?~>/ \"é<&" + body)[:8+random.IntN(38)]
		value = []byte(strings.TrimSpace(strings.ToValidUTF8(string(value), "")))
		r := New().With(Value{Name: "K", Text: string(value)})
		plain := []byte(strings.Repeat("x", random.IntN(130)) + string(value) + strings.Repeat("y", random.IntN(70)))
		quoted, _ := json.Marshal(string(plain))
		for _, text := range []string{url.QueryEscape(string(plain)), url.PathEscape(string(plain)), string(quoted)} {
			if got := strings.Trim(r.Redact(text), `xy"`); got != "[REDACTED:K]" {
				t.Fatalf("%q gives %q", text, got)
			}
		}
		for _, encoded := range []string{
			base64.StdEncoding.EncodeToString(plain), base64.URLEncoding.EncodeToString(plain), hex.EncodeToString(plain), strings.ToUpper(hex.EncodeToString(plain)),
		} {
			whole := r.Redact(encoded)
			lineEnd := []string{"\n", "\r\n", "\n    ", `\n`}[random.IntN(4)]
			wrapped := strings.Join(chunks(encoded, []int{20, 60, 64, 76}[random.IntN(4)]), lineEnd) + "\n"
			got := r.Redact(wrapped)
			bare := strings.NewReplacer("[REDACTED:K]", "", lineEnd, "", "\n", "").Replace
			if len(encoded)-len(bare(whole)) < len(value) || bare(got) != bare(whole) {
				t.Fatalf("%q gives %q, and unwrapped %q", wrapped, got, whole)
			}
			if inPieces := streamed(r, chunks(wrapped, 1+random.IntN(90))...); inPieces != got {
				t.Fatalf("%q streams as %q, not %q", wrapped, inPieces, got)
			}
		}
	}
}

func TestALongWrappedStreamIsMaskedInBoundedMemory(t *testing.T) {
	r := New().With(Value{Name: "K", Text: body})
	text := strings.Join(chunks(base64.StdEncoding.EncodeToString([]byte(strings.Repeat(body+"-----padding-----", 6000))), 76), "\n") + "\n"
	for _, size := range []int{50, 4096} {
		var out strings.Builder
		w := r.Writer(&out)
		for _, piece := range chunks(text, size) {
			if _, _ = w.Write([]byte(piece)); len(w.pending) > 3*longestLine {
				t.Fatalf("%d bytes are held", len(w.pending))
			}
		}
		if _ = w.Close(); out.String() != r.Redact(text) {
			t.Errorf("in pieces of %d, the stream differs", size)
		}
	}
}

func TestTheSearchFindsNestedFilesAndSkipsToolsFolders(t *testing.T) {
	project := t.TempDir()
	want := []string{".env", "services/api/.env", "tools/a/b/prod.env"}
	for _, name := range append([]string{"node_modules/a/.env", "a/b/c/d/.env", ".env.example", ".env.d/x"}, want...) {
		path := filepath.Join(project, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal(name, err)
		}
	}
	for i := range want {
		want[i] = filepath.Join(project, want[i])
	}
	if got := FilesBelow(project); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
