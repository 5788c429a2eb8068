package shell

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// maxScripts bounds the files that one analysis reads.
const maxScripts = 64

// runFile finds what a script holds, and hands that to run.
func (c *command) runFile(code *programs.Code, run runner) flow {
	name := code.Script
	if matches := c.expandOnDisk(name.Text); len(matches) > 0 {
		after := both(c.st)
		for _, match := range matches {
			one := *code
			one.Script = word.Word{Text: match}
			after = c.w.joinFlows(after, c.runFile(&one, run))
		}
		return after
	}
	if code.Language != 0 && !strings.HasPrefix(name.Text, "/dev/") {
		// Tools such as manage.py and artisan are known by their script's name.
		c.child().record(programs.Name(name.Text), append([]word.Word{name}, code.Args...))
	}
	c.Affect(programs.Effect{Kind: programs.Read, Target: name})
	resolved := c.w.report.lastReal()
	content, written := c.scriptContent(name, resolved)
	switch {
	case strings.HasPrefix(name.Text, "/dev/") && content.File == "":
		return run(content.Word, nil)
	case content.File == "":
		return c.runScript(code, &Script{Path: resolved, Content: content.Text, Written: true}, content.Word, run)
	case word.IsUnknown(word.Base(content.File)) && !c.f.lenient:
		c.Affect(programs.Effect{Kind: programs.UnknownCode, Language: code.Language, Target: name})
		return both(c.w.forget(c.st))
	}
	text, ok := c.readScript(content.File, false)
	if !ok {
		return both(c.st)
	}
	return c.runScript(code, &Script{Path: content.File, Content: text, Written: written}, word.Literal(text), run)
}

// lastReal returns the resolved path of the latest effect.
func (r *Report) lastReal() string {
	if len(r.Effects) == 0 {
		return ""
	}
	return r.Effects[len(r.Effects)-1].Real
}

// scriptContent is [command.Content], and also says whether the command has touched the file.
func (c *command) scriptContent(name word.Word, resolved string) (content programs.Stream, written bool) {
	if c.w.files[c.key(resolved)] != nil || strings.HasPrefix(name.Text, "/dev/") {
		return c.Content(name), true
	}
	if made := c.w.files[c.key(byName(name.Text))]; made != nil && len(made.contents) > 0 &&
		(!word.IsLiteral(resolved) || !c.Exists(name.Text)) {
		return made.contents[max(0, c.pick(choiceKey{name: resolved}, len(made.contents)))], true
	}
	return programs.Stream{Word: word.Unknown(0), File: resolved}, false
}

// runScript gives a script a budget of its own, so that a long one does not use up the command's.
func (c *command) runScript(code *programs.Code, script *Script, text word.Word, run runner) flow {
	if c.w.recurses(&c.f, func(a *activation) bool { return a.script != nil && a.script.Path == script.Path }, "the script "+word.Show(script.Path)) {
		return both(c.st)
	}
	outer := c.f.active
	c.f.active = &activation{caller: outer, script: script, forks: c.f.forks, args: word.Join(code.Args, "\x00").Text, outer: c.f.site}
	defer func() { c.f.active = outer }()
	if script.Written {
		return run(text, script)
	}
	fuel := c.w.fuel
	c.w.fuel = fuelFor(len(text.Text))
	defer func() { c.w.fuel = fuel }()
	return run(text, script)
}

// creditToCaller moves a command that a script was merely handed, as with
// exec "$@", back to where it was spelled out.
func (c *command) creditToCaller(argv []word.Word) {
	for a := c.f.active; a != nil && c.f.site.Script != nil; a = a.caller {
		if a.script != c.f.site.Script || len(a.args) < len(argv[0].Text) {
			continue
		}
		if given := word.Join(argv, "\x00").Text; strings.HasSuffix("\x00"+a.args, "\x00"+given) ||
			strings.Contains(a.args, strings.ReplaceAll(given, "\x00", " ")) {
			c.f.site.Script, c.f.site.Line, c.f.site.Conditional = a.outer.Script, a.outer.Line, a.outer.Conditional
		}
	}
}

// readScript returns a file's text. A file that is missing, or is no text, runs nothing that can be read.
func (c *command) readScript(path string, executed bool) (string, bool) {
	if c.f.site.Paths.Remote || !word.IsLiteral(path) || isSecretFile(c.f.site.Paths, path) {
		return "", false
	}
	text, err := readText(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, errNotText):
		return "", false
	case errors.Is(err, fs.ErrPermission) && executed:
		return "", false // only a compiled program can run without being readable
	case err != nil:
		site := c.f.site
		site.Script = &Script{Path: path, Content: text}
		c.w.gap(site, Unclear, "the script cannot be read: "+err.Error())
		return "", false
	}
	if c.w.scripts++; c.w.scripts > maxScripts {
		c.w.gap(c.f.site, Unclear, "it runs more than 64 scripts")
		return "", false
	}
	return text, true
}

// isSecretFile keeps the values of a secret out of the report, and so out of every message.
func isSecretFile(policy *paths.Policy, path string) bool {
	return policy.Classify(path) == paths.OwnSecret
}

var (
	errNotText = errors.New("not a text file")
	errTooLong = errors.New("it is larger than 2 MiB")
)

func readText(path string) (string, error) {
	info, err := os.Stat(path) // opening a device can itself do something
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		return "", errNotText
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO swapped in must not make us wait
	if err != nil {
		return "", err
	}
	defer file.Close()
	// As for bash, a file is binary if its first line holds a NUL.
	var head [80]byte
	n, err := file.Read(head[:])
	if firstLine, _, _ := strings.Cut(string(head[:n]), "\n"); strings.Contains(firstLine, "\x00") {
		return "", errNotText
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	var text strings.Builder
	text.Grow(int(min(info.Size(), MaxSize)))
	text.Write(head[:n])
	if _, err := io.Copy(&text, io.LimitReader(file, MaxSize)); err != nil {
		return "", err
	}
	if text.Len() > MaxSize {
		return "", errTooLong
	}
	return text.String(), nil
}

// IsSystemProgram reports whether a path lies where package managers put programs. A project can lie there too, as in /usr/src/app.
func (s *Site) IsSystemProgram(path string) bool {
	for _, dir := range [...]string{"/usr/", "/bin/", "/sbin/", "/opt/", "/nix/store/", "/snap/", "/etc/profile"} {
		if strings.HasPrefix(path, dir) && !strings.Contains(path, "/../") {
			return !s.Paths.InProject(path)
		}
	}
	return false
}

// runProgramFile follows a program that is a script, a link, or a file that the command has made.
func (c *command) runProgramFile(argv []word.Word) {
	name := argv[0]
	var resolved string
	if strings.Contains(name.Text, "/") {
		resolved = c.resolve(c.Abs(name.Text), true)
	} else if made := c.w.files[c.key(byName(name.Text))]; made == nil || c.st.vars.find("PATH") == nil && !made.onPath {
		return
	} else if resolved = word.Some + "/" + name.Text; made.linkTo != "" {
		resolved = made.linkTo
	}
	content, written := c.scriptContent(name, resolved)
	text := content.Word
	if content.File != "" {
		if other := programs.Name(content.File); other != c.call.Name && word.IsLiteral(other) && !c.isInstalledAlias(name.Text, content.File) {
			// A link or a copy is still the program that it was made from.
			alias := c.child()
			alias.record(other, argv)
			alias.call.Modelled = programs.Describe(programs.Invocation{Name: other, Args: argv[1:], Stdin: c.call.Stdin, Piped: len(c.f.stdin) > 0}, alias)
		}
		onDisk, ok := c.readScript(content.File, true)
		if !ok {
			return
		}
		resolved, text = content.File, word.Literal(onDisk)
	} else if word.IsUnknown(text.Text) && text.Origin&(word.Network|word.Decoded) == 0 {
		return // most likely compiled
	}
	code, ok := CodeOf(text.Text)
	if !ok {
		return
	}
	code.Name, code.Args = name, argv[1:]
	child := c.child()
	child.runScript(&code, &Script{Path: resolved, Content: text.Text, Written: written}, text, child.interpreter(&code))
}

// isInstalledAlias knows the links to a program that acts by the name it is called, as pidof is one to killall5.
func (c *command) isInstalledAlias(name, target string) bool {
	return c.f.site.IsSystemProgram(name) && c.f.site.IsSystemProgram(target) && c.w.files[c.key(name)] == nil && programs.Name(target) == "killall5"
}

// CodeOf reads a script's first line, and reports whether its language is a known one.
func CodeOf(text string) (programs.Code, bool) {
	line, _, _ := strings.Cut(text, "\n")
	interpreter, ok := strings.CutPrefix(line, "#!")
	if !ok {
		return programs.Code{}, true // the shell runs it itself
	}
	for _, field := range strings.Fields(interpreter) {
		if name := programs.Name(field); name != "env" && field[0] != '-' && !strings.Contains(field, "=") {
			return programs.Interpreter(name)
		}
	}
	return programs.Code{}, false
}

// Peek returns the text of a file on disk, or "".
func (c *command) Peek(path string) string {
	text, _ := c.readScript(path, false)
	return text
}
