package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func machineIn(dir string) *Machine {
	return &Machine{Dir: dir, Paths: paths.New(paths.Options{Home: "/home/dev", Project: dir}), Vars: map[string]string{"HOME": "/home/dev"}}
}

var testMachine = machineIn("/p")

// deleted lists the paths that a command may delete.
func deleted(text string, machine *Machine) string {
	var all []string
	for _, e := range Analyze(text, machine).Effects {
		if e.Kind == programs.Delete {
			all = append(all, word.Show(e.Real))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

func TestEvaluation(t *testing.T) {
	for text, want := range map[string]string{
		`r""m $'\x61' b\ c`:                           "/p/a /p/b c",
		`rm${IFS}~/b a{1,2}`:                          "/p/a1 /p/a2 /p/~/b",
		`IFS=:; x=rm:a; $x`:                           "/p/a",
		`rm "$U"/a "${U:?}"/b ${U:-c}`:                "/p/c <unknown> <unknown>/a <unknown>/b",
		`x=a; x=b rm $x`:                              "/p/a",
		`x=a; read x; rm $x`:                          "<unknown>",
		`x=a; printf -v x %s b; rm $x`:                "/p/b",
		`x=a; declare -n r=x; r=b; rm $x`:             "/p/a <unknown>",
		`x=a; eval "$U"; rm $x`:                       "/p/a <unknown>",
		`readonly x=a; x=b; rm $x`:                    "/p/a /p/b",
		`x=a; (x=b); x=c | true; x=d & rm $x`:         "/p/a",
		`cd d && rm a`:                                "/p/d/a",
		`cd d; rm a`:                                  "/p/a /p/d/a",
		`cd d || exit; rm a`:                          "/p/d/a",
		`set -e; cd d; rm a`:                          "/p/d/a",
		`! cd d && rm a`:                              "/p/a",
		`(cd d); rm a`:                                "/p/a",
		`pushd d && popd && rm a`:                     "/p/a",
		`if t; then x=a; else x=b; fi; rm $x`:         "/p/a /p/b",
		`case $U in 1) x=a;; *) x=b;; esac; rm $x`:    "/p/a /p/b <unknown>",
		`exit; rm a`:                                  "/p/a",
		`for f in a b; do rm $f; done`:                "/p/a /p/b",
		`x=a; while t; do rm $x; x=b; done`:           "/p/a /p/b",
		`f() { local x=$1; rm $x; }; x=b; f a; rm $x`: "/p/a /p/b",
		`f() { rm "$1"; }`:                            "<unknown>",
		`rm() { :; }; rm a; command rm b`:             "/p/b",
		`t && rm() { :; }; rm a`:                      "/p/a",
		`a=(x y); rm "${a[@]}" ${a[1]}z`:              "/p/x /p/y /p/yz",
		`set -- a b; shift; rm "$@"`:                  "/p/b",
		`x=a; sh -c 'rm $x'`:                          "<unknown>",
		`export x=a; sh -c 'rm $x $1' _ b`:            "/p/a /p/b",
		`eval 'x=a'; rm $x`:                           "/p/a",
		`trap 'rm a' EXIT`:                            "/p/a",
		"bash <<E\nrm a\nE":                           "/p/a",
		"cat <<E\n$(rm a)\nE\ncat <<'E'\n$(rm b)\nE":  "/p/a",
		`echo a b | xargs rm`:                         "/p/a /p/b",
		`echo 'rm a' > s; sh s`:                       "/p/a",
		`echo rm > s; printf ' a' >> t; cp t u; cat s u | sh; echo 'rm b' >> s; . ./s`: "/p/b",
		`echo cm0gYQ== | base64 -d | sh`:                                               "/p/a",
		`ln -s /q l; rm l/a l`:                                                         "/p/l /q/a",
		`cp /bin/rm x; ./x a`:                                                          "/p/a",
		`rm $(pwd)/a $(echo b) $((1+2))`:                                               "/p/3 /p/a /p/b",
		`[[ $(rm a) ]]; (( $(rm b) )); : ${U:-$(rm c)} <(rm d)`:                        "/p/a /p/b /p/c /p/d",
		`time -- rm a`:                                     "/p/a",
		`x=1 export y=a; \export z=b; rm $y $z`:            "/p/a /p/b",
		`sh -c "echo \$'\\'; rm a #'"`:                     "/p/a",
		`sh -c '((rm))'; GIT_SSH_COMMAND='rm a' git fetch`: "/p/a",
		`env -C d -a x -S 'rm a'`:                          "/p/d/a",
		`command -v rm a; herma run --cwd d -- rm b`:       "/p/d/b",
		`doas nohup setsid nice -n1 timeout -k1 9 stdbuf -oL ionice -c3 chrt 0 taskset 1 busybox /BIN/RM a`: "/p/a",
		`su -c 'rm a'; chroot / rm b; exec rm c`:                                                            "/b /p/a /p/c",
		`watch -n1 rm a; flock l -c 'rm b'; tmux new -d 'rm c'; screen -dm rm d`:                            "/p/a /p/b /p/c /p/d",
		`parallel rm ::: a; npx rimraf b; uv run rm c; poetry run rm d`:                                     "/p/a /p/b /p/c /p/d",
		`python3 -c 'import os as o; o.system("rm a"); print("rm b")'`:                                      "/p/a",
		`node -e 'require("fs").rmSync(process.argv[1], {recursive: true})' a`:                              "/p/a",
		"rm a\necho 'open": "/p/a",
	} {
		if got := deleted(text, testMachine); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func gapsOf(text string) []GapKind {
	var kinds []GapKind
	for _, gap := range Analyze(text, testMachine).Gaps {
		kinds = append(kinds, gap.Kind)
	}
	return kinds
}

// Each of these parses, or is valid to bash, and can hide the command B.
func TestParserPitfalls(t *testing.T) {
	for _, text := range []string{
		"A # c \\\nB", "A x\r#; B", "A \\\r\nB", "A <<E\nE\r\nB\nE", "A \"$\\\n(B)\"", "a=(1)#y; B",
		"A <<$'E\\x41'\nEA\nB\nE\\x41", "A <<\"E\\\"\"\nE\"\nB\nE\\\"", "A <<E\nE\\\n\nB\nE", "A <<E\n$('\nE\nB\n')\nE",
		"A @(x|$(B))", "[[ a == @(x|$(B)) ]]", `A "${x:-'$(B)'}"`, "A ${x:-<(B)}", "(( 'a[$(B)]' ))", "A `C '`; B; `'`", "A `C \\`B\\``",
		"!(B)", "{A},B}", "x='a[$(B)]'; (( x ))", "x='$(B)'; A ${x@P}", "test -v 'a[$(B)]'", "printf -v 'a[$(B)]' x", "declare -a 'a=($(B))'",
		"A <<E\nopen", "A $(B <<E\nE)", "A <<$x\n$x", "((a); B)", "A $((a) | B)", "A ${m[x y]}", "A $(( $a $op $b ))", "! ! B", "a=(1) B",
		"eval a=(1 2)", "A &\\\n& B", "A # \xff", "r\x00m a", "zsh -c 'A *(e:B:)'", "fish -c 'not B'", "tcsh -c 'repeat 3 B'",
		"A " + strings.Repeat("{a,b}", 200), "A " + strings.Repeat("{", 10_000),
		"x=" + strings.Repeat("a", 500) + strings.Repeat("; x=$x$x", 40),
	} {
		if !slices.Contains(gapsOf(text), Unreadable) {
			t.Errorf("%.60q is taken as readable", text)
		}
	}
}

func TestOrdinaryTextHasNoGap(t *testing.T) {
	for _, text := range []string{
		"a \\\n  b # note\n# a comment \\\nc", "cat <<-E\n\ta\\\n\tb $x\n\tE", "cat <<\\E\n$(a)\nE", "echo `date` ${x:-'a'} ${#x} ${x//a/b}",
		"for i in {1..1000}; do for j in a b c; do touch f$i$j; done; done", "i=0; while [ $i -lt 9 ]; do i=$((i+1)); done",
		"zsh -lc 'git log | head -n \"$(nproc)\"'", "echo $a $b; x='list[0] and $(date)'", "sudo --version",
	} {
		if gaps := Analyze(text, testMachine).Gaps; len(gaps) > 0 {
			t.Errorf("%q: %s", text, gaps[0].Reason)
		}
	}
}

func TestLimits(t *testing.T) {
	for name, text := range map[string]string{
		"size": strings.Repeat("a", MaxSize+1), "parentheses": strings.Repeat("( ", 200_000), "arithmetic": strings.Repeat("(", 200_000),
		"substitutions": strings.Repeat("$(", 101) + strings.Repeat(")", 101), "defaults": strings.Repeat("${a:-", 100_000),
		"launchers": strings.Repeat("sudo ", 10_000) + "a", "evals": strings.Repeat("eval ", 9) + "a", "negations": "[[ " + strings.Repeat("! ( ", 100_000),
	} {
		if !slices.Contains(gapsOf(text), OverLimit) {
			t.Errorf("%s: got the gaps %v", name, gapsOf(text))
		}
	}
}

// A flat chain parses into a tree as deep as it is long.
func TestLongChainsAreReadToTheirEnd(t *testing.T) {
	const n = 20_000
	for name, text := range map[string]string{
		"and": strings.Repeat("a && ", n) + "rm z", "pipe": strings.Repeat("a | ", n) + "rm z", "list": strings.Repeat("x=1; ", n) + "rm z",
		"elif": "if a; then b; " + strings.Repeat("elif a; then b; ", n) + "else rm z; fi", "sum": "(( " + strings.Repeat("1+", n) + "$(rm z) ))",
	} {
		if got := deleted(text, testMachine); got != "/p/z" || len(gapsOf(text)) > 0 {
			t.Errorf("%s: got %q, with the gaps %v", name, got, gapsOf(text))
		}
	}
}

func TestEarlierTextSetsTheScene(t *testing.T) {
	machine := machineIn("/p")
	machine.Earlier = "rm old\nx=a\nf() { rm \"$1\"; }\n"
	if got := deleted("f $x", machine); got != "/p/a" {
		t.Errorf("got %q", got)
	}
}

func TestScriptsAndLinksOnDisk(t *testing.T) {
	dir := paths.Resolve(t.TempDir(), true)
	for name, text := range map[string]string{
		"a.sh": "#!/bin/sh\n. ./lib.sh\nrm \"$1\" $x\n", "lib.sh": "x=b\n", "c.py": "#!/usr/bin/env python3\nimport os\nos.remove('c')\n",
		"package.json": `{"scripts": {"preclean": "rm d", "clean": "npm run inner", "inner": "rm e; npm run clean"}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("/q", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"./a.sh a": "a b", "bash < lib.sh; cat a.sh | sh -s a": "a b", "./c.py": "c", "for f in *.py; do python3 $f; done": "c", "npm run clean": "d e",
		"rm link link/ link/../f": "/f /q link", "./missing.sh": "",
	} {
		if got := strings.ReplaceAll(deleted(text, machineIn(dir)), dir+"/", ""); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
