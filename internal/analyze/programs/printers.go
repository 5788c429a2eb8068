package programs

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// prints covers the programs that only print, and says what where it can.
func (p *invocation) prints() bool {
	switch p.Name {
	case "echo":
		p.echo()
	case "printf":
		if origin := originOf(p.Args); origin&word.Secrets != 0 && strings.Contains(strings.ReplaceAll(p.Args[0].Text, "%s", ""), "%") {
			p.printUnknown(origin)
		} else if p.Captured() || origin&word.Secrets != 0 {
			p.printText(Printf(p.Args))
		}
	case "ls", "dir":
		p.list()
	case "pwd":
		p.printLine(literal(p.Abs(".")))
	case "mktemp":
		p.mktemp()
	case "dirname", "basename", "realpath", "readlink":
		p.printPath()
	case "which":
		p.printProgram(p.Args)
	case "whoami", "logname":
		p.printUser()
	case "date", "seq", "nproc", "id":
		p.printNumber()
	case "uname", "hostname", "uuidgen", "expr", "wc", "getconf":
		p.printLine(literal(word.Some))
	case "pgrep", "pidof", "ps":
		p.printUnknown(word.Processes)
	case "printenv":
		p.printEnvironment(p.Args)
	case "ssh-agent", "dircolors", "direnv", "pyenv", "rbenv", "nodenv", "fnm", "brew", "opam", "starship", "zoxide", "minikube",
		"mise", "poetry", "kubectl", "helm", "gh", "docker", "npm", "rustup", "uv", "micromamba", "goenv", "jenv":
		return p.printSetup()
	case "true", "false", ":", "test", "[", "sleep", "wait", "jobs", "umask", "ulimit", "hash", "shopt", "unalias":
	case "lsof", "stat", "file", "du", "df", "tree", "type", "man", "whereis", "lsblk", "md5sum", "sha1sum", "sha256sum", "shasum",
		"sha512sum", "cksum", "help", "history", "tput", "clear", "ssh-add", "lsattr", "getfacl", "namei":
		p.printUnknown(0)
	default:
		return false
	}
	return true
}

func (p *invocation) printLine(text word.Word) {
	if p.Captured() || text.Origin&word.Secrets != 0 {
		p.printText(text.With(text.Text + "\n"))
	}
}

// printNumber knows the calls whose output starts with a digit and holds no slash.
func (p *invocation) printNumber() {
	args := word.Join(p.Args, " ").Text
	numeric := p.Name == "nproc" || p.Name == "id" && (args == "-u" || args == "-g") || p.Name == "seq" && strings.Trim(args, "0123456789 ") == ""
	if format, ok := strings.CutPrefix(strings.TrimPrefix(args, "-u "), "+%"); ok && p.Name == "date" {
		numeric = strings.Trim(format, "%sYymdHMSFTNZ-_.:") == "" && strings.ContainsAny(format[:min(1, len(format))], "sYymdHMSFTN")
	}
	if numeric {
		p.printLine(literal(word.Digits))
	} else {
		p.printLine(literal(word.Some))
	}
}

func (p *invocation) echo() {
	if !p.Captured() && originOf(p.Args)&word.Secrets == 0 {
		return
	}
	args, options := p.Args, ""
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && strings.Trim(args[0].Text[1:], "neE") == "" {
		options, args = options+args[0].Text, args[1:]
	}
	text := word.Join(args, " ")
	if strings.Contains(options, "e") {
		text.Text = Unescape(text.Text)
	}
	if !strings.Contains(options, "n") {
		text.Text += "\n"
	}
	p.printText(text)
}

func (p *invocation) list() {
	if !p.Captured() {
		return
	}
	args := p.parse(getopt.Spec{})
	if args.Has("-l -R") {
		p.printUnknown(word.Listing)
		return
	}
	for _, operand := range args.Operands {
		if !args.Has("-d") && !word.HasGlob(operand.Text) {
			operand.Text = word.Some
		}
		p.printLine(word.Word{Text: operand.Text, Origin: word.Listing})
	}
	if len(args.Operands) == 0 {
		p.printLine(word.Word{Text: word.Star, Origin: word.Listing})
	}
}

func (p *invocation) mktemp() {
	args := p.parse(getopt.Spec{Values: "-p --suffix", Attached: "--tmpdir"})
	dir, _ := args.Value("-p --tmpdir")
	if template := args.Operand(0); dir.Text == "" && template != "" && !args.Has("-t --tmpdir") {
		dir.Text = path.Dir(template)
	}
	if dir.Text == "" {
		dir.Text = "/tmp"
	}
	p.printLine(literal(p.Abs(dir.Text + "/" + word.Fresh)))
}

func (p *invocation) printPath() {
	args := p.parse(getopt.Spec{})
	if len(args.Operands) != 1 || word.HasHole(word.Base(args.Operand(0))) || p.Name == "readlink" && !args.Has("-f -e -m") {
		p.printLine(literal(word.Some))
		return
	}
	name := args.Operands[0]
	switch p.Name {
	case "dirname":
		p.printLine(name.With(path.Dir(strings.TrimRight(name.Text, "/") + "x")))
	case "basename":
		p.printLine(name.With(path.Base(name.Text)))
	default:
		p.printLine(name.With(p.Abs(name.Text)))
	}
}

// printProgram prints a path that stands for wherever the program is installed.
func (p *invocation) printProgram(names []word.Word) {
	for _, name := range names {
		if !strings.HasPrefix(name.Text, "-") {
			p.printLine(name.With(word.Abs("/usr/bin", name.Text)))
		}
	}
}

func (p *invocation) printUser() {
	user, known := p.Getenv("USER")
	if !known {
		user = word.Some
	}
	p.printLine(literal(user))
}

func (p *invocation) printEnvironment(names []word.Word) {
	names = getopt.Spec{}.Parse(names).Operands
	if len(names) == 0 {
		p.printWhole(p.Environment())
	}
	for _, name := range names {
		value := p.Variable(name.Text)
		value.Origin |= VariableOrigin(name.Text)
		p.printLine(value)
	}
}

// VariableOrigin marks the variables whose value unlocks a whole account and
// is never sent in a request: it only signs them.
func VariableOrigin(name string) word.Origin {
	if strings.HasSuffix(name, "SECRET_ACCESS_KEY") || strings.HasSuffix(name, "PRIVATE_KEY") || name == "SUDO_PASSWORD" {
		return word.Secret
	}
	if word.NamesProduction(name) {
		return word.Production
	}
	return 0
}

// printSetup knows the tools whose output is meant for eval and only sets variables.
func (p *invocation) printSetup() bool {
	args := p.parse(getopt.Spec{})
	verbs := "init hook env shellenv virtualenv-init docker-env export activate"
	switch p.Name {
	case "kubectl", "helm", "gh", "docker", "npm", "rustup", "uv":
		verbs = "completion completions generate-shell-completion"
	case "poetry":
		verbs = "env"
	case "micromamba":
		verbs = "shell"
	}
	setup := len(p.Args) > 0 && getopt.Listed(verbs, p.Args[0].Text)
	if setup || len(args.Operands) == 0 && (p.Name == "ssh-agent" || p.Name == "dircolors") {
		p.printLine(literal(":"))
		return true
	}
	return false
}
