package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// goesElsewhere covers the programs that run a command on another host or in a container.
func (p *invocation) goesElsewhere() bool {
	switch p.Name {
	case "ssh", "autossh", "mosh":
		p.ssh()
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		p.container()
	case "kubectl", "oc", "k3s", "microk8s":
		p.kubectl()
	case "lxc", "incus", "multipass", "heroku", "fly", "flyctl", "gcloud", "vagrant", "wsl":
		return p.hosted()
	case "ansible":
		p.ansible()
	case "adb":
		args := p.parse(getopt.Spec{Ordered: true, Values: "-s -t -H -P"})
		if args.Operand(0) != "shell" {
			return false
		}
		p.Launch(Launch{Place: Remote, Host: p.Name, Script: word.Join(args.From(1), " ")})
	default:
		return false
	}
	return true
}

func (p *invocation) ssh() {
	spec := getopt.Spec{Ordered: true, Values: "-B -b -c -D -E -e -F -I -i -J -L -l -M -m -O -o -P -p -Q -R -S -W -w"}
	if p.Name == "ssh" {
		spec.Values = strings.Replace(spec.Values, "-M ", "", 1)
	}
	args := p.parse(spec)
	if len(args.Operands) == 0 {
		return
	}
	host := args.Operands[0]
	p.Affect(Effect{Kind: Connect, Target: host, Content: p.Stdin})
	after := spec.Parse(args.From(1)) // options may follow the host too
	launch := Launch{Place: Remote, Host: word.Show(host.Text), Script: word.Join(after.Operands, " ")}
	for _, option := range append(args.Values("-o"), after.Values("-o")...) {
		key, value, _ := strings.Cut(strings.Replace(option.Text, " ", "=", 1-strings.Count(option.Text, "=")), "=")
		switch word.Lower(key) {
		case "proxycommand", "localcommand":
			p.Launch(Launch{Script: option.With(value), NoStdin: true})
		case "remotecommand":
			launch.Script = option.With(value)
		}
	}
	if launch.Script.Text == "" {
		if args.Has("-N -G -O -W -V") || after.Has("-N") || args.Has("-T") && !p.Piped {
			return
		}
		launch.Argv = []word.Word{literal("bash")}
	}
	p.Launch(launch)
}

// ContainerCommand is the command line of docker, podman or their compose.
type ContainerCommand struct {
	Global  getopt.Args
	Compose bool
	Words   []word.Word // the subcommand and all that follows it
}

// ParseContainer reads the arguments of the program name, one of docker and its like.
func ParseContainer(name string, argv []word.Word) ContainerCommand {
	command := ContainerCommand{Words: argv, Compose: strings.HasSuffix(name, "-compose")}
	if !command.Compose {
		command.Global = getopt.Spec{Ordered: true, Values: "-H -c -l -n --host --context --config --log-level --url --connection " +
			"--identity --root --runroot --namespace --tlscacert --tlscert --tlskey"}.Parse(argv)
		command.Words = command.Global.Operands
		if command.Compose = command.Global.Operand(0) == "compose"; command.Compose {
			command.Words = command.Words[1:]
		}
	}
	if command.Compose {
		options := getopt.Spec{Ordered: true, Values: "-f -p -H --file --project-name --project-directory --profile --env-file " +
			"--ansi --progress --parallel --host --context"}.Parse(command.Words)
		command.Words = options.Operands
		command.Global.Options = append(command.Global.Options, options.Options...)
	} else if len(command.Words) > 1 && command.Words[0].Text == "container" && command.Words[1].Text != "prune" {
		command.Words = command.Words[1:]
	}
	return command
}

// ContainerRunOptions reads what follows "docker run" or "docker exec".
func ContainerRunOptions(args []word.Word) getopt.Args {
	return getopt.Spec{Ordered: true, Values: "-e -u -w -v -p -l -h -m -a -c --env --env-file --user --workdir --volume --mount " +
		"--volumes-from --publish --name --network --net --label --hostname --memory --cpus --entrypoint --platform --index " +
		"--add-host --cap-add --cap-drop --device --dns --gpus --group-add --ipc --pid --link --log-driver --log-opt --pull " +
		"--restart --runtime --security-opt --shm-size --sysctl --tmpfs --ulimit --userns --detach-keys --expose --health-cmd " +
		"--pids-limit --memory-swap --network-alias --ip --cidfile --stop-signal --stop-timeout --pod"}.Parse(args)
}

func (p *invocation) container() {
	command := ParseContainer(p.Name, p.Args)
	if len(command.Words) == 0 || !getopt.Listed("exec run", command.Words[0].Text) {
		p.printUnknown(0)
		return
	}
	args := ContainerRunOptions(command.Words[1:])
	if len(args.Operands) == 0 {
		return
	}
	launch := Launch{Place: Remote, Host: word.Show(args.Operand(0)), Argv: append(args.Values("--entrypoint"), args.From(1)...)}
	if len(launch.Argv) > 0 && launch.Argv[0].Text == "--" {
		launch.Argv = launch.Argv[1:]
	}
	launch.Dir, _ = args.Value("-w --workdir")
	if launch.Dir.Text == "" {
		launch.Dir = literal("/" + word.Some)
	}
	if command.Words[0].Text == "run" && !command.Compose && !args.Has("-v --volume --mount --volumes-from --privileged --device --pid") {
		launch.Place = Disposable
	}
	for _, file := range args.Values("--env-file") {
		launch.Loads |= p.Content(file).Origin
	}
	for _, variable := range args.Values("-e --env") {
		launch.Loads |= variable.Origin | p.Variable(variable.Text).Origin
	}
	for _, volume := range args.Values("-v --volume") {
		if source, _, ok := strings.Cut(volume.Text, ":"); ok && strings.HasPrefix(source, "/") {
			p.Affect(Effect{Kind: Mention, Target: volume.With(source), Tree: true})
		}
	}
	p.Launch(launch)
}

// KubectlOptions reads kubectl's command line.
func KubectlOptions(args []word.Word) getopt.Args {
	return getopt.Spec{Values: "-n -c -f -l -o -s -k -v --namespace --context --kubeconfig --cluster --user --server --container " +
		"--filename --selector --output --as --token --request-timeout --grace-period --timeout --replicas --image"}.Parse(args)
}

func (p *invocation) kubectl() {
	if p.Name == "k3s" || p.Name == "microk8s" {
		p.Launch(Launch{Argv: p.Args})
		return
	}
	args := KubectlOptions(p.Args)
	if !getopt.Listed("exec rsh debug run", args.Operand(0)) {
		p.printUnknown(0)
		return
	}
	launch := Launch{Place: Remote, Host: word.Show(args.Operand(1)), Dir: literal("/" + word.Some), Argv: args.From(2)}
	if args.AfterDashes >= 0 {
		launch.Argv = args.From(args.AfterDashes)
	}
	if args.Operand(0) == "run" {
		launch.Place = Disposable
	}
	p.Launch(launch)
}

// hosted covers the platforms' own ways to run a command on a machine of theirs.
func (p *invocation) hosted() bool {
	args := p.parse(getopt.Spec{Values: "-a -c -C -d -u --app --command --zone --project --distribution --user"})
	launch := Launch{Place: Remote, Host: p.Name}
	script, scripted := args.Value("-c -C --command")
	switch {
	case scripted && slices.ContainsFunc(args.Operands, func(arg word.Word) bool { return arg.Text == "ssh" }):
		launch.Script = script
	case args.Operand(0) == "exec" && args.AfterDashes >= 0:
		launch.Argv = args.From(args.AfterDashes)
	case p.Name == "heroku" && args.Operand(0) == "run":
		launch.Script = word.Join(args.From(1), " ")
	case p.Name == "wsl":
		launch = Launch{Argv: getopt.Spec{Ordered: true, Values: "-d -u --distribution --user --cd"}.Parse(p.Args).Operands}
	default:
		return false
	}
	p.Launch(launch)
	return true
}

// ansible covers the modules that run a command or remove a path.
func (p *invocation) ansible() {
	args := p.parse(getopt.Spec{Values: "-m -a -i -u -l -e -f --module-name --args --inventory --user --limit --extra-vars --forks"})
	module, _ := args.Value("-m --module-name")
	text, _ := args.Value("-a --args")
	launch := Launch{Place: Remote, Host: word.Show(args.Operand(0))}
	switch name := strings.TrimPrefix(module.Text, "ansible.builtin."); {
	case args.HasExactly("-C --check --list-hosts"):
	case name == "" || getopt.Listed("shell command raw", name):
		launch.Script = text
	case name == "file" && strings.Contains(text.Text, "state=absent"):
		launch.Argv = []word.Word{literal("rm"), literal("-r"), literal("--")}
		for field := range strings.FieldsSeq(text.Text) {
			if key, value, _ := strings.Cut(field, "="); getopt.Listed("path dest name", key) {
				launch.Argv = append(launch.Argv, text.With(value))
			}
		}
	}
	p.Launch(launch)
	p.printUnknown(0)
}
