package rules

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

var commandsFile = flag.String("commands", "testdata/routine.jsonl", `JSON Lines of {"command": …} for the benchmark`)

func sampleCommands(t testing.TB) []string {
	data, err := os.ReadFile(*commandsFile)
	if err != nil {
		t.Fatal(err)
	}
	var commands []string
	for line := range bytes.Lines(data) {
		var entry struct{ Command string }
		if err := json.Unmarshal(line, &entry); err != nil {
			t.Fatal(err)
		}
		commands = append(commands, entry.Command)
	}
	return commands
}

func TestRoutineWorkPasses(t *testing.T) {
	for _, command := range sampleCommands(t) {
		if findings := check(command); len(findings) > 0 {
			t.Errorf("%q: %s (%s)", command, findings[0].Detail, findings[0].Rule)
		}
	}
}

// BenchmarkCommands times analysis and rules for each command, beside a bare
// parse with a reused parser. A command's time is its best over the rounds.
func BenchmarkCommands(b *testing.B) {
	commands, parser := sampleCommands(b), syntax.NewParser()
	work := map[string]func(string){
		"parse": func(command string) { _, _ = parser.Parse(strings.NewReader(command), "") },
		"herma": func(command string) { check(command) },
	}
	best, total := map[string][]float64{}, map[string]time.Duration{}
	for name := range work {
		best[name] = slices.Repeat([]float64{math.Inf(1)}, len(commands))
	}
	for b.Loop() {
		for name, run := range work {
			for i, command := range commands {
				start := time.Now()
				run(command)
				took := time.Since(start)
				best[name][i], total[name] = min(best[name][i], float64(took)/1e3), total[name]+took
			}
		}
	}
	for name, run := range work {
		slices.Sort(best[name])
		b.ReportMetric(best[name][len(commands)/2], name+"-median-µs")
		b.ReportMetric(best[name][len(commands)*99/100], name+"-p99-µs")
		b.ReportMetric(testing.AllocsPerRun(1, func() {
			for _, command := range commands {
				run(command)
			}
		})/float64(len(commands)), name+"-allocs")
	}
	b.ReportMetric(best["herma"][len(commands)/2]/best["parse"][len(commands)/2], "median-ratio")
	b.ReportMetric(float64(total["herma"])/float64(total["parse"]), "total-ratio")
}

// BenchmarkSize shows that cost grows with length and no faster.
func BenchmarkSize(b *testing.B) {
	for _, shape := range [][4]string{
		{"heredoc", "cat > f <<'E'\n", "a line of ordinary text, with $signs and 'quotes'\n", "E"},
		{"python", "python3 - <<'E'\nimport os\n", "print(os.path.join('a', 'b'))\n", "E"},
		{"commands", "", "x=1; echo $x | grep -c a > out\n", ""},
		{"operands", "rm -r", " some/folder", ""},
		{"statements", "psql -c '", "drop table a;", "'"},
		{"downloads", "", "curl -o a example.com; sh a;", ""},
		{"actions", "find . ", "-exec rm {} + ", ""},
		{"folders", "git ", "-C a ", "reset --hard"},
		{"words", "gcloud ", "--flag remove ", "delete"},
		{"tools", "", "orbit volume remove --all a; ", ""},
		{"cmdlets", "", "gci a|", "sort"},
		{"nesting", "", "( ", ""},
	} {
		for _, size := range []int{100_000, 1 << 20} {
			text := shape[1] + strings.Repeat(shape[2], size/len(shape[2])) + shape[3]
			b.Run(fmt.Sprint(shape[0], "/", size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					check(text)
				}
			})
		}
	}
}
