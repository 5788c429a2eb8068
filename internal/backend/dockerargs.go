package backend

import (
	"fmt"
	"path"
	"strings"
)

// DockerFlag is one option of terminal.docker_extra_args, by its long name.
// A switch has the value "true" or "false".
type DockerFlag struct{ Name, Value string }

// ParseDockerArgs reads arguments as `docker run` does. It is the one reading
// that both [Isolated] and the Docker backend use.
func ParseDockerArgs(args []string) ([]DockerFlag, error) {
	var flags []DockerFlag
	for i := 0; i < len(args); i++ {
		name, value, joined := splitDockerFlag(args[i])
		switch {
		case name == "":
			return nil, fmt.Errorf("argument %d is not an option that herma knows", i+1)
		case name == "privileged" || name == "read-only" || name == "init" || name == "rm":
			if !joined {
				value = "true"
			}
			if value != "true" && value != "false" {
				return nil, fmt.Errorf("--%s takes true or false", name)
			}
		case !joined:
			if i++; i == len(args) {
				return nil, fmt.Errorf("%q has no value, or is not an option that herma knows", args[i-1])
			}
			value = args[i]
		}
		flags = append(flags, DockerFlag{name, value})
	}
	return flags, nil
}

func splitDockerFlag(arg string) (name, value string, joined bool) {
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		name, value, joined = strings.Cut(long, "=")
		if name == "net" {
			name = "network"
		}
		return name, value, joined
	}
	if len(arg) < 2 {
		return "", "", false
	}
	short := map[string]string{
		"-e": "env", "-h": "hostname", "-l": "label", "-m": "memory", "-p": "publish", "-u": "user", "-v": "volume",
	}
	return short[arg[:2]], strings.TrimPrefix(arg[2:], "="), len(arg) > 2
}

// Volume is a mount of a Docker container.
type Volume struct {
	Source   string // a host path, a volume's name, or "" for a new volume
	Target   string
	Options  string // as written after the second colon
	ReadOnly bool
}

// OnHost reports whether the source is a path of the host.
func (v Volume) OnHost() bool { return strings.ContainsAny(v.Source, `/\`) }

// ParseVolume reads a mount as `docker run -v` does, with ~ standing for home.
func ParseVolume(text, home string) (Volume, error) {
	drive := ""
	if len(text) > 2 && text[1:3] == `:\` {
		drive, text = text[:2], text[2:]
	}
	var v Volume
	switch parts := strings.Split(text, ":"); len(parts) {
	case 1:
		v.Target = parts[0]
	case 2:
		v.Source, v.Target = drive+parts[0], parts[1]
	case 3:
		v.Source, v.Target, v.Options = drive+parts[0], parts[1], parts[2]
	}
	if v.Source == "~" || strings.HasPrefix(v.Source, "~/") {
		v.Source = home + v.Source[1:]
	}
	if !path.IsAbs(v.Target) {
		return Volume{}, fmt.Errorf("%q is not SOURCE:/TARGET[:OPTIONS]", drive+text)
	}
	if drive == "" && v.Source != "" && !path.IsAbs(v.Source) && (v.OnHost() || strings.ContainsAny(v.Source[:1], ".~$")) {
		return Volume{}, fmt.Errorf("%q is neither an absolute path nor a volume's name", v.Source)
	}
	options := "," + v.Options + ","
	v.ReadOnly = strings.Contains(options, ",ro,") && !strings.Contains(options, ",rw,")
	return v, nil
}

// ParseMount reads the value of `docker run --mount`, for binds and volumes.
func ParseMount(text, home string) (Volume, error) {
	kind, source, target, mode := "volume", "", "", "rw"
	for field := range strings.SplitSeq(text, ",") {
		switch key, value, _ := strings.Cut(field, "="); {
		case key == "type" && (value == "bind" || value == "volume"):
			kind = value
		case key == "source" || key == "src":
			source = value
		case key == "target" || key == "destination" || key == "dst":
			target = value
		case (key == "readonly" || key == "ro") && (field == key || value == "true" || value == "1"):
			mode = "ro"
		case (key == "readonly" || key == "ro") && (value == "false" || value == "0"):
			mode = "rw"
		default:
			return Volume{}, fmt.Errorf("herma does not know the mount field %q", field)
		}
	}
	v, err := ParseVolume(source+":"+target+":"+mode, home)
	if err == nil && v.OnHost() != (kind == "bind") {
		return Volume{}, fmt.Errorf("%q is not the source of a %s mount", source, kind)
	}
	return v, err
}
