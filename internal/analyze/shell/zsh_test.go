package shell

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/word"
)

func analyzeZsh(text string) *Report {
	machine := *testMachine
	machine.Zsh = true
	return Analyze(text, &machine)
}

// readings returns each list of arguments that the program "show" may get.
func readings(report *Report) (all []string) {
	for _, call := range report.Calls {
		if call.Name == "show" {
			all = append(all, word.Unglob(word.Join(call.Args(), "\037").Text))
		}
	}
	return all
}

var zshPieces = strings.Fields(`a b/c - , . '' "" 'q␣r' "d␣$s" \␣ \$ $'\t\x41' ${e} "$e" ${u} ${s} "$s" ${p} ${n} {a,b} {1..3} "$2" "$@" ${1} ${l} "$l" "${l[@]}"
	${l[1]} $l[2] ${=s} ${p:h} ${p:t} $p:h "$p:t" ${p:h:t} ${(f)m} "${(@f)m}" ${(f)"$(echo␣a␣b;␣echo␣c)"} "${u:-d␣e}" ${s:+z} ${p#*/} ${p%.*} ${p/y/Y} ${p:1:3}
	$((n*2+1)) $(echo␣a␣b) "$(echo␣'a\tb')"`)

// TestWordsAgainstZsh checks that what the real shell makes of a word is among the readings that are judged.
func TestWordsAgainstZsh(t *testing.T) {
	if _, err := exec.LookPath("zsh"); err != nil {
		if os.Getenv("HERMA_TEST_ALL") != "" {
			t.Fatal("zsh is needed")
		}
		t.Skip("zsh is not installed")
	}
	const prelude = `e=; s='a  b'; m=$'x y\nz'; p=/x/y.tar.gz; n=3; l=(one 'two words'); unset u; set -- 'first arg' second` + "\n"
	random := rand.New(rand.NewPCG(1, 2))
	var commands []string
	for range 2000 {
		command := "show "
		for range 1 + random.IntN(3) {
			command += strings.ReplaceAll(zshPieces[random.IntN(len(zshPieces))], "␣", " ")
		}
		commands = append(commands, command)
	}
	zsh := exec.Command("zsh", "-f", "-s")
	zsh.Dir, zsh.Env = t.TempDir(), []string{"HOME=/home/dev", "LC_ALL=C.UTF-8"}
	zsh.Stdin = strings.NewReader(`show() { printf '%s\036' "${(pj:\037:)@}"; }` + "\n" + prelude + strings.Join(commands, "\n") + "\n")
	out, err := zsh.Output()
	results := strings.Split(string(out), "\036")
	if err != nil || len(results) != len(commands)+1 {
		t.Fatalf("zsh gave %d results: %v", len(results), err)
	}
	unknown := 0
	for i, command := range commands {
		report := analyzeZsh(prelude + command)
		// zsh expands braces after variables, so it repeats a split value's words in another order.
		isSame := func(got string) bool {
			return got == results[i] || strings.Contains(command, "}") && sameWords(got, results[i])
		}
		if got := readings(report); len(report.Gaps) > 0 || slices.ContainsFunc(got, word.HasHole) {
			unknown++
		} else if !slices.ContainsFunc(got, isSame) {
			t.Errorf("%s\n got %q\nwant %q", command, got, results[i])
		}
	}
	if unknown > len(commands)/20 {
		t.Errorf("%d commands were not evaluated", unknown)
	}
}

func sameWords(a, b string) bool {
	set := func(text string) []string { return slices.Compact(slices.Sorted(strings.SplitSeq(text, "\037"))) }
	return slices.Equal(set(a), set(b))
}

func TestZshFormsAreReadOrRefused(t *testing.T) {
	for _, text := range []string{
		"ls *(.)", "ls **/*.go(.om[1,3])", `ls "$d"/*(N/)`, "ls (a|b).txt", "ls *(D)", "ls *(.:t)", `echo ${(f)"$(ls)"}`, "echo ${(s:e:)a} ${(U)a} ${${a}#x} $#a $+a ${a[(i)x]}",
		"diff =(ls) =(ls a)", "sleep 1 &!", "ls <1-3>", "() { ls }", "setopt null_glob", "print -l a b", "[[ a == (a|b) ]]",
	} {
		if gaps := analyzeZsh(text).Gaps; len(gaps) > 0 {
			t.Errorf("%s: %s", text, gaps[0].Reason)
		}
	}
	for _, text := range []string{
		"ls *(e:'show':)", "ls *(e:show:)", "ls *(+show)", "ls *(.oe:show:)", "ls *(P:-f:)", "ls a(#qe:show:)", "echo ${(e)a}", "echo ${(s:,:e)a}", "echo ${(%%)a}", "echo ${~a}",
		"a='*(+show)'; echo $~a", "functions[ls]=show", "foreach f (a) show; end", "{show a}", "setopt extendedglob", "zmodload zsh/files", `eval 'ls *(+show)'`,
	} {
		if len(analyzeZsh(text).Gaps) == 0 {
			t.Errorf("%s is taken as understood", text)
		}
	}
	for _, text := range []string{
		"=show a", "noglob show a", "repeat 2 show a", "echo ${(f)$(show a)}", "echo ${(U)u:-$(show a)}", "cat =(show a)", "() { show a }", `echo 'show\x20a' | sh`,
		"echo show a > f | sh", "echo show a >/dev/null | sh", "echo a | read v; show $v", "l=(show a); $l",
	} {
		if !slices.Contains(readings(analyzeZsh(text)), "a") {
			t.Errorf("%s: the call is missed", text)
		}
	}
	if gaps := Analyze(`zsh -c 'ls *(.)'`, testMachine).Gaps; len(gaps) > 0 {
		t.Errorf("zsh -c: %s", gaps[0].Reason)
	}
}
