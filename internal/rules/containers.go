package rules

import (
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const containerPrograms = "docker podman nerdctl docker-compose podman-compose"

var containerRules = []Rule{
	{
		ID: "container.remove-volume", Title: "Removes container volumes", Destroys: true,
		Reason: "Databases and uploads live in volumes, and there is no bin.", Safer: "Leave out -v, or name the one volume.",
		Classes:  []string{"docker/podman volume rm/prune (volume data destruction)"},
		Hit:      []string{"docker volume rm db", "docker volume prune -f", "docker compose -f a.yml down -v", "docker-compose down --volumes", "docker system prune --volumes"},
		Miss:     []string{"docker volume ls", "docker compose down", "docker run -v a:/b alpine true"},
		programs: containerPrograms,
		onCall: onContainer(func(c *call, command *programs.ContainerCommand, args *getopt.Args) *match {
			verb := args.Operand(0)
			return c.when(verb == "volume" && getopt.Listed("rm remove prune", args.Operand(1)) ||
				(verb == "down" && command.Compose || verb == "rm" || args.Operand(1) == "prune") && args.Has("-v --volumes") && verb != "run" && verb != "exec")
		}),
	},
	{
		ID: "container.prune", Title: "Removes all unused containers or images", Destroys: true,
		Reason:   "It takes other projects' too, and what stopped containers hold.",
		Classes:  []string{"docker/podman container/system prune, podman system reset (deletes stopped containers and unused data)"},
		Hit:      []string{"docker system prune -af", "docker container prune", "docker image prune -a", "podman system reset", "docker rmi -f $(docker images -q)"},
		Miss:     []string{"docker rmi shop:old", "docker system df", "docker run alpine prune"},
		programs: containerPrograms,
		onCall: onContainer(func(c *call, _ *programs.ContainerCommand, args *getopt.Args) *match {
			removesImages := args.Operand(0) == "rmi" || args.Operand(0) == "image" && args.Operand(1) == "rm"
			return c.when(getopt.Listed("system container image builder buildx network pod", args.Operand(0)) && getopt.Listed("prune reset", args.Operand(1)) ||
				removesImages && (args.Has("-a --all") || anyWord(args.Operands, word.IsUnknown)))
		}),
	},
	{
		ID: "container.remove", Title: "Removes a container", Destroys: true,
		Reason:  "What it holds outside its volumes is lost.",
		Classes: []string{"docker/podman rm (container destruction)", "docker compose rm (container destruction)"},
		Hit:     []string{"docker rm -f web", "docker container rm web", "docker compose rm", "docker stack rm shop"}, Miss: []string{"docker run --rm alpine true", "docker rmi old"},
		programs: containerPrograms,
		onCall: onContainer(func(c *call, _ *programs.ContainerCommand, args *getopt.Args) *match {
			return c.when(getopt.Listed("rm remove", args.Operand(0)) || getopt.Listed("stack service pod machine", args.Operand(0)) && args.Operand(1) == "rm")
		}),
		phrases: []phrase{{"docker", "swarm leave --force|-f"}},
	},
	{
		ID: "container.stop", Title: "Stops or restarts containers",
		Traits:   action.OnlyInterrupts,
		Reason:   "Whatever they serve is interrupted.",
		Classes:  []string{"docker restart/stop/kill (container lifecycle)", "docker compose restart/stop/kill/down (container lifecycle)"},
		Hit:      []string{"docker stop web", "docker compose down", "docker --log-level debug kill web", "docker container restart web", "docker-compose -p a stop"},
		Miss:     []string{"docker ps", "docker compose up -d", "docker logs stop", "docker run --restart always alpine"},
		programs: containerPrograms,
		onCall: onContainer(func(c *call, command *programs.ContainerCommand, args *getopt.Args) *match {
			m := c.when(getopt.Listed("stop restart kill down", args.Operand(0)))
			if command.Compose {
				return m.as("docker compose restart/stop/kill/down (container lifecycle)")
			}
			return m.as("docker restart/stop/kill (container lifecycle)")
		}),
	},
	{
		ID: "container.other-daemon", Title: "Talks to another container daemon",
		Traits: action.OnlyInterrupts,
		Reason: "Commands that look local then act on another machine.",
		Classes: []string{"docker with remote daemon redirect (-H/--host)", "docker with daemon redirect (--context: alternate daemon)",
			"docker context use (switches default daemon for future commands)", "podman with remote daemon redirect (--url/--connection/--identity)",
			"podman remote mode (-r/--remote: remote daemon)", "docker/podman daemon redirect via environment (DOCKER_HOST/CONTAINER_HOST)"},
		Hit: []string{"docker -H tcp://b:2375 ps", "docker --context=prod ps", "docker context use prod", "podman -r ps", "podman --url ssh://h ps",
			"DOCKER_HOST=tcp://b docker ps", "export DOCKER_CONTEXT=prod", "env CONTAINER_HOST=ssh://h podman ps"},
		Miss:     []string{"docker run -h name alpine", "docker context ls", "DOCKER_HOST= docker ps", "echo DOCKER_HOST=x", "docker run -e DOCKER_HOST=x alpine"},
		programs: containerPrograms + " " + shell.Assign, onCall: redirectsDaemon,
	},
	{
		ID: "container.host-access", Title: "Gives a container the whole host", Destroys: true,
		InSkill: Threat{High, "privilege_escalation"},
		Reason:  "What runs inside can then change anything on this machine.", Safer: "Mount only the project.",
		Hit:      []string{"docker run -v /:/host alpine true", "docker run --privileged alpine true", "docker run -v ~:/h alpine true"},
		Miss:     []string{"docker run -v $PWD:/src alpine true", "docker run -v /:/host:ro alpine true", "docker run alpine echo --privileged"},
		programs: containerPrograms, onCall: exposesHost,
	},
}

func onContainer(test func(*call, *programs.ContainerCommand, *getopt.Args) *match) func(*call) *match {
	return func(c *call) *match {
		command := programs.ParseContainer(c.Name, c.Args())
		args := getopt.Spec{Values: "-t -s --time --timeout --signal --filter --rmi"}.Parse(command.Words)
		if c.isDryRun() {
			return nil
		}
		return test(c, &command, &args)
	}
}

func redirectsDaemon(c *call) *match {
	if c.Name == shell.Assign {
		name, value, _ := strings.Cut(c.Args()[0].Text, "=")
		return c.assignment(value != "" && getopt.Listed("DOCKER_HOST DOCKER_CONTEXT CONTAINER_HOST CONTAINER_CONNECTION", name)).
			as("docker/podman daemon redirect via environment (DOCKER_HOST/CONTAINER_HOST)")
	}
	switch global := programs.ParseContainer(c.Name, c.Args()).Global; {
	case global.HasExactly("-H --host"):
		return c.whole().as("docker with remote daemon redirect (-H/--host)")
	case global.HasExactly("--url --connection --identity"), global.HasExactly("-c") && c.Name == "podman":
		return c.whole().as("podman with remote daemon redirect (--url/--connection/--identity)")
	case global.HasExactly("-c --context"):
		return c.whole().as("docker with daemon redirect (--context: alternate daemon)")
	case global.HasExactly("-r --remote"):
		return c.whole().as("podman remote mode (-r/--remote: remote daemon)")
	}
	return c.when(c.says("context use") || c.says("system connection default")).as("docker context use (switches default daemon for future commands)")
}

func exposesHost(c *call) *match {
	command := programs.ParseContainer(c.Name, c.Args())
	if len(command.Words) == 0 || command.Words[0].Text != "run" && command.Words[0].Text != "create" {
		return nil
	}
	args := programs.ContainerRunOptions(command.Words[1:])
	return c.when(args.HasExactly("--privileged") || anyWord(args.Values("-v --volume --mount"), func(mount string) bool {
		source, rest, _ := strings.Cut(mount, ":")
		for field := range strings.SplitSeq(mount, ",") {
			if key, value, _ := strings.Cut(field, "="); key == "source" || key == "src" {
				source, rest = value, mount
			}
		}
		readOnly := strings.Contains(rest, ":ro") || strings.Contains(rest, "readonly")
		return !readOnly && strings.HasPrefix(source, "/") && (c.Paths.HoldsHome(word.Abs("/", source)) || source == "/etc")
	}))
}
