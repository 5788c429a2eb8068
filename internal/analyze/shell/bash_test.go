package shell

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/word"
)

const prelude = `e=; s=' a  b '; p=/x/y.tar.gz; c=a:b::c:; n=3; l=(one 'two words' ''); unset u; set -- 'first arg' second` + "\n"

// pieces are glued into words. None can start a program.
var pieces = strings.Fields(`a b/c - = , : . x=~/y ~ ~/z '' "" 'q␣r' "d␣$s" \␣ \$ \\ \" "\a\$" $'\t\x41\'' $'\101\u00e9' $e "$e" $u $s "$s" $p $c ${n}
	{a,b} {,x}y {1..3} {c..a} {08..10} {a,{b,c}} \{a,b} '{a,b}' {a} $1 "$2" $3 $@ "$@" $* "$*" "x$@y" $# "${l[@]}" ${l[@]} "${l[*]}" ${l[1]} $l ${#l[@]}
	${#p} ${u:-d␣e} "${u:-d␣e}" ${e-x} ${e:-"d␣e"} ${s:+z} ${u+z} ${p#*/} ${p##*/} ${p%.*} ${p%%.*} ${p/y/Y} ${p//./_} ${p/#\//} ${p:1:3} ${p:␣-2}
	${p^^} "${@:2}" "${l[@]:1}" $((n*2+1)) $((7/2)) $(echo␣$s) "$(echo␣a␣␣b)" $(printf␣'%s-%s'␣a␣b) *.zz z?q [y]zz`)

// TestWordsAgainstBash compares evaluation with the real shell's, on commands whose only program prints its arguments.
func TestWordsAgainstBash(t *testing.T) {
	if version, err := exec.Command("bash", "-c", "echo $BASH_VERSINFO").Output(); err != nil || version[0] < '4' {
		if os.Getenv("HERMA_TEST_ALL") != "" {
			t.Fatal("bash 4 or later is needed")
		}
		t.Skip("bash 4 or later is not installed")
	}
	random := rand.New(rand.NewPCG(1, 2))
	var commands []string
	script := `show() { printf '%s\037' "$#" "$@"; printf '\036'; }` + "\n" + prelude
	for range 4000 {
		command := []string{"", "", "", "IFS=:; ", "IFS=' :'; "}[random.IntN(5)] + "show "
		for range 1 + random.IntN(3) {
			command += strings.ReplaceAll(pieces[random.IntN(len(pieces))], "␣", " ")
		}
		commands, script = append(commands, command), script+command+"; IFS=$' \\t\\n'\n"
	}
	bash := exec.Command("bash", "--norc", "-s")
	bash.Dir, bash.Env, bash.Stdin = t.TempDir(), []string{"HOME=/home/dev", "LC_ALL=C.UTF-8"}, strings.NewReader(script)
	out, err := bash.Output()
	results := strings.Split(string(out), "\036")
	if err != nil || len(results) != len(commands)+1 {
		t.Fatalf("bash gave %d results: %v", len(results), err)
	}
	unknown := 0
	for i, command := range commands {
		_, want, _ := strings.Cut(results[i], "\037")
		got := shown(prelude + command)
		// herma takes every ~name for a user who exists.
		if word.HasHole(got) || len(gapsOf(command)) > 0 || strings.Contains(got, "/home/") && strings.HasPrefix(want, "~") {
			unknown++
		} else if got != want {
			t.Errorf("%s\n got %q\nwant %q", command, got, want)
		}
	}
	if unknown > len(commands)/100 {
		t.Errorf("%d commands were not evaluated", unknown)
	}
}

func shown(text string) string {
	calls := Analyze(text, testMachine).Calls
	var out strings.Builder
	for _, arg := range calls[len(calls)-1].Args() {
		out.WriteString(word.Unglob(arg.Text) + "\037")
	}
	return out.String()
}
