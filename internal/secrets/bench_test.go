package secrets

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
)

// buildLog returns size bytes of the log named by HERMA_BENCH_LOG, or of a generated one, with a secret in every 500 lines.
func buildLog(b *testing.B, size int) []byte {
	lines := strings.Split(`[%d/9000] gcc -O2 -Wall -Iinclude -DNDEBUG -std=c11 -c src/net/socket.c -o build/net/socket.o
src/parser/token.c:%d:17: warning: unused variable 'length' [-Wunused-variable]
npm http fetch GET 200 https://registry.example.com/left-pad/-/left-pad-1.3.0.tgz %dms (cache miss)
   Compiling serde_json v1.0.%d
--- PASS: TestServer/accepts_a_request_with_headers (0.%ds)
time=2026-01-05T10:15:30Z level=info msg="layer pushed" size=%d digest=sha256:4b6d8f0a3f9a1c7e5b2d4f6a8c0e1b3d5f7a9c2e
#12 [build 4/7] RUN CGO_ENABLED=0 GOFLAGS=-trimpath go build -o /out/app ./cmd/app # %d`, "\n")
	random := rand.New(rand.NewPCG(1, 2))
	next := func(int) string { return fmt.Sprintf(lines[random.IntN(len(lines))], random.IntN(9000)) }
	if name := os.Getenv("HERMA_BENCH_LOG"); name != "" {
		data, err := os.ReadFile(name)
		if err != nil {
			b.Fatal(err)
		}
		lines = strings.Split(string(data), "\n")
		next = func(i int) string { return lines[i%len(lines)] }
	}
	var log []byte
	for i, all := 0, leaks(); len(log) < size; i++ {
		if log = fmt.Appendln(log, next(i)); i%500 == 0 {
			text, _ := unmark(all[random.IntN(len(all))])
			log = fmt.Appendln(log, text)
		}
	}
	return log[:size]
}

// alternation is the plain way to find the same shapes.
func alternation() *regexp.Regexp {
	var starts []string
	for first := range 128 {
		for prefix := range strings.FieldsSeq(prefixes(byte(first))) {
			starts = append(starts, regexp.QuoteMeta(prefix))
		}
	}
	return regexp.MustCompile(`\b(?:` + strings.Join(starts, "|") + `)[\w-]{10,}|\beyJ[\w-]+\.[\w-]+\.[\w-]+|\d{8,12}:A[\w-]{30,}|(?i:bearer|basic) [\w.~+/=-]{8,}|` +
		`(?i:token|secret|passw(?:or)?d|credentials?|key)["']? ?[=:] ?["']?[^\s"'&]{4,}|://[^/\s:]*:[^/\s]+@|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*|` + held)
}

func stream(b *testing.B, text []byte) {
	r := New(held)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		w := r.Writer(io.Discard)
		for rest := text; len(rest) > 0; rest = rest[min(len(rest), 32<<10):] {
			_, _ = w.Write(rest[:min(len(rest), 32<<10)])
		}
		_ = w.Close()
		b.ReportMetric(float64(cap(w.pending)+cap(w.out)), "B-held")
	}
}

func BenchmarkBuildLog(b *testing.B) {
	for _, size := range []int{1, 8, 64} {
		b.Run(fmt.Sprintf("stream/%dMiB", size), func(b *testing.B) { stream(b, buildLog(b, size<<20)) })
	}
	b.Run("regexp/1MiB", func(b *testing.B) {
		log, pattern := buildLog(b, 1<<20), alternation()
		b.SetBytes(int64(len(log)))
		for b.Loop() {
			pattern.ReplaceAllLiteral(log, []byte(Placeholder))
		}
	})
}

// BenchmarkWorstCase repeats, on one line, what makes the scanner look ahead.
func BenchmarkWorstCase(b *testing.B) {
	for _, unit := range []string{"token=$", "a://", "sk-a.", "SG.a.", "eyJ=", "Bearer A_", begin + " "} {
		for _, size := range []int{1, 4} {
			b.Run(fmt.Sprintf("%.8s/%dMiB", unit, size), func(b *testing.B) { stream(b, []byte(strings.Repeat(unit, size<<20/len(unit)))) })
		}
	}
}

// BenchmarkKnownValues includes making the redactor, as a hook has to.
func BenchmarkKnownValues(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, c := range [][2]int{{0, 100}, {20, 100}, {20, 1000}, {200, 100}, {2000, 100}} {
		var file strings.Builder
		for i := range c[0] {
			fmt.Fprintf(&file, "SERVICE_%d_KEY=live_%x%x\n", i, random.Uint64(), random.Uint64())
		}
		log := string(buildLog(b, c[1]<<10))
		b.Run(fmt.Sprintf("%dvalues/%dKiB", c[0], c[1]), func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				New().With(InFile(file.String())...).Redact(log)
			}
		})
	}
}
