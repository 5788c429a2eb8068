package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestDotenvSyntax(t *testing.T) {
	for text, want := range map[string]string{
		"A=b c  # note":               "b c",
		"  export  A = b#c":           "b#c",
		"A= # note":                   "",
		"A=\"x\\n\\\"\\q\" # note":    "x\n\"\\q",
		`A='x\n\''`:                   `x\n'`,
		"A=\"one\r\ntwo\"\r\nB=1":     "one\ntwo",
		"A=1\nA=2":                    "2",
		"B=1\nA='${B}${C:-d}${E}$B'":  "1d$B",
		"B=\"open\nA=\"kept\"":        "kept",
		"just some words\n\ufeffA=1=": "1=",
	} {
		s := newScratch(t, "")
		s.write(s.home.EnvFile(), text)
		got, set := s.load().Env.Lookup("A")
		same(t, text, []any{got, set}, []any{want, true})
	}
}

func TestBrokenDotenv(t *testing.T) {
	for _, tc := range []struct{ text, cause string }{
		{"A=1\nHERMES_WRITE_SAFE_ROOT=\"/a\n", "not closed"},
		{"A=1\nTERMINAL_ENV: docker\n", "NAME=value"},
		{"A=1\nset TERMINAL_ENV=docker\n", "NAME=value"},
		{"A=1\nTERMINAL_ENV=dokcer\n", "TERMINAL_ENV: expected one of"},
		{"A=1\nHERMES_WRITE_SAFE_ROOT=" + string(filepath.ListSeparator), "one or more folders"},
		{"A=" + strings.Repeat("x", 9000) + "\nB=" + strings.Repeat("${A}", 9000), "4 MiB"},
	} {
		s := newScratch(t, "")
		s.write(s.home.EnvFile(), tc.text)
		_, err := Load(s.home, s.environ)
		wantError(t, err, s.home.EnvFile(), 2, tc.cause)
	}
	s := newScratch(t, "")
	s.write(s.home.EnvFile(), "A='x\ny'\nhush hush\n")
	same(t, "warnings", s.load().Warnings, []string{s.home.EnvFile() + ":3: expected NAME=value; the line is skipped"})
}

func TestEnvPrecedence(t *testing.T) {
	s := newScratch(t, "", "A=process", "B=process", "C=process")
	s.write(filepath.Join(s.managed, envName), "A=managed")
	s.write(s.home.EnvFile(), "A=user\nB=user")
	s.write(filepath.Join(s.home.Dir, ".op.env"), "B=op\nC=op\nD=op")
	env := s.load().Env
	same(t, "all", env.All()[:4], []string{"A=managed", "B=user", "C=process", "D=op"})
	same(t, "from files", env.FromFiles(), []string{"A=user", "B=user", "B=op", "C=op", "D=op", "A=managed"})
	wantError(t, SetEnv(s.home, "A", "mine"), filepath.Join(s.managed, envName), 1, "administrator")
}

func TestSetEnv(t *testing.T) {
	s := newScratch(t, "")
	s.write(s.home.EnvFile(), "# top\nexport A = 'x'# note\nB= # empty\nC=${A}")
	s.must(Set(s.home, "A", "1"))
	s.must(Set(s.home, "B", "two words"))
	s.must(Set(s.home, "D", "[4]"))
	s.must(Set(s.home, "E", `C:\`))
	want := "# top\nexport A = 1 # note\nB=\"two words\" # empty\nC=${A}\nD=\"[4]\"\n" + `E="C:\\${:-}"` + "\n"
	same(t, "text", s.read(s.home.EnvFile()), want)

	for name, value := range map[string]string{"A B": "1", "": "1", "A": "\x00", "TERMINAL_ENV": "dokcer", "TERMINAL_TIMEOUT": "soon"} {
		if SetEnv(s.home, name, value) == nil {
			t.Errorf("%s=%q was accepted", name, value)
		}
	}
	same(t, "text after refusals", s.read(s.home.EnvFile()), want)

	for _, value := range awkwardStrings() {
		if !strings.Contains(value, "\x00") {
			s.must(SetEnv(s.home, "B", value))
			same(t, "value", s.load().Env.Get("B"), value)
		}
	}
}
