package backend

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/setting"
)

// Isolated reports whether commands run behind a boundary that keeps them from
// changing the host. It reads only the settings, and what it does not
// understand is not isolated.
func Isolated(cfg *setting.Backend) bool {
	switch cfg.Terminal.Backend {
	case setting.BackendSingularity, setting.BackendModal, setting.BackendDaytona, setting.BackendVercel:
		return true
	case setting.BackendDocker:
		return dockerIsolated(cfg.Terminal.Docker, cfg.Home)
	}
	return false
}

func dockerIsolated(docker setting.Docker, home setting.Home) bool {
	flags, err := ParseDockerArgs(docker.ExtraArgs)
	if err != nil || docker.MountCwd {
		return false
	}
	for _, volume := range docker.Volumes {
		flags = append(flags, DockerFlag{"volume", volume})
	}
	return !slices.ContainsFunc(flags, func(flag DockerFlag) bool { return !keepsBoundary(flag, home) })
}

func keepsBoundary(flag DockerFlag, home setting.Home) bool {
	switch flag.Name {
	case "add-host", "cap-drop", "cpus", "cpuset-cpus", "dns", "dns-search", "entrypoint", "env", "gpus", "group-add",
		"hostname", "init", "label", "memory", "memory-swap", "pids-limit", "platform", "publish", "read-only", "rm",
		"shm-size", "tmpfs", "ulimit", "user":
		return true
	case "privileged":
		return flag.Value == "false"
	case "network":
		return flag.Value == "none" || flag.Value == "bridge" || isNetworkName(flag.Value)
	case "cap-add":
		name := strings.TrimPrefix(strings.ToUpper(flag.Value), "CAP_")
		return slices.Contains([]string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID"}, name)
	case "security-opt":
		return slices.Contains([]string{"no-new-privileges", "no-new-privileges:true", "no-new-privileges=true"}, flag.Value)
	case "runtime":
		return slices.Contains([]string{"crun", "kata", "nvidia", "runc", "runsc"}, flag.Value)
	case "volume":
		volume, err := ParseVolume(flag.Value, home.User)
		return err == nil && volume.Harmless(home)
	case "mount":
		volume, err := ParseMount(flag.Value, home.User)
		return err == nil && volume.Harmless(home)
	}
	return false
}

// isNetworkName rejects the host's network, another container's, and an id,
// which could stand for either.
func isNetworkName(value string) bool {
	return !strings.EqualFold(value, "host") && !strings.ContainsAny(value, ":=,/") && strings.Trim(value, "0123456789abcdef") != ""
}

// Harmless reports whether a mount keeps the boundary. Some read-only ones do
// not: a command can still use a socket or a device, or read herma's secrets.
func (v Volume) Harmless(home setting.Home) bool {
	if !v.OnHost() {
		return true
	}
	source := path.Clean(filepath.ToSlash(v.Source))
	if !v.ReadOnly || strings.HasSuffix(source, ".sock") || strings.HasSuffix(source, ".socket") {
		return false
	}
	user := filepath.ToSlash(home.User)
	for _, dir := range []string{
		"/dev", "/proc", "/run", "/sys", "/var/run", "/private/var/run", "/tmp/.X11-unix",
		user + "/.colima", user + "/.docker", user + "/.ssh", filepath.ToSlash(home.Root), filepath.ToSlash(home.Dir),
	} {
		if dir != "" && (word.Within(source, dir) || word.Within(dir, source)) {
			return false
		}
	}
	return true
}
