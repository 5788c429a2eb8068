package docker

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

const (
	pidsLimit = 256
	home      = "/root"
	workspace = "/workspace"

	// aptAsRoot keeps apt from changing user, which it cannot without SETUID.
	aptAsRoot = `{ echo 'APT::Sandbox::User "root";' >/etc/apt/apt.conf.d/99herma; } 2>/dev/null` + "\n"
)

// spec is the description of a container, on its way to the engine.
type spec struct {
	client.ContainerCreateOptions
	cfg         *setting.Backend
	volumes     []backend.Volume
	userVolumes int // how many of them, from the first, the user asked for
}

// newSpec applies the settings that need no engine.
func (p *Place) newSpec() (*spec, error) {
	terminal, docker := p.cfg.Terminal, p.cfg.Terminal.Docker
	s := &spec{cfg: p.cfg}
	s.Config = &container.Config{
		Cmd:    []string{"bash", "--norc", "-c", aptAsRoot + remote.Watchdog(terminal.Lifetime)},
		Labels: map[string]string{},
	}
	s.HostConfig = &container.HostConfig{
		AutoRemove:  true,
		CapDrop:     []string{"ALL"},
		CapAdd:      []string{"DAC_OVERRIDE", "CHOWN", "FOWNER"},
		SecurityOpt: []string{"no-new-privileges"},
		Tmpfs:       map[string]string{},
		Resources: container.Resources{
			PidsLimit: new(int64(pidsLimit)),
			NanoCPUs:  int64(terminal.Container.CPU * 1e9),
			Memory:    int64(terminal.Container.MemoryMB) << 20,
		},
	}
	if terminal.Container.DiskMB > 0 {
		s.HostConfig.StorageOpt = map[string]string{"size": fmt.Sprintf("%dm", terminal.Container.DiskMB)}
	}
	if docker.RunAsHostUser && os.Getuid() >= 0 {
		s.Config.User = fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
	}
	s.Config.Env = []string{"HOME=" + home}
	for _, name := range slices.Sorted(maps.Keys(docker.Env)) {
		s.Config.Env = append(s.Config.Env, name+"="+docker.Env[name])
	}
	if docker.ShmSize != "" {
		size, err := units.RAMInBytes(docker.ShmSize)
		if err != nil {
			return nil, fmt.Errorf("terminal.docker_shm_size: %w", err)
		}
		s.HostConfig.ShmSize = size
	}
	if err := s.addUserSettings(); err != nil {
		return nil, err
	}
	s.userVolumes = len(s.volumes)
	if !docker.Network || !terminal.Network {
		s.HostConfig.NetworkMode = "none"
	}
	return s, p.addFolders(s)
}

// addFolders mounts herma's own folders wherever the user has mounted nothing.
func (p *Place) addFolders(s *spec) error {
	if p.cfg.Terminal.Docker.MountCwd {
		if !filepath.IsAbs(p.options.Dir) || strings.Contains(p.options.Dir[len(filepath.VolumeName(p.options.Dir)):], ":") {
			return fmt.Errorf("terminal.docker_mount_cwd_to_workspace: Docker cannot mount %q", p.options.Dir)
		}
		s.bind(backend.Volume{Source: p.options.Dir, Target: workspace})
	}
	if p.cfg.Terminal.Container.Persistent {
		s.bind(backend.Volume{Source: filepath.Join(p.dir, "home"), Target: home})
		s.bind(backend.Volume{Source: filepath.Join(p.dir, "workspace"), Target: workspace})
	} else {
		s.tmpfs(workspace, "rw,exec,size=10g,mode=1777")
		s.tmpfs("/home", "rw,exec,size=1g,mode=1777")
		s.tmpfs(home, "rw,exec,size=1g,mode=1777")
	}
	s.bind(backend.Volume{Source: p.stage(), Target: home + "/.hermes", Options: "ro"})
	s.tmpfs("/tmp", "rw,nosuid,exec,size=512m")
	s.tmpfs("/var/tmp", "rw,noexec,nosuid,size=256m")
	return nil
}

func (s *spec) taken(target string) bool {
	_, isTmpfs := s.HostConfig.Tmpfs[target]
	return isTmpfs || slices.ContainsFunc(s.volumes, func(v backend.Volume) bool { return path.Clean(v.Target) == target })
}

func (s *spec) tmpfs(target, options string) {
	if !s.taken(target) {
		s.HostConfig.Tmpfs[target] = options
	}
}

func (s *spec) bind(volume backend.Volume) {
	if !s.taken(volume.Target) {
		s.mount(volume)
	}
}

func (s *spec) mount(volume backend.Volume) {
	s.volumes = append(s.volumes, volume)
	if volume.Source != "" {
		s.HostConfig.Binds = append(s.HostConfig.Binds, strings.TrimSuffix(volume.Source+":"+volume.Target+":"+volume.Options, ":"))
		return
	}
	if s.Config.Volumes == nil {
		s.Config.Volumes = map[string]struct{}{}
	}
	s.Config.Volumes[volume.Target] = struct{}{}
}

// fitImage applies what depends on the image, and reports whether it runs as root.
func (s *spec) fitImage(image image) (root bool) {
	s.Config.Image = image.id
	if s.Config.Entrypoint != nil {
		image.entrypoint = s.Config.Entrypoint
	}
	if s.Config.User != "" {
		image.user = s.Config.User
	}
	user, _, _ := strings.Cut(image.user, ":")
	root = user == "" || user == "root" || user == "0"
	// Only an entrypoint can be there to drop privileges.
	if root && strings.Join(image.entrypoint, "") != "" {
		s.HostConfig.CapAdd = append(s.HostConfig.CapAdd, "SETUID", "SETGID")
	}
	if s.HostConfig.Init == nil {
		s.HostConfig.Init = new(!image.s6())
	}
	if image.s6() {
		s.tmpfs("/run", "rw,exec,nosuid,size=64m")
	}
	s.tmpfs("/run", "rw,noexec,nosuid,size=64m")
	return root
}

// fitEngine drops the limits that the engine lacks, and names them.
func (s *spec) fitEngine(info system.Info) (dropped []string) {
	limits := &s.HostConfig.Resources
	if info.NCPU > 0 {
		limits.NanoCPUs = min(limits.NanoCPUs, int64(info.NCPU)*1e9)
	}
	if limits.NanoCPUs > 0 && !info.CPUCfsQuota {
		limits.NanoCPUs, dropped = 0, append(dropped, "CPU")
	}
	if limits.Memory > 0 && !info.MemoryLimit {
		limits.Memory, limits.MemorySwap, dropped = 0, 0, append(dropped, "memory")
	}
	if !info.PidsLimit {
		limits.PidsLimit, dropped = nil, append(dropped, "process")
	}
	return dropped
}
