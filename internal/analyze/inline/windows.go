package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

const windowsHome = `C:\Users\` + word.Some

// windows is the state that cmd and PowerShell keep alike.
type windows struct {
	out       *report
	code      word.Word
	pos       int
	variables map[string][]word.Word // by lower-case name
	directory string                 // the folder on a drive that was moved to, or ""
}

func (w *windows) peek() byte { return byteAt(w.code.Text, w.pos) }
func (w *windows) more() bool { return w.pos < len(w.code.Text) && !w.out.gaveUp }

func (w *windows) accept(prefix string) bool {
	if !strings.HasPrefix(w.code.Text[min(w.pos, len(w.code.Text)):], prefix) {
		return false
	}
	w.pos += len(prefix)
	return true
}

// pay takes the size of words from the budget.
func (w *windows) pay(words ...word.Word) []word.Word {
	size := 0
	for _, each := range words {
		size += len(each.Text) + 4
	}
	if !w.out.spend(size) {
		w.out.giveUp(min(w.pos, len(w.code.Text)), tooComplex)
		return nil
	}
	return words
}

// set assigns a variable. In a branch it keeps the earlier values as well.
func (w *windows) set(name string, values []word.Word) {
	if old := w.variables[name]; w.out.branches > 0 && len(old) < 8 {
		values = append(w.pay(old[:len(old):len(old)]...), values...)
	}
	w.variables[name] = values
}

// within reads other code with the same state.
func (w *windows) within(offset int, code word.Word, read func()) {
	outer, pos := w.code, w.pos
	w.out.nested(offset, len(code.Text), func() {
		w.code, w.pos = code.With(word.Unglob(code.Text)), 0
		read()
	})
	w.code, w.pos = outer, pos
}

func windowsEnvironment(name string) word.Word {
	switch name {
	case "userprofile", "home":
		return literal(windowsHome)
	case "homepath":
		return literal(windowsHome[2:])
	case "systemroot", "windir":
		return literal(`C:\Windows`)
	case "systemdrive", "homedrive":
		return literal("C:")
	case "programfiles":
		return literal(`C:\Program Files`)
	case "programdata", "allusersprofile":
		return literal(`C:\ProgramData`)
	case "appdata":
		return literal(windowsHome + `\AppData\Roaming`)
	case "localappdata":
		return literal(windowsHome + `\AppData\Local`)
	case "temp", "tmp":
		return literal(windowsHome + `\AppData\Local\Temp`)
	case "comspec":
		return literal("cmd")
	case "username":
		return literal(word.Some)
	case "cd", "pwd":
		return literal(".")
	}
	if isSecretName(name) {
		return word.Unknown(word.Secret)
	}
	return word.Unknown(0)
}

// windowsProgram is a program's name in lower case, without its folder and extension.
func windowsProgram(name string) string {
	lower := word.Lower(name)
	base := lower[strings.LastIndexAny(lower, `\/`)+1:]
	for _, extension := range [...]string{".exe", ".com"} {
		if program, ok := strings.CutSuffix(base, extension); ok {
			return program
		}
	}
	if strings.Contains(base, ".") {
		return name // a script, whose path matters
	}
	return base
}

func hasDrive(name string) bool { return len(name) > 1 && name[1] == ':' && isLetter(name[0]) }

// windowsOperand marks wildcards, and fills in the home folder.
func windowsOperand(arg word.Word) word.Word {
	if arg.Text == "~" || strings.HasPrefix(arg.Text, `~\`) || strings.HasPrefix(arg.Text, "~/") {
		arg.Text = windowsHome + arg.Text[1:]
	}
	return arg.With(strings.ReplaceAll(arg.Text, "*", word.Star))
}

// locate puts a relative path in the folder on a drive that was moved to.
func (w *windows) locate(name word.Word) word.Word {
	switch first := byteAt(name.Text, 0); {
	case w.directory == "" || hasDrive(name.Text) || strings.IndexByte(`-/\`+word.Hole, first) >= 0:
		return name
	case name.Text == ".":
		return name.With(w.directory)
	}
	return name.With(strings.TrimSuffix(w.directory, `\`) + `\` + strings.TrimPrefix(name.Text, `.\`))
}

// exec reports a command, and follows it if it changes folder.
func (w *windows) exec(offset int, argv []word.Word) {
	name, last := argv[0].Text, argv[len(argv)-1]
	if listed(" del erase rd rmdir remove-item ", name) {
		for i := 1; i < len(argv) && !w.out.gaveUp; i++ {
			if !listed(" -filter -include -exclude -erroraction ", argv[i-1].Text) {
				argv[i] = w.locate(argv[i])
				w.pay(argv[i])
			}
		}
	}
	w.out.add(Exec, offset, w.pay(argv...)...)
	if len(argv) == 1 || !listed(" cd chdir pushd set-location push-location ", name) {
		return
	}
	if dir := w.locate(last); hasDrive(dir.Text) || strings.HasPrefix(dir.Text, `\`) {
		w.directory = dir.Text
		w.pay(dir)
	} else {
		w.directory = ""
		w.out.add(Chdir, offset, dir.With(strings.ReplaceAll(dir.Text, `\`, "/")))
	}
}

func (w *windows) redirect(offset int, kind Kind, target word.Word) {
	if target.Text != "" && word.Lower(target.Text) != "nul" {
		w.out.add(kind, offset, w.pay(w.locate(windowsOperand(target)))...)
	}
}
