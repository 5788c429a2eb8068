package backend

import (
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/setting"
)

func dockerConfig(docker setting.Docker) *setting.Backend {
	return &setting.Backend{
		Home:     setting.Home{User: "/home/me", Root: "/home/me/.hermes", Dir: "/home/me/.hermes"},
		Terminal: setting.Terminal{Backend: setting.BackendDocker, Docker: docker},
	}
}

func TestIsolatedByBackend(t *testing.T) {
	for name, want := range map[string]bool{
		"local": false, "ssh": false, "": false, "other": false,
		"docker": true, "singularity": true, "modal": true, "daytona": true, "vercel_sandbox": true,
	} {
		if got := Isolated(&setting.Backend{Terminal: setting.Terminal{Backend: name}}); got != want {
			t.Errorf("%q: %v", name, got)
		}
	}
	if Isolated(dockerConfig(setting.Docker{MountCwd: true})) {
		t.Error("isolated with the working directory mounted")
	}
}

func TestIsolatedByVolume(t *testing.T) {
	for want, volumes := range map[bool][]string{
		true: {"/data:/data:ro", "~/code:/code:ro,z", "cache:/cache", "/scratch", "/runs:/runs:ro", `C:\data:/data:ro`},
		false: {
			"/data:/data", "/data:/data:rw", "/data:/data:ro,rw", "/data:/ro", "~/code:/code", "./code:/code:ro", ".:/code",
			"$HOME:/home", `C:\data:/data`, "", "a:b", "/a:/b:ro:more", "/srv/agent.sock:/s:ro", "/var/run:/r:ro", "/var:/v:ro",
			"/:/host:ro", "/data/../run/user:/r:ro", "~:/h:ro", "~/.hermes/.env:/e:ro", "~/.hermes/sandboxes/x:/x",
		},
	} {
		for _, volume := range volumes {
			if got := Isolated(dockerConfig(setting.Docker{Volumes: []string{volume}})); got != want {
				t.Errorf("%q: %v", volume, got)
			}
		}
	}
}

func TestIsolatedByArguments(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			"--cpus 2 -m=1g -eA=b", "--network=none", "--net backend", "--read-only --init", "--privileged=false", "--gpus all",
			"-e --privileged", "--cap-add cap_setuid", "-v /data:/data:ro", "--mount type=bind,src=/data,dst=/data,readonly",
			"--mount src=cache,dst=/cache", "--security-opt no-new-privileges",
		},
		false: {
			"--privileged", "--init --privileged", "--privileged=1", "--network host", "--net=container:db", "--network name=host",
			"--network 3f9a", "--pid=host", "--cap-add SYS_ADMIN", "--cap-add=ALL", "--device /dev/sda", "--volumes-from db",
			"--security-opt seccomp=unconfined", "-v/data:/data", "--volume=/data:/data", "--mount type=bind,src=/data,dst=/data",
			"--mount type=bind,src=/data,dst=/data,ro,ro=false", "--mount dst=/d,volume-opt=device=/", "--mount src=/data,dst=/d,ro",
			"--new-option x", "-it", "stray", "--cpus", "--",
		},
	} {
		for _, line := range lines {
			if got := Isolated(dockerConfig(setting.Docker{ExtraArgs: strings.Fields(line)})); got != want {
				t.Errorf("%q: %v", line, got)
			}
		}
	}
}
