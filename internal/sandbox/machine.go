package sandbox

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// guardMachine closes the ways under the mounts that need no capability: the
// disks themselves, and the kernel's settings that name a program to run.
func (p *planner) guardMachine(devices string) {
	if p.kernel.seatbelt {
		return
	}
	for _, device := range children(devices) {
		if name := path.Join(devices, device.Name()); device.Type() == fs.ModeDevice && (mayRead(name) || mayWrite(name)) {
			p.hideDevice(p.locate(name))
		}
	}
	for _, entry := range p.entries {
		if isKernelSetting(entry.Path) && os.Geteuid() == 0 {
			p.guard(entry, confine.ReadOnly)
		}
	}
}

func (p *planner) hideDevice(found place) {
	p.cover(found, confine.Hidden)
	p.devices = append(append(p.devices, found.path), found.links...)
}

func isKernelSetting(name string) bool { return word.Below(name, "/proc") || word.Within(name, "/sys") }

// hideSockets hides the daemons that would run a program outside the sandbox.
func (p *planner) hideSockets(env []string) {
	uid := strconv.Itoa(os.Geteuid())
	sockets := []string{
		"/run/docker.sock", "/var/run/docker.sock", "/run/docker", "/run/containerd", "/run/podman", "/run/crio",
		"/run/buildkit", "/run/k3s", "/run/libvirt", "/run/snapd.socket", "/run/dbus", "/run/systemd/private", "/run/screen",
		"/var/lib/lxd/unix.socket", "/var/snap/lxd/common/lxd/unix.socket", "/var/lib/incus/unix.socket",
		"/tmp/.X11-unix", "/tmp/tmux-" + uid,
	}
	for _, name := range [...]string{".colima", ".lima", ".orbstack/run", ".rd/docker.sock"} {
		sockets = append(sockets, path.Join(p.policy.Home, name))
	}
	// A daemon is there whether or not its variable is passed on.
	all := slices.Concat(os.Environ(), env, []string{"XDG_RUNTIME_DIR=/run/user/" + uid})
	for _, variable := range all {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "DOCKER_HOST", "CONTAINER_HOST", "BUILDKIT_HOST":
			sockets = append(sockets, strings.TrimPrefix(value, "unix://"))
		case "TMUX":
			socket, _, _ := strings.Cut(value, ",")
			sockets = append(sockets, socket)
		case "XDG_RUNTIME_DIR":
			for _, name := range [...]string{"bus", "systemd", "docker.sock", "docker", "podman", "buildkit", "libvirt"} {
				sockets = append(sockets, path.Join(value, name))
			}
		}
	}
	for _, socket := range sockets {
		if found := p.locate(socket); path.IsAbs(socket) && !found.shut && !withinAny(found.path, p.approved) {
			p.hideDevice(found)
		}
	}
	for _, variable := range env {
		if socket, ok := strings.CutPrefix(variable, "SSH_AUTH_SOCK="); ok && path.IsAbs(socket) && p.locate(socket).is(fs.ModeSocket) {
			p.agent = p.locate(socket).path
		}
	}
}
