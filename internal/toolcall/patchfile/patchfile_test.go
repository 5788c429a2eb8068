package patchfile

import (
	"strings"
	"testing"
)

func TestApply(t *testing.T) {
	for _, tc := range []struct{ name, body, before, want string }{
		{"replace", "@@\n a\n-b\n+B\n c", "a\nb\nc\n", "a\nB\nc\n"},
		{"anchor picks the second", "@@ two\n-x\n+y", "one\nx\ntwo\nx\n", "one\nx\ntwo\ny\n"},
		{"two hunks with a blank between", "@@\n-a\n+A\n\n@@\n-c\n+C", "a\nb\nc\n", "A\nb\nC\n"},
		{"append", "@@\n+z", "a\n", "a\nz\n"},
		{"end of file", "@@\n-x\n+y\n*** End of File", "x\nx\n", "x\ny\n"},
		{"no final newline", "-a\n+b", "a", "b"},
		{"trailing blanks", "-a\n+b", "a  \n", "b\n"},
	} {
		changes, err := Parse("*** Begin Patch\n*** Update File: f\n" + tc.body + "\n*** End Patch\n")
		if err != nil {
			t.Fatalf("%s: %v", tc.name, err)
		}
		if got, err := changes[0].Apply(tc.before); got != tc.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
		}
	}
}

func TestParseSeesEveryFile(t *testing.T) {
	changes, err := Parse("*** Begin Patch\r\n*** Add File: a\r\n+x\r\n  *** Delete File: b \n*** Update File: c\n*** Move to: d\n*** Move File: e -> f\n*** End Patch")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range changes {
		got = append(got, c.Path+">"+c.MoveTo)
	}
	if added, _ := changes[0].Apply("old"); strings.Join(got, " ") != "a> b> c>d e>f" || added != "x\n" {
		t.Errorf("got %v and %q", got, added)
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for patch, want := range map[string]string{
		"":                                "changes no file",
		"hello":                           "line 1",
		"*** Add File: \n":                "names no file",
		"*** Update File: a\n@@\nplain\n": "line 3",
	} {
		if _, err := Parse(patch); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", patch, err, want)
		}
	}
}
