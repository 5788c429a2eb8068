package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// launcher is a program that starts the command given after its own options.
type launcher struct {
	getopt.Spec
	skip     int    // operands before the command
	dir      string // options that set the working directory
	inert    string // options with which nothing is started
	script   string // options whose value is text for a shell
	detaches bool
}

func launcherNamed(name string) (launcher, bool) {
	spec := func(values, flags string) getopt.Spec {
		return getopt.Spec{Values: values, Flags: flags, Ordered: true}
	}
	switch name {
	case "nohup":
		return launcher{Spec: spec("", ""), detaches: true}, true
	case "setsid":
		return launcher{Spec: spec("", "-c -f -w --ctty --fork --wait"), detaches: true}, true
	case "busybox", "toybox", "chronic", "unbuffer", "eatmydata", "fakeroot", "torsocks", "noglob", "nocorrect":
		return launcher{Spec: spec("", "-p -e -v -s --list --list-full --install"), inert: "--list --list-full --install"}, true
	case "time":
		return launcher{Spec: spec("-f -o --format --output", "-a -p -v -q -l -h --append --portability --verbose --quiet")}, true
	case "nice":
		return launcher{Spec: spec("-n --adjustment", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9")}, true
	case "timeout":
		return launcher{Spec: spec("-s -k --signal --kill-after", "-v -f -p --foreground --preserve-status --verbose"), skip: 1}, true
	case "stdbuf":
		return launcher{Spec: spec("-i -o -e --input --output --error", "")}, true
	case "ionice":
		return launcher{Spec: spec("-c -n -p -P -u --class --classdata --pid --pgid --uid", "-t --ignore"), inert: "-p -P -u --pid --pgid --uid"}, true
	case "chrt":
		return launcher{Spec: spec("-T -P -D --sched-runtime --sched-period --sched-deadline",
			"-a -b -d -f -i -m -o -p -r -R -v --all-tasks --batch --deadline --fifo --idle --max --other --pid --rr --reset-on-fork --verbose"),
			skip: 1, inert: "-p -m --pid --max"}, true
	case "taskset":
		return launcher{Spec: spec("", "-a -c -p --all-tasks --cpu-list --pid"), skip: 1, inert: "-p --pid"}, true
	case "chroot":
		return launcher{Spec: spec("--userspec --groups -u -g -G", "--skip-chdir"), skip: 1}, true
	case "flock":
		return launcher{Spec: spec("-w -E -c --wait --timeout --conflict-exit-code --command",
			"-s -x -e -u -n -o -F --shared --exclusive --unlock --nonblock --nb --close --no-fork --verbose"), skip: 1, script: "-c --command"}, true
	case "caffeinate":
		return launcher{Spec: spec("-t -w", "-d -i -m -s -u")}, true
	case "gosu", "su-exec", "setuidgid":
		return launcher{Spec: spec("", ""), skip: 1}, true
	case "proxychains", "proxychains4":
		return launcher{Spec: spec("-f", "-q")}, true
	case "xvfb-run":
		return launcher{Spec: spec("-e -f -n -p -s -w --server-args --server-num --auth-file --error-file", "-a -d -l --auto-servernum --auto-display")}, true
	case "sshpass":
		return launcher{Spec: spec("-p -f -d -P", "-e -v")}, true
	}
	return launcher{}, false
}

// wrapperNamed lists launchers with too many options to vouch for. An unknown
// option is taken to have no value.
func wrapperNamed(name string) (launcher, bool) {
	spec := func(values string) getopt.Spec { return getopt.Spec{Values: values, Ordered: true} }
	switch name {
	case "strace", "ltrace":
		return launcher{Spec: spec("-a -b -e -E -I -o -O -p -P -s -S -u -X")}, true
	case "valgrind", "setpriv", "prlimit", "numactl", "firejail", "dbus-run-session":
		return launcher{Spec: spec("--reuid --regid --groups --inh-caps --bounding-set")}, true
	case "unshare":
		return launcher{Spec: spec("-R -w -S -G --root --wd --setuid --setgid --propagation --setgroups"), dir: "-w --wd"}, true
	case "nsenter":
		return launcher{Spec: spec("-t -S -G --target --setuid --setgid")}, true
	case "systemd-run":
		return launcher{Spec: spec("-u -p -E -M -H --unit --property --setenv --uid --gid --slice --description --working-directory " +
			"--on-active --on-calendar"), dir: "--working-directory", detaches: true}, true
	case "pkexec", "run0":
		return launcher{Spec: spec("-u -D --user --chdir"), dir: "-D --chdir"}, true
	case "entr":
		return launcher{Spec: spec("")}, true
	}
	return launcher{}, false
}

// launches covers the programs whose job is to start another on this machine.
func (p *invocation) launches() bool {
	switch p.Name {
	case "sudo", "doas":
		p.sudo()
	case "su", "runuser", "sg", "script":
		p.switchUser()
	case "env":
		p.env()
	case "xargs":
		p.xargs()
	case "parallel":
		p.parallel()
	case "watch":
		p.watch()
	case "tmux":
		p.tmux()
	case "screen":
		p.screen()
	case "at", "batch":
		if p.Piped {
			p.Run(Code{Dialect: BashOrPOSIX, Text: p.Stdin, OnStdin: true})
		}
	case "git":
		p.git()
	case "herma":
		p.herma()
	default:
		l, ok := launcherNamed(p.Name)
		if !ok {
			if l, ok = wrapperNamed(p.Name); !ok {
				return false
			}
			p.launch(l, p.parse(l.Spec))
			return true
		}
		args := p.parse(l.Spec)
		p.vouchFor(&args)
		p.launch(l, args)
	}
	return true
}

// vouchFor reports an unknown option, which might take the next word as its value.
func (p *invocation) vouchFor(args *getopt.Args) {
	if option := args.Unknown(); option != "" {
		p.Unclear(p.Name + " has the option " + word.Show(option) + ", so it is not clear what it starts")
	}
}

func (p *invocation) launch(l launcher, args getopt.Args) {
	if args.Has(l.inert) || asksForHelp(&args) {
		return
	}
	launch := Launch{Argv: args.From(l.skip), Detached: l.detaches}
	if p.Name == "chrt" && strings.Trim(args.Operand(0), "0123456789") != "" {
		launch.Argv = args.Operands // the priority may be left out
	}
	launch.Dir, _ = args.Value(l.dir)
	if p.Name == "chroot" {
		launch.Dir = literal("/")
		if len(launch.Argv) == 0 && len(args.Operands) > 0 {
			launch.Argv = []word.Word{literal("sh")}
		}
	}
	launch.Script, _ = args.Value(l.script)
	if len(launch.Argv) > 1 && getopt.Listed(l.script, launch.Argv[0].Text) {
		launch.Script = launch.Argv[1]
	}
	if launch.Script.Text != "" {
		launch.Argv = nil
	}
	p.Launch(launch)
}

// SudoOptions reads the command line of sudo or doas.
func SudoOptions(args []word.Word) getopt.Args {
	return getopt.Spec{
		Ordered: true,
		Values: "-u -g -h -p -C -D -R -T -U -r -t -a -c --user --group --host --prompt --close-from --chdir --chroot " +
			"--command-timeout --other-user --role --type --auth-type --login-class",
		Flags: "-A -b -B -E -e -H -i -K -k -l -L -n -N -P -S -s -V -v --askpass --background --bell --preserve-env --edit " +
			"--set-home --login --remove-timestamp --reset-timestamp --list --non-interactive --no-update " +
			"--preserve-groups --stdin --shell --validate",
	}.Parse(args)
}

func (p *invocation) sudo() {
	args := SudoOptions(p.Args)
	p.vouchFor(&args)
	if args.Has("-l -V -v -K --list --validate --remove-timestamp") || asksForHelp(&args) {
		return
	}
	if args.Has("-e --edit") {
		p.affectAll(Effect{Kind: Edit}, args.Operands)
		return
	}
	launch := Launch{OtherUser: true}
	launch.Dir, _ = args.Value("-D --chdir")
	launch.Env, launch.Argv = cutAssignments(args.Operands)
	if len(launch.Argv) > 0 && strings.HasPrefix(launch.Argv[0].Text, "-") && len(launch.Env) > 0 {
		launch.Argv = append([]word.Word{literal("sudo")}, launch.Argv...) // more options after the assignments
	}
	if args.Has("-s -i --shell --login") && len(launch.Argv) == 0 {
		launch.Argv = []word.Word{literal("bash")}
	}
	p.Launch(launch)
}

func cutAssignments(args []word.Word) (assignments, rest []word.Word) {
	end := slices.IndexFunc(args, func(arg word.Word) bool { return strings.IndexByte(arg.Text, '=') <= 0 })
	if end < 0 {
		end = len(args)
	}
	return args[:end], args[end:]
}

// switchUser covers su and the others that take text for a shell after -c.
func (p *invocation) switchUser() {
	args := p.parse(getopt.Spec{Values: "-c -s -g -G -w -u -T --command --session-command --shell --group --supp-group --user"})
	launch := Launch{OtherUser: p.Name != "script"}
	script, given := args.Value("-c --command --session-command")
	switch {
	case asksForHelp(&args):
		return
	case given:
		launch.Script = script
	case args.Has("-u --user"):
		launch.Argv = args.Operands
	case args.AfterDashes >= 0 && len(args.From(1)) > 0:
		launch.Argv = append([]word.Word{literal("bash")}, args.From(max(1, args.AfterDashes))...)
	case p.Name == "sg" && len(args.Operands) > 1:
		launch.Script = args.Operands[1]
	case p.Name == "script" && len(args.Operands) > 1:
		launch.Argv = args.From(1)
	default:
		launch.Argv = []word.Word{literal("bash")}
	}
	p.Launch(launch)
}

func (p *invocation) watch() {
	args := p.parse(getopt.Spec{Ordered: true, Values: "-n -q --interval --equexit", Attached: "-d --differences"})
	if args.Has("-x --exec") {
		p.Launch(Launch{Argv: args.Operands})
		return
	}
	p.Launch(Launch{Script: word.Join(args.Operands, " ")})
}

// HermaOptions reads herma's or hermes' command line up to the subcommand.
func HermaOptions(args []word.Word) getopt.Args {
	return getopt.Spec{Ordered: true, Values: "-p --profile"}.Parse(args)
}

// HermaRunOptions reads what follows "herma run".
func HermaRunOptions(args []word.Word) getopt.Args {
	return getopt.Spec{Ordered: true, Values: "-p --profile --cwd --session --timeout", Flags: "-h --yolo --json"}.Parse(args)
}

func (p *invocation) herma() {
	global := HermaOptions(p.Args)
	if global.Operand(0) != "run" {
		p.printUnknown(0)
		return
	}
	args := HermaRunOptions(global.From(1))
	p.vouchFor(&args)
	launch := Launch{Argv: args.Operands}
	if len(args.Operands) == 1 {
		launch = Launch{Script: args.Operands[0]}
	}
	launch.Dir, _ = args.Value("--cwd")
	p.Launch(launch)
}
