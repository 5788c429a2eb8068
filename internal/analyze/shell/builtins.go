package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// builtin runs a command that changes the shell itself, and reports whether name is one.
func (c *command) builtin(name string, args []word.Word) (flow, bool) {
	if c.f.src.zsh {
		if fl, ok := c.zshBuiltin(name, args); ok {
			return fl, true
		}
	}
	switch name = word.Lower(name); name {
	case "cd", "pushd", "popd":
		return c.changeDirectory(name, args), true
	case "eval":
		return c.eval(word.Join(withoutDashes(args), " ")), true
	case "source", ".":
		return c.source(withoutDashes(args)), true
	case "command", "builtin", "exec":
		return c.bypass(name, args), true
	case "exit", "logout", "return", "break", "continue":
		return c.leave(name), true
	case "export", "local", "declare", "typeset", "readonly":
		d := declaration{builtin: name}
		c.declare(&d, args)
		c.listVariables(&d)
	case "read":
		c.read(args)
	case "mapfile", "readarray", "getopts":
		c.readUnknown(name, args)
	case "unset":
		c.unset(args)
	case "set":
		c.setOptions(args)
	case "shift":
		c.shift(args)
	case "trap":
		if args = withoutDashes(args); len(args) > 1 && !strings.HasPrefix(args[0].Text, "-") {
			c.runLater(args[0])
		}
	case "alias":
		c.alias(args)
	default:
		if !c.otherBuiltin(name, args) {
			return flow{}, false
		}
	}
	return both(c.st), true
}

// otherBuiltin covers the builtins that matter only with certain arguments.
func (c *command) otherBuiltin(name string, args []word.Word) bool {
	has := func(text string) bool {
		return slices.ContainsFunc(args, func(arg word.Word) bool { return arg.Text == text })
	}
	switch name {
	case "printf":
		if len(args) > 1 && args[0].Text == "-v" {
			c.setNamed(args[1].Text, programs.Printf(args[2:]))
			return true
		}
	case "test", "[", "let":
		for _, arg := range args {
			if hidesSubscript(arg.Text) {
				c.unreadable(hiddenSubscript)
			}
		}
	case "shopt":
		c.w.report.Shifting = true
		if has("lastpipe") {
			c.st = c.st.putValue(keyLastPipe, scalar(word.Word{}))
		}
	case "hash", "enable":
		if has("-p") && name == "hash" || has("-f") {
			c.Unclear(name + " changes which program a name stands for")
		}
	case "truncate":
		if len(args) > 1 && word.Lower(args[0].Text) == "table" { // a statement that was meant for a client
			c.Run(programs.Code{Language: inline.SQL, Text: programs.Stream{Word: word.Join(c.call.Argv, " ")}})
			return true
		}
	}
	return false
}

func withoutDashes(args []word.Word) []word.Word {
	if len(args) > 0 && args[0].Text == "--" {
		return args[1:]
	}
	return args
}

func (c *command) changeDirectory(name string, args []word.Word) flow {
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && !isNumber(args[0].Text[1:]) {
		args = args[1:]
	}
	from, stack := c.dir(), c.lookup(keyDirStack).words
	var to word.Word
	switch {
	case name == "popd" && len(stack) > 0 && len(args) == 0:
		to, stack = stack[len(stack)-1], stack[:len(stack)-1]
	case name == "popd", name == "pushd" && (len(args) == 0 || strings.HasPrefix(args[0].Text, "+")):
		to = word.Unknown(0)
	case len(args) == 0:
		to = c.lookup("HOME").first()
	case args[0].Text == "-":
		to = c.lookup("OLDPWD").first()
	case c.st.vars.find("CDPATH") != nil && !word.IsRooted(args[0].Text) && c.pick(choiceKey{name: "CDPATH"}, 2) != 0:
		to = word.Concat(c.lookup("CDPATH").first(), word.Word{Text: "/"}, args[0])
	default:
		to = args[0]
	}
	c.w.spend(&c.f, maxAlternatives*len(from)) // each cd that may fail multiplies the paths to compare
	if name == "pushd" {
		stack = append(slices.Clone(stack[max(0, len(stack)-MaxDepth):]), word.Word{Text: from})
	}
	ok := c.st.movedTo(word.Abs(from, to.Text)).putValue("OLDPWD", scalar(word.Word{Text: from}))
	if name != "cd" {
		ok = ok.putValue(keyDirStack, value{words: stack})
	}
	return flow{ok: ok, failed: c.st}
}

// LongestPath is more than any system can open. It stops a loop from building paths without end.
const LongestPath = 8192

func (s state) movedTo(dir string) state {
	if len(dir) > LongestPath {
		dir = word.Some
	}
	v := scalar(word.Word{Text: dir})
	return s.putValue(keyDir, v).putValue("PWD", v)
}

// bypass handles the builtins that run a command while passing over functions.
func (c *command) bypass(name string, args []word.Word) flow {
	options := getopt.Spec{Ordered: true, Values: "-a"}.Parse(args)
	if name == "command" && options.Has("-v -V") {
		programs.Describe(programs.Invocation{Name: "which", Args: options.Operands}, c)
		return both(c.st)
	}
	c.f.via = c.call
	return c.execute(options.Operands)
}

func (c *command) leave(name string) flow {
	switch name {
	case "break", "continue":
		if c.f.exits == nil {
			return both(c.st)
		}
		*c.f.exits = c.w.join(*c.f.exits, c.st)
	case "return":
		if c.f.active == nil {
			return both(c.st)
		}
		c.f.active.returned = c.w.join(c.f.active.returned, c.st)
	}
	return both(c.st.ended())
}

func (c *command) readUnknown(name string, args []word.Word) {
	options := getopt.Spec{Ordered: true, Values: "-d -n -O -s -u -C -c"}.Parse(args)
	for _, callback := range options.Values("-C") {
		c.runLater(callback)
	}
	unknown := word.Unknown(c.stdin().Origin)
	if name == "getopts" {
		c.set("OPTARG", scalar(unknown))
		options.Operands = options.From(1)
	}
	if len(options.Operands) > 0 {
		c.setNamed(options.Operand(0), unknown)
	}
}

func (c *command) setOptions(args []word.Word) {
	if len(args) == 0 {
		c.Print(unknownStream(c.Environment()))
	}
	for i := 0; i < len(args); i++ {
		option := args[i].Text
		if option == "--" || option == "-" || !strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "+") {
			c.st = c.st.putValue(keyArguments, value{words: append([]word.Word{}, withoutDashes(args[i:])...)})
			return
		}
		errexit := strings.Contains(option, "e") || word.HasHole(option)
		traces := strings.Contains(option, "x")
		if strings.Contains(option, "o") && i+1 < len(args) {
			i++
			traces = traces || args[i].Text == "xtrace"
			errexit = errexit || args[i].Text == "errexit"
		}
		if traces && option[0] == '-' {
			c.st = c.st.putValue(keyTrace, scalar(word.Word{}))
		} else if traces {
			c.st = c.st.putValue(keyTrace, value{})
		}
		if errexit && option[0] == '-' {
			c.st = c.st.putValue(keyErrexit, scalar(word.Word{}))
		} else if errexit {
			c.st = c.st.putValue(keyErrexit, value{})
		}
	}
}

func (c *command) shift(args []word.Word) {
	count, list := 1, c.lookup(keyArguments).words
	var err error
	if len(args) > 0 {
		count, err = strconv.Atoi(args[0].Text)
	}
	for ; count > 0 && len(list) > 0 && list[0].Text != word.Hole; count-- {
		list = list[1:]
	}
	if err != nil {
		list = []word.Word{word.Unknown(0)}
	}
	c.st = c.st.putValue(keyArguments, value{words: list})
}

func (c *command) alias(args []word.Word) {
	for _, arg := range args {
		if name, text, defines := strings.Cut(arg.Text, "="); defines {
			c.Unclear("the alias " + word.Show(name) + " can change what later words mean")
			c.runLater(arg.With(text))
		}
	}
}
