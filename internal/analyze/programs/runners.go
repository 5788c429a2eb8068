package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// runnerOptions take a value in one package runner or another.
const runnerOptions = "-p -c -C -F -w -n -e -f --package --call --dir --cwd --prefix --filter --workspace --with --from --python " +
	"--project --directory --env-file --extra --group --name --spec --registry --index-url --environment --with-requirements"

// runsPackages covers the package managers that start a program or a script of the project.
func (p *invocation) runsPackages() bool {
	switch p.Name {
	case "npx", "pnpx", "bunx", "uvx", "dotenv", "dotenv-cli", "cross-env", "env-cmd", "sail", "shx":
		p.runPackaged(p.Args, word.Word{})
	case "npm", "pnpm", "yarn", "bun":
		p.nodePackages()
	case "uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "pipx", "conda", "mamba", "micromamba", "bundle", "bundler",
		"composer", "mise", "asdf", "rbenv", "pyenv", "direnv", "doppler", "op", "dotenvx", "railway", "devbox":
		args := p.parse(getopt.Spec{Ordered: true, Values: runnerOptions})
		command := args.Operands
		if args.Operand(0) == "tool" {
			command = command[1:]
		}
		switch {
		case len(command) > 0 && strings.HasPrefix(command[0].Text, "shell."):
			p.printLine(literal(":")) // conda's set-up for eval
		case len(command) == 0 || !getopt.Listed("run exec x", command[0].Text):
			return false
		case p.Name == "direnv":
			p.runPackaged(args.From(2), word.Word{})
		default:
			dir, _ := args.Value("-C --directory")
			p.runPackaged(command[1:], dir)
		}
	case "make", "gmake":
		p.make()
	case "aws-vault", "chamber", "infisical", "envchain", "saml2aws":
		args := p.parse(getopt.Spec{})
		if args.AfterDashes < 0 {
			return false
		}
		p.Launch(Launch{Argv: args.From(args.AfterDashes), Loads: p.loaded(&args)})
	case "nix-shell", "nix":
		args := p.parse(getopt.Spec{Values: "--run"})
		if script, ok := args.Value("--run"); ok {
			p.Launch(Launch{Script: script})
		} else if i := slices.IndexFunc(p.Args, func(arg word.Word) bool { return arg.Text == "-c" || arg.Text == "--command" }); i >= 0 {
			p.Launch(Launch{Argv: p.Args[i+1:]})
		}
	default:
		return false
	}
	return true
}

// MakeOptions reads make's command line, and reports whether make would run any recipe.
func MakeOptions(words []word.Word) (args getopt.Args, runs bool) {
	args = getopt.Spec{Values: "-C -f -I -o -W --directory --file --makefile --include-dir", Attached: "-j -l -O"}.Parse(words)
	args.Operands = slices.DeleteFunc(args.Operands, func(operand word.Word) bool { return word.Only(operand.Text, "0123456789"+word.Digits) }) // -j 4
	return args, !args.Has("-n -q -t -h -v --dry-run --just-print --recon --question --touch --help --version")
}

func (p *invocation) make() {
	if args, runs := MakeOptions(p.Args); runs {
		file, _ := args.Value("-f --file --makefile")
		p.Run(Code{Make: true, Script: file, Name: word.Join(args.Values("-C --directory"), "/"), Args: args.Operands})
	}
	p.unknown()
}

func (p *invocation) runPackaged(argv []word.Word, dir word.Word) {
	if p.Name == "mise" {
		argv = argv[slices.IndexFunc(argv, func(arg word.Word) bool { return arg.Text == "--" })+1:]
	}
	args := getopt.Spec{Ordered: true, Values: runnerOptions}.Parse(argv)
	launch := Launch{Dir: dir, Loads: p.loaded(&args)}
	if inner, ok := args.Value("--directory --cwd"); ok {
		launch.Dir = inner
	}
	launch.Env, launch.Argv = cutAssignments(args.Operands)
	if script, ok := args.Value("-c --call"); ok && !strings.HasPrefix(p.Name, "dotenv") {
		launch.Script, launch.Argv = word.Join(append([]word.Word{script}, launch.Argv...), " "), nil
	}
	if len(launch.Argv) > 0 {
		launch.Argv = slices.Clone(launch.Argv)
		program := launch.Argv[0].Text
		if at := strings.LastIndexByte(program, '@'); at > 0 { // prisma@latest
			launch.Argv[0].Text = program[:at]
		}
		if strings.HasSuffix(program, ".py") || args.Has("-m") && p.Name == "uv" {
			launch.Argv = slices.Insert(launch.Argv, 0, literal("python"))
		}
	}
	p.Launch(launch)
}

func (p *invocation) nodePackages() {
	args := p.parse(getopt.Spec{Ordered: true, Values: runnerOptions + " --eval --print"})
	dir, _ := args.Value("-C --dir --cwd --prefix")
	command := args.Operands
	if args.Operand(0) == "workspace" {
		command = args.From(2)
	}
	if p.Name == "bun" && (args.Has("-e -p --eval --print") || len(command) == 0 || command[0].Text == "-") {
		p.node(p.Args)
		return
	}
	if len(command) == 0 {
		return
	}
	switch name := command[0].Text; {
	case getopt.Listed("exec x dlx", name):
		p.runPackaged(command[1:], dir)
	case getopt.Listed("run run-script", name):
		task := getopt.Spec{Ordered: true, Values: runnerOptions}.Parse(command[1:])
		p.runTask(task.Operands, dir)
	case getopt.Listed("create init", name) && len(command) > 1 && !strings.HasPrefix(command[1].Text, "-"): // runs the package create-NAME
		rest := slices.DeleteFunc(slices.Clone(command[2:]), func(arg word.Word) bool { return arg.Text == "--" })
		p.runPackaged(append([]word.Word{command[1].With("create-" + word.Base(command[1].Text))}, rest...), dir)
	case getopt.Listed("test start stop restart", name):
		p.runTask(command, dir)
	case getopt.Listed("install i ci", name) && len(getopt.Spec{}.Parse(command).Operands) == 1 && !slices.Contains(p.Args, literal("--ignore-scripts")):
		p.Run(Code{Task: "install", Name: dir})
		p.Run(Code{Task: "prepare", Name: dir})
		p.unknown()
	case p.Name == "npm" || p.Name == "pnpm" && name == "deploy" || getopt.Listed("add install i remove rm uninstall update up upgrade link unlink list ls why info init "+
		"create publish unpublish pack audit outdated config set cache store env patch import prune dedupe global version npm", name):
		p.unknown()
	default:
		p.runTask(command, dir)
	}
}

// runTask runs a script of package.json. Every manager but npm falls back to a program of that name.
func (p *invocation) runTask(command []word.Word, dir word.Word) {
	if len(command) == 0 {
		return
	}
	name := command[0]
	if p.Name == "bun" && strings.Contains(word.Base(name.Text), ".") {
		p.runOperands(Code{Language: inline.JavaScript}, command)
		return
	}
	args := slices.DeleteFunc(slices.Clone(command[1:]), func(arg word.Word) bool { return arg.Text == "--" })
	p.Run(Code{Task: name.Text, Name: dir, Args: args})
	if p.Name != "npm" {
		p.Launch(Launch{Argv: command, Dir: dir})
	}
}
