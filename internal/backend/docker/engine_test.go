package docker

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/system"

	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/remote"
)

func TestFindHost(t *testing.T) {
	contexts := t.TempDir()
	backendtest.Write(t, filepath.Join(contexts, "config.json"), `{"currentContext":"vm"}`)
	backendtest.Write(t, fmt.Sprintf("%s/contexts/meta/%x/meta.json", contexts, sha256.Sum256([]byte("vm"))), `{"Endpoints":{"docker":{"Host":"unix:///vm.sock"}}}`)
	for _, c := range []struct{ variable, socket, want string }{
		{"DOCKER_HOST=unix:///a", "/var/run/docker.sock", "unix:///a"},
		{"DOCKER_CONFIG=" + contexts, "/var/run/docker.sock", "unix:///vm.sock"},
		{"XDG_RUNTIME_DIR=/x", "/x/podman/podman.sock", "unix:///x/podman/podman.sock"},
		{"DOCKER_CONTEXT=gone", "/var/run/docker.sock", "docker context use"},
		{"A=b", "", "start Docker"},
	} {
		got, err := findHost(backendtest.Settings(t, c.variable), func(file string) bool { return file == c.socket })
		if !strings.Contains(fmt.Sprint(got, err), c.want) {
			t.Errorf("%s: %q, %v", c.variable, got, err)
		}
	}
}

// No registry is at hand, so a stand-in engine plays a pull's messages.
func TestPullShowsProgressAndItsFailure(t *testing.T) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		switch {
		case strings.HasSuffix(r.URL.Path, "/images/create"):
			login, _ := base64.URLEncoding.DecodeString(r.Header.Get("X-Registry-Auth"))
			if !strings.Contains(string(login), `"username":"me","password":"word"`) {
				t.Errorf("login %s", login)
			}
			fmt.Fprintln(w, `{"id":"ab","status":"Downloading","progressDetail":{"current":1000,"total":4000}}`)
			fmt.Fprintln(w, `{"id":"ab","status":"Pull complete\u001b[2J"}{"errorDetail":{"message":"no space left"}}`)
		case strings.Contains(r.URL.Path, "/images/"):
			http.NotFound(w, r)
		default:
			fmt.Fprintln(w, "{}")
		}
	}))
	defer engine.Close()
	cfg := backendtest.Settings(t, "DOCKER_HOST=tcp://"+engine.Listener.Addr().String(), "TERMINAL_DOCKER_IMAGE=images.test/box")
	backendtest.Write(t, filepath.Join(cfg.Home.User, ".docker/config.json"), `{"auths":{"images.test":{"auth":"bWU6d29yZA=="}}}`)
	notices := &backendtest.Notices{}
	place, err := New(cfg, remote.Options{Session: "s", Notices: notices})
	if err != nil {
		t.Fatal(err)
	}
	if err := place.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "no space left") || !strings.Contains(err.Error(), "docker pull") {
		t.Errorf("Start = %v", err)
	}
	if want := "herma: pulling images.test/box\nherma: ab Downloading 1kB of 4kB\nherma: ab Pull complete [2J\n"; notices.String() != want {
		t.Errorf("notices: %q", notices)
	}
}

func specOf(t *testing.T, args string) (*spec, error) {
	cfg := backendtest.Settings(t)
	cfg.Terminal.Docker.ExtraArgs = strings.Fields(args)
	return (&Place{cfg: cfg}).newSpec()
}

func TestExtraArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-p 127.0.0.1:81:80": `"80/tcp":[{"HostIp":"127.0.0.1","HostPort":"81"}]`, "--gpus all": `"Count":-1`,
		"--gpus device=0,1": `"DeviceIDs":["0","1"]`, "-m 1k": `"Memory":1024`, "--cpus=1.5": `"NanoCpus":1500000000`,
		"--dns ::1": `"Dns":["::1"]`, "--read-only": `"ReadonlyRootfs":true`, "--platform linux/arm64": `"architecture":"arm64"`,
		"--device /dev/a:r": `"PathInContainer":"/dev/a","CgroupPermissions":"r"`, "--mount type=bind,src=/a,dst=/b,ro": `"/a:/b:ro"`,
		"--unheard-of 1": "--unheard-of: herma does not know", "-m much": "--memory: invalid", "-e SECRET": "docker_forward_env",
		"-v ./a:/a": "neither an absolute path", "-p x": "--publish: invalid", "--gpus some": "give all",
	} {
		s, err := specOf(t, args)
		got := []byte(fmt.Sprint(err))
		if err == nil {
			got, _ = json.Marshal(s.ContainerCreateOptions)
		}
		if !strings.Contains(string(got), want) {
			t.Errorf("%s: no %s in %s", args, want, got)
		}
	}
}

func TestLimitsThatTheEngineLacksAreNamed(t *testing.T) {
	s, err := specOf(t, "")
	if err != nil {
		t.Fatal(err)
	}
	if got := s.fitEngine(system.Info{}); !slices.Equal(got, []string{"CPU", "memory", "process"}) || s.HostConfig.NanoCPUs != 0 {
		t.Errorf("dropped %v", got)
	}
}

func TestLoginsAreFoundWhereDockerStoresThem(t *testing.T) {
	helper := filepath.Join(t.TempDir(), "docker-credential-safe")
	if err := os.WriteFile(helper, []byte("#!/bin/sh\nread host\necho '{\"Username\":\"<token>\",\"Secret\":\"for-'$host'\"}'"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(helper))
	var settings clientConfig
	if err := json.Unmarshal([]byte(`{"auths":{"https://index.docker.io/v1/":{"auth":"bWU6d29yZA=="}},"credHelpers":{"images.test":"safe"}}`), &settings); err != nil {
		t.Fatal(err)
	}
	for image, want := range map[string]string{
		"debian:13": `"me"`, "me/box": `"me"`, "docker.io/me/box": `"me"`, "images.test/box": `"identitytoken":"for-images.test"`, "other.test/box": "",
	} {
		if got, _ := base64.URLEncoding.DecodeString(login(t.Context(), settings, image)); !strings.Contains(string(got), want) || want == "" && len(got) > 0 {
			t.Errorf("%s: got %s", image, got)
		}
	}
}
