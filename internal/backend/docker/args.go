package docker

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/docker/go-connections/nat"
	"github.com/docker/go-units"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/herma-guard/herma/internal/backend"
)

func (s *spec) addUserSettings() error {
	for _, volume := range s.cfg.Terminal.Docker.Volumes {
		if err := s.apply("volume", volume); err != nil {
			return fmt.Errorf("terminal.docker_volumes: %w", err)
		}
	}
	flags, err := backend.ParseDockerArgs(s.cfg.Terminal.Docker.ExtraArgs)
	if err != nil {
		return fmt.Errorf("terminal.docker_extra_args: %w", err)
	}
	for _, flag := range flags {
		if err := s.apply(flag.Name, flag.Value); err != nil {
			return fmt.Errorf("terminal.docker_extra_args: --%s: %w", flag.Name, err)
		}
	}
	return nil
}

// apply does what one option of `docker run` does.
func (s *spec) apply(name, value string) error {
	host := s.HostConfig
	lists := map[string]*[]string{
		"add-host": &host.ExtraHosts, "cap-add": &host.CapAdd, "cap-drop": &host.CapDrop, "dns-search": &host.DNSSearch,
		"group-add": &host.GroupAdd, "security-opt": &host.SecurityOpt, "volumes-from": &host.VolumesFrom,
	}
	texts := map[string]*string{
		"cpuset-cpus": &host.CpusetCpus, "hostname": &s.Config.Hostname, "ipc": (*string)(&host.IpcMode),
		"network": (*string)(&host.NetworkMode), "pid": (*string)(&host.PidMode), "runtime": &host.Runtime,
		"user": &s.Config.User, "userns": (*string)(&host.UsernsMode), "uts": (*string)(&host.UTSMode),
	}
	sizes := map[string]*int64{"memory": &host.Memory, "memory-swap": &host.MemorySwap, "shm-size": &host.ShmSize}
	switches := map[string]*bool{"privileged": &host.Privileged, "read-only": &host.ReadonlyRootfs, "rm": new(bool)}
	var err error
	switch {
	case lists[name] != nil:
		*lists[name] = append(*lists[name], value)
	case texts[name] != nil:
		*texts[name] = value
	case name == "memory-swap" && value == "-1":
		host.MemorySwap = -1
	case sizes[name] != nil:
		*sizes[name], err = units.RAMInBytes(value)
	case switches[name] != nil:
		*switches[name] = value == "true"
	default:
		err = s.applyCompound(name, value)
	}
	return err
}

func (s *spec) applyCompound(name, value string) (err error) {
	host := s.HostConfig
	switch name {
	case "volume", "mount":
		return s.addMount(name, value)
	case "tmpfs":
		target, options, _ := strings.Cut(value, ":")
		host.Tmpfs[target] = options
	case "env":
		if !strings.Contains(value, "=") {
			return errors.New("give NAME=value, or list the name in terminal.docker_forward_env")
		}
		s.Config.Env = append(s.Config.Env, value)
	case "label":
		key, text, _ := strings.Cut(value, "=")
		s.Config.Labels[key] = text
	case "entrypoint":
		s.Config.Entrypoint = []string{value}
	case "init":
		host.Init = new(value == "true")
	case "platform":
		parts := strings.Split(value+"//", "/")
		s.Platform = &ocispec.Platform{OS: parts[0], Architecture: parts[1], Variant: parts[2]}
	case "cpus":
		cpus, err := strconv.ParseFloat(value, 64)
		host.NanoCPUs = int64(cpus * 1e9)
		return err
	case "pids-limit":
		*host.PidsLimit, err = strconv.ParseInt(value, 10, 64)
	case "ulimit":
		limit, err := units.ParseUlimit(value)
		host.Ulimits = append(host.Ulimits, limit)
		return err
	case "dns":
		address, err := netip.ParseAddr(value)
		host.DNS = append(host.DNS, address)
		return err
	case "device":
		host.Devices = append(host.Devices, device(value))
	case "gpus":
		return s.addGPUs(value)
	case "publish":
		return s.publish(value)
	default:
		return errors.New("herma does not know this option: remove it")
	}
	return err
}

func (s *spec) addMount(name, value string) error {
	parse := backend.ParseVolume
	if name == "mount" {
		parse = backend.ParseMount
	}
	volume, err := parse(value, s.cfg.Home.User)
	if err == nil {
		s.mount(volume)
	}
	return err
}

// device reads HOST[:CONTAINER][:PERMISSIONS].
func device(value string) container.DeviceMapping {
	parts := strings.Split(value, ":")
	mapping := container.DeviceMapping{PathOnHost: parts[0], PathInContainer: parts[0], CgroupPermissions: "rwm"}
	for _, part := range parts[1:] {
		if strings.HasPrefix(part, "/") {
			mapping.PathInContainer = part
		} else {
			mapping.CgroupPermissions = part
		}
	}
	return mapping
}

func (s *spec) addGPUs(value string) (err error) {
	request := container.DeviceRequest{Capabilities: [][]string{{"gpu"}}}
	if ids, ok := strings.CutPrefix(strings.Trim(value, `"`), "device="); ok {
		request.DeviceIDs = strings.Split(ids, ",")
	} else if value == "all" {
		request.Count = -1
	} else if request.Count, err = strconv.Atoi(value); err != nil {
		return errors.New("give all, a number or device=IDS")
	}
	s.HostConfig.DeviceRequests = append(s.HostConfig.DeviceRequests, request)
	return nil
}

func (s *spec) publish(value string) error {
	mappings, err := nat.ParsePortSpec(value)
	if s.Config.ExposedPorts == nil {
		s.Config.ExposedPorts, s.HostConfig.PortBindings = network.PortSet{}, network.PortMap{}
	}
	for _, mapping := range mappings {
		port, err := network.ParsePort(string(mapping.Port))
		if err != nil {
			return err
		}
		address, _ := netip.ParseAddr(mapping.Binding.HostIP) // checked above; none means every address
		s.Config.ExposedPorts[port] = struct{}{}
		s.HostConfig.PortBindings[port] = append(s.HostConfig.PortBindings[port], network.PortBinding{HostIP: address, HostPort: mapping.Binding.HostPort})
	}
	return err
}
