package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/herma-guard/herma/internal/setting"
)

const reachTimeout = 15 * time.Second

// findHost returns the engine's address as the docker and podman commands would.
func findHost(cfg *setting.Backend, exists func(string) bool) (string, error) {
	if host := cmp.Or(cfg.Env.Get("DOCKER_HOST"), cfg.Env.Get("CONTAINER_HOST")); host != "" {
		return host, nil
	}
	if name := cmp.Or(cfg.Env.Get("DOCKER_CONTEXT"), readClientConfig(cfg).CurrentContext, "default"); name != "default" {
		return contextHost(cfg, name)
	}
	if runtime.GOOS == "windows" {
		return client.DefaultDockerHost, nil
	}
	sockets := []string{"/var/run/docker.sock", filepath.Join(cfg.Home.User, ".docker/run/docker.sock")}
	if dir := cfg.Env.Get("XDG_RUNTIME_DIR"); dir != "" {
		sockets = append(sockets, filepath.Join(dir, "docker.sock"), filepath.Join(dir, "podman/podman.sock"))
	}
	for _, socket := range append(sockets, "/run/podman/podman.sock") {
		if exists(socket) {
			return "unix://" + socket, nil
		}
	}
	return "", errors.New("found no Docker or Podman socket: start Docker, or run `systemctl --user start podman.socket`, or set DOCKER_HOST")
}

func clientDir(cfg *setting.Backend) string {
	return cmp.Or(cfg.Env.Get("DOCKER_CONFIG"), filepath.Join(cfg.Home.User, ".docker"))
}

type clientConfig struct {
	CurrentContext string
	CredsStore     string
	CredHelpers    map[string]string
	Auths          map[string]struct {
		Auth          []byte
		IdentityToken string
	}
}

// readClientConfig reads the docker command's settings, which need not exist.
func readClientConfig(cfg *setting.Backend) (settings clientConfig) {
	_ = readJSON(filepath.Join(clientDir(cfg), "config.json"), &settings)
	return settings
}

func contextHost(cfg *setting.Backend, name string) (string, error) {
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	file := filepath.Join(clientDir(cfg), "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte(name))), "meta.json")
	if err := readJSON(file, &meta); err != nil || meta.Endpoints.Docker.Host == "" {
		return "", fmt.Errorf("cannot read the Docker context %q: choose another with `docker context use`, or set DOCKER_HOST", name)
	}
	return meta.Endpoints.Docker.Host, nil
}

func readJSON[T any](file string, value *T) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// connect returns a client of an engine that answers.
func connect(ctx context.Context, cfg *setting.Backend) (*client.Client, system.Info, error) {
	host, err := findHost(cfg, func(file string) bool {
		_, err := os.Stat(file)
		return err == nil
	})
	if err != nil {
		return nil, system.Info{}, err
	}
	if strings.HasPrefix(host, "ssh://") {
		return nil, system.Info{}, errors.New("herma cannot reach Docker over ssh://: forward its socket with `ssh -L`, and set DOCKER_HOST to that")
	}
	options := []client.Opt{client.WithHost(host)}
	if dir := cfg.Env.Get("DOCKER_CERT_PATH"); strings.HasPrefix(host, "tcp://") && dir+cfg.Env.Get("DOCKER_TLS_VERIFY") != "" {
		dir = cmp.Or(dir, clientDir(cfg))
		options = append(options, client.WithTLSClientConfig(filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")))
	}
	engine, err := client.New(options...)
	if err != nil {
		return nil, system.Info{}, fmt.Errorf("%w; check DOCKER_HOST", err)
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	result, err := engine.Info(ctx, client.InfoOptions{})
	if err != nil {
		engine.Close()
		return nil, system.Info{}, fmt.Errorf("cannot reach Docker at %s: start it, give this user access to it, or set DOCKER_HOST (%w)", host, err)
	}
	return engine, result.Info, nil
}
