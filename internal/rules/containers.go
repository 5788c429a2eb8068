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
		ID: "container.prune", Title: "Removes all unused containers or images", Destroys: true,
		Reason:   "It takes other projects' too, and what stopped containers hold.",
		Classes:  []string{"docker/podman container/system prune, podman system reset (deletes stopped containers and unused data)"},
		Hit:      []string{"docker rmi -f $(docker images -q)"},
		Miss:     []string{"docker rmi shop:old"},
		programs: containerPrograms,
		onCall: func(c *call) *match {
			return c.when((c.says("rmi") || c.says("image rm")) && anyWord(c.parse("").Operands, word.IsUnknown))
		},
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
