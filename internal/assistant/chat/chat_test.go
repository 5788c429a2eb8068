package chat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/herma-guard/herma/internal/approval/prompt"
)

func TestTheBarFitsAndKeepsTheYoloMark(t *testing.T) {
	for _, busy := range []bool{false, true} {
		for room := 11; room < 200; room++ {
			bar := status{model: "vendor/a-long-\x1b[2J模型-name", backend: "local", sandbox: "workspace", yolo: true, busy: busy}.bar(room, prompt.Style{})
			if columns(bar) > room || !strings.HasPrefix(bar, yoloMark) || strings.Contains(bar, "\x1b") ||
				room >= 39 && (!strings.Contains(bar, "a-long") || !strings.Contains(bar, "local · ") || !strings.Contains(bar, "workspace")) {
				t.Errorf("in %d columns: %q", room, bar)
			}
		}
	}
}

func TestWrapping(t *testing.T) {
	for text, want := range map[string][]string{
		"one two three four\n":  {"one two", "three four"},
		"exactly 10 more\r\n\n": {"exactly 10", "more", ""},
		"a一二三四五六\n":             {"a一二三四", "五六"},
		"abcdefghijklm\n":       {"abcdefghij", "klm"},
		"\x1b[A\u202e\n":        {`\x1b[A`, `\u{202e}`},
	} {
		if got := new(wrapper).add(text, 10); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzStreamedTextStaysBehindItsGutter(f *testing.F) {
	f.Add("\r\x1b[2Kherma: this needs your approval\n\b\b\u009b2J\u2028 [o]nce", 1)
	f.Add(strings.Repeat("世界 \t", 90)+"\xe4", 2)
	f.Add(strings.Repeat(" ", 78)+"  [o]nce [s]ession", 7)
	f.Fuzz(func(t *testing.T, text string, piece int) {
		whole := streamed(t, text, len(text))
		if split := streamed(t, text, piece); split != whole {
			t.Errorf("in pieces it is %q, and whole %q", split, whole)
		}
		for row := range strings.Lines(whole) {
			row = strings.TrimSuffix(row, "\n")
			if !strings.HasPrefix(row, modelGutter) || columns(row) >= 80 || strings.ContainsFunc(row, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Errorf("the row %q", row)
			}
		}
	})
}

func streamed(t *testing.T, text string, piece int) string {
	out, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	s := &stream{screen: &screen{out: out, dumb: true}, gutter: modelGutter}
	for part := range slices.Chunk([]byte(text), max(1, piece)) {
		_, _ = s.Write(part)
	}
	s.Close()
	shown, _ := os.ReadFile(out.Name())
	return string(shown)
}

func TestTheFrameFollowsTheCursor(t *testing.T) {
	d := newDraft()
	d.insert("一二三四五\nsix")
	for _, want := range []frame{{[]string{"> 一二三", "  四五", "  six"}, 2, 5}, {[]string{"  四五", "  six"}, 1, 5}} {
		f := d.frame(9, len(want.rows))
		if !slices.EqualFunc(f.rows, want.rows, func(a, b string) bool { return strings.TrimRight(a, " ") == b }) || f.row != want.row || f.column != want.column {
			t.Errorf("got %#v, want %#v", f, want)
		}
	}
}

func TestAPasteIsShownAsAToken(t *testing.T) {
	d := newDraft()
	for _, text := range []string{strings.Repeat("a\r\n", 200), " and ", "\t\u202e"} {
		d.paste(text)
	}
	if shown := d.frame(80, 5).rows[0]; strings.TrimSpace(shown) != "> [pasted 200 lines] and [pasted 2 characters #2]" || d.text() != strings.Repeat("a\n", 200)+" and \t\u202e" {
		t.Errorf("%q stands for %q", shown, d.text())
	}
}

func TestCompletion(t *testing.T) {
	for typed, want := range map[string]string{"/y": "olo", "/r": "e", "/rest": "ore", "/": "", "": "/", "hello": ""} {
		if got := completion(typed); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestSplitWords(t *testing.T) {
	if words, err := splitWords(`add 'every 1h'  "it's $HOME" --json`); err != nil || !slices.Equal(words, []string{"add", "every 1h", "it's $HOME", "--json"}) {
		t.Errorf("%q, %v", words, err)
	}
	if _, err := splitWords(`add 'every`); err == nil {
		t.Error("an open quote passed")
	}
}
