package inline

import (
	"runtime"
	"slices"
	"strings"
	"testing"
)

var scriptLanguages = []Language{Python, JavaScript, Ruby, Perl, PHP, Awk, Cmd, PowerShell}

// opener gets code past the checks that let harmless Python and awk go unread.
const opener = "system; open\n"

func isUnreadable(a Action) bool { return a.Kind == Unreadable }

func TestDeepNestingIsUnreadable(t *testing.T) {
	for _, language := range scriptLanguages {
		if actions := Read(sourceOf(language, opener+strings.Repeat("(", 100_000))); !slices.ContainsFunc(actions, isUnreadable) {
			t.Errorf("%v: got %s", language, describe(actions))
		}
	}
}

func TestLongFlatCodeIsRead(t *testing.T) {
	check(t, Python, []example{
		{"import os\nx = 1" + strings.Repeat(" + a.b", 5000) + "\nos.remove('a')", "DeleteFile(a)"},
		{"import os\nif a: pass\n" + strings.Repeat("elif b: s += 'x'\n", 5000) + "os.remove('a')", "DeleteFile(a)"},
	})
	check(t, JavaScript, []example{{strings.Repeat("if (a) {} else ", 5000) + "{} fs.rmSync('a')", "DeleteFile(a)"}})
}

func TestValueTooCostlyToFollowIsUnreadableAtASink(t *testing.T) {
	doubling := "import os\ns = 'a'\n" + strings.Repeat("s = s + s\n", 60)
	check(t, Python, []example{
		{doubling + "print(s); os.remove('a')", "DeleteFile(a)"},
		{doubling + "os.system(s)", "Unreadable(" + tooComplex + ")"},
	})
}

func allocated(src Source) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	Read(src)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestMemoryIsLinear(t *testing.T) {
	for _, language := range scriptLanguages {
		for _, unit := range []string{"a.b", "x = x + 'a';", "$x = \"$x$x\";", "x = [x, x];", "f(1);", "<<A ", "/[", "a | ", "d[x];", "set x=%x%a&"} {
			small := allocated(sourceOf(language, opener+strings.Repeat(unit, 2000)))
			large := allocated(sourceOf(language, opener+strings.Repeat(unit, 8000)))
			if large > 8*small+1<<16 {
				t.Errorf("%v: four times as much %q takes %d bytes instead of %d", language, unit, large, small)
			}
		}
	}
}

const (
	quietPython = "import numpy as np\nfrom models import Linear\n\nmodel = Linear(10) & Linear(5)\n" +
		"for row in np.array([[1, 0], [0, 1]]):\n    print(f'result: {model(row)}')  # expect a diagonal\n"
	editingPython = "with open('src/app.py') as f:\n    text = f.read()\n" +
		"text = text.replace('old name', 'new name')\nwith open('src/app.py', 'w') as f:\n    f.write(text)\n"
)

func TestQuietPythonBarelyAllocates(t *testing.T) {
	src := sourceOf(Python, quietPython)
	if n := testing.AllocsPerRun(10, func() { Read(src) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRead(b *testing.B) {
	repeat := func(unit string, size int) string { return strings.Repeat(unit, size/len(unit)) }
	b.Run("baseline-scan/1KB", func(b *testing.B) {
		code := repeat(quietPython, 1<<10)
		b.SetBytes(int64(len(code)))
		for b.Loop() {
			for range strings.FieldsSeq(code) {
				continue
			}
		}
	})
	for _, c := range []struct {
		name string
		src  Source
	}{
		{"quiet/1KB", sourceOf(Python, repeat(quietPython, 1<<10))},
		{"quiet/1MiB", sourceOf(Python, repeat(quietPython, 1<<20))},
		{"editing/once", sourceOf(Python, editingPython)},
		{"editing/100KB", sourceOf(Python, repeat(editingPython, 100_000))},
		{"editing/1MiB", sourceOf(Python, repeat(editingPython, 1<<20))},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.src.Code.Text)))
			b.ReportAllocs()
			for b.Loop() {
				Read(c.src)
			}
		})
	}
}
