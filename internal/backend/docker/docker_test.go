package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

func settings(t *testing.T, environ ...string) *setting.Backend {
	return backendtest.Settings(t, append([]string{
		"DOCKER_HOST=" + backendtest.Need(t, "HERMA_TEST_DOCKER_HOST"), "TERMINAL_ENV=docker",
		"TERMINAL_DOCKER_IMAGE=" + backendtest.Need(t, "HERMA_TEST_DOCKER_IMAGE"), "TERMINAL_CONTAINER_PERSISTENT=false",
	}, environ...)...)
}

func engineOf(t *testing.T) *client.Client {
	engine, err := client.New(client.WithHost(backendtest.Need(t, "HERMA_TEST_DOCKER_HOST")))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

func containers(t *testing.T, engine *client.Client, session string) []container.Summary {
	found, err := engine.ContainerList(context.Background(), client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", labelSession+"="+session)})
	if err != nil {
		t.Fatal(err)
	}
	return found.Items
}

func open(t *testing.T, cfg *setting.Backend, options remote.Options) backend.Backend {
	if options.Session == "" {
		options.Session = rand.Text()
	}
	place, err := New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	engine := engineOf(t)
	t.Cleanup(func() {
		for _, c := range containers(t, engine, options.Session) {
			if err := remove(context.Background(), engine, c.ID); err != nil {
				t.Error(err)
			}
		}
	})
	return backendtest.Closing(t, remote.New(place, options))
}

// derive makes an image from the test image, with these Dockerfile lines.
func derive(t *testing.T, changes ...string) string {
	engine, session := engineOf(t), rand.Text()
	b := open(t, settings(t), remote.Options{Session: session})
	backendtest.Expect(t, b, `printf '#!/bin/sh\nexec "$@"\n' >/init; chmod 755 /init; cp /init /entry`, "")
	made, err := engine.ContainerCommit(t.Context(), containers(t, engine, session)[0].ID, client.ContainerCommitOptions{Changes: changes})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = engine.ImageRemove(context.Background(), made.ID, client.ImageRemoveOptions{}) })
	return made.ID
}

func TestConformance(t *testing.T) {
	t.Parallel()
	var session string
	backendtest.Suite{
		Open: func(t *testing.T) backend.Backend {
			session = rand.Text()
			return open(t, settings(t), remote.Options{Session: session})
		},
		Released: func(t *testing.T, _ backend.Backend) {
			if left := containers(t, engineOf(t), session); len(left) > 0 {
				t.Errorf("left %v", left)
			}
		},
	}.Run(t)
}

func TestSessions(t *testing.T) {
	backendtest.Sessions{Config: func(t *testing.T) *setting.Backend { return settings(t) }, Open: open, ReadOnly: true}.Run(t)
}

const capabilities = `awk '/^CapBnd/ { print $2 }' /proc/self/status; `

func mountOptions(dir string) string {
	return fmt.Sprintf(`awk '$2 == "%s" { print $3 "," $4 }' /proc/mounts | tr , '\n' | grep -E '^(tmpfs|nosuid|noexec|size)' | xargs; `, dir)
}

func TestHardeningFromInside(t *testing.T) {
	t.Parallel()
	session, notices := rand.Text(), &backendtest.Notices{}
	b := open(t, settings(t, "TERMINAL_CONTAINER_CPU=0.5", "TERMINAL_CONTAINER_MEMORY=128", "TERMINAL_DOCKER_NETWORK=false",
		`TERMINAL_DOCKER_ENV={"SET":"yes"}`, "OPENAI_API_KEY=secret"), remote.Options{Session: session, Notices: notices})
	for text, want := range map[string]string{
		capabilities:                          "000000000000000b\n", // CHOWN, DAC_OVERRIDE, FOWNER
		"grep NoNewPrivs /proc/self/status":   "NoNewPrivs:\t1\n",
		"cat /proc/1/comm; ls /sys/class/net": "docker-init\nlo\n",
		"cd /sys/fs/cgroup; { cat pids/pids.max || cat pids.max; } 2>/dev/null":                  "256\n",
		"cd /sys/fs/cgroup; { cat memory/memory.limit_in_bytes || cat memory.max; } 2>/dev/null": "134217728\n",
		"cd /sys/fs/cgroup; { cat cpu/cpu.cfs_quota_us || cut -d' ' -f1 cpu.max; } 2>/dev/null":  "50000\n",
		mountOptions("/tmp"):                               "tmpfs nosuid size=524288k\n",
		mountOptions("/var/tmp"):                           "tmpfs nosuid noexec size=262144k\n",
		mountOptions("/run"):                               "tmpfs nosuid noexec size=65536k\n",
		mountOptions("/workspace"):                         "tmpfs nosuid size=10485760k\n",
		mountOptions("/root"):                              "tmpfs nosuid size=1048576k\n",
		mountOptions("/dev/shm"):                           "tmpfs nosuid noexec size=1048576k\n",
		"env | cut -d= -f1 | grep -v '^_$' | sort | xargs": "HERMA_JOB HOME HOSTNAME OLDPWD PATH PWD SET SHLVL\n",
	} {
		backendtest.Expect(t, b, strings.TrimSuffix(text, "; "), want)
	}
	engine := engineOf(t)
	made := containers(t, engine, session)
	if len(made) != 1 || made[0].HostConfig.NetworkMode != "none" || made[0].Labels[labelProfile] != "default" {
		t.Fatalf("containers: %+v", made)
	}
	found, err := engine.ContainerInspect(t.Context(), made[0].ID, client.ContainerInspectOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if limited := found.Container.HostConfig.StorageOpt["size"] == "51200m"; limited == strings.Contains(notices.String(), "cannot enforce the disk limit") {
		t.Errorf("disk limited: %v, but the notices are %q", limited, notices)
	}
}

func TestImagesGetOnlyWhatTheyNeed(t *testing.T) {
	for name, c := range map[string]struct {
		changes []string
		want    string
	}{
		"an entrypoint": {[]string{`ENTRYPOINT ["/entry"]`}, "00000000000000cb\ntmpfs nosuid noexec size=65536k\ndocker-init\n"},
		"not root":      {[]string{`ENTRYPOINT ["/entry"]`, "USER 1234"}, "000000000000000b\ntmpfs nosuid noexec size=65536k\ndocker-init\n"},
		"s6":            {[]string{`ENTRYPOINT ["/init"]`}, "00000000000000cb\ntmpfs nosuid size=65536k\nbash\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := open(t, settings(t, "TERMINAL_DOCKER_IMAGE="+derive(t, c.changes...), "TERMINAL_CONTAINER_PERSISTENT=true"), remote.Options{})
			backendtest.Expect(t, b, capabilities+mountOptions("/run")+"cat /proc/1/comm; touch ~/a /workspace/a", c.want)
		})
	}
}

func TestImageWithoutBash(t *testing.T) {
	t.Parallel()
	b := open(t, settings(t, `TERMINAL_DOCKER_ENV={"PATH":"/nowhere"}`), remote.Options{})
	if _, err := b.Info(t.Context()); err == nil || !strings.Contains(err.Error(), "bash") {
		t.Errorf("Info = %v", err)
	}
}

func TestMountsAndExtraArguments(t *testing.T) {
	t.Parallel()
	project, data := t.TempDir(), t.TempDir()
	backendtest.Write(t, filepath.Join(data, "in"), "data\n")
	cfg := settings(t, "TERMINAL_DOCKER_MOUNT_CWD_TO_WORKSPACE=true", "TERMINAL_CWD="+project)
	cfg.Terminal.Docker.Volumes = []string{data + ":/data:ro"}
	cfg.Terminal.Docker.ExtraArgs = []string{"-h", "box", "-eEXTRA=1", "--ulimit", "nofile=99", "--tmpfs=/tmp:size=1m"}
	backendtest.Expect(t, open(t, cfg, remote.Options{Dir: project}),
		"cp /data/in out; touch /data/in 2>/dev/null || echo $PWD $HOSTNAME $EXTRA $(ulimit -n); "+mountOptions("/tmp"),
		"/workspace box 1 99\ntmpfs nosuid noexec size=1024k\n")
	if got, err := os.ReadFile(filepath.Join(project, "out")); string(got) != "data\n" {
		t.Errorf("on the host: %q, %v", got, err)
	}
}

func TestDisguisedHostMountsAreRefused(t *testing.T) {
	t.Parallel()
	engine, volume, link := engineOf(t), rand.Text(), filepath.Join(t.TempDir(), "link")
	_, err := engine.VolumeCreate(t.Context(), client.VolumeCreateOptions{Name: volume, DriverOpts: map[string]string{"type": "none", "o": "bind", "device": t.TempDir()}})
	cfg := settings(t)
	if err := errors.Join(err, os.MkdirAll(cfg.Home.Dir, 0o700), os.Symlink(cfg.Home.Dir, link)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = engine.VolumeRemove(context.Background(), volume, client.VolumeRemoveOptions{}) })
	for _, mount := range []string{volume + ":/data", link + ":/data:ro"} {
		cfg.Terminal.Docker.Volumes = []string{mount}
		if _, err := open(t, cfg, remote.Options{}).Info(t.Context()); err == nil || !strings.Contains(err.Error(), "brings prompts back") {
			t.Errorf("%s: %v", mount, err)
		}
	}
}

func TestSharedContainerIsReusedUnderTheSameSettingsOnly(t *testing.T) {
	t.Parallel()
	cfg, options := settings(t, "TERMINAL_CONTAINER_PERSISTENT=true"), remote.Options{Session: rand.Text()}
	first := open(t, cfg, options)
	backendtest.Expect(t, first, "echo same >/marker; echo kept >/workspace/note", "")
	backendtest.Close(t, first)
	const show = "cat /marker /workspace/note 2>/dev/null; true"
	backendtest.Expect(t, open(t, cfg, options), show, "same\nkept\n")
	stricter := *cfg
	stricter.Terminal.Docker.Network = false
	backendtest.Expect(t, open(t, &stricter, options), show, "kept\n")
	if _, err := os.Stat(filepath.Join(cfg.Home.Dir, "sandboxes/docker", options.Session, "workspace/note")); err != nil {
		t.Error(err)
	}
}

func TestIdleContainerEndsAndComesBack(t *testing.T) {
	t.Parallel()
	engine, notices := engineOf(t), &backendtest.Notices{}
	options := remote.Options{Session: rand.Text(), Notices: notices}
	b := open(t, settings(t, "TERMINAL_LIFETIME_SECONDS=4"), options)
	backendtest.Expect(t, b, "sleep 5; : >busy-is-not-idle", "")
	for range 4 {
		time.Sleep(time.Second)
		backendtest.Expect(t, b, "ls", "busy-is-not-idle\n")
	}
	backendtest.Eventually(t, "the container is gone", func() bool { return len(containers(t, engine, options.Session)) == 0 })
	backendtest.Expect(t, b, "echo back", "back\n")
	if !strings.Contains(notices.String(), "a new one takes its place") {
		t.Errorf("notices: %q", notices)
	}
}

func TestTimeoutEndsACommandThatUsesEveryProcess(t *testing.T) {
	t.Parallel()
	cfg := settings(t)
	cfg.Terminal.Docker.ExtraArgs = []string{"--pids-limit=40"}
	b := open(t, cfg, remote.Options{})
	backendtest.Expect(t, b, "true", "")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if _, err := b.Run(ctx, backend.Command{Text: "for i in {1..40}; do sleep 50 & done; wait"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Run = %v", err)
	}
	backendtest.Expect(t, b, "ps | grep -c 'sleep 5[0]'; true", "0\n")
}

func TestReapedAfterACrash(t *testing.T) {
	if dir := os.Getenv("HERMA_TEST_CRASH_IN"); dir != "" {
		b := open(t, settings(t, "TERMINAL_SANDBOX_DIR="+dir), remote.Options{Session: os.Getenv("HERMA_TEST_SESSION")})
		backendtest.Expect(t, b, "true", "")
		os.Exit(3)
	}
	t.Parallel()
	engine, dir, crashed, alive := engineOf(t), t.TempDir(), rand.Text(), rand.Text()
	cfg := settings(t, "TERMINAL_SANDBOX_DIR="+dir)
	backendtest.Expect(t, open(t, cfg, remote.Options{Session: alive}), "true", "")
	child := exec.Command(os.Args[0], "-test.run=^TestReapedAfterACrash$")
	child.Env = append(os.Environ(), "HERMA_TEST_CRASH_IN="+dir, "HERMA_TEST_SESSION="+crashed, "TMPDIR="+t.TempDir())
	if out, _ := child.CombinedOutput(); len(containers(t, engine, crashed)) != 1 {
		t.Fatalf("the crash left no container: %s", out)
	}
	backendtest.Expect(t, open(t, cfg, remote.Options{}), "true", "")
	if dead, live := containers(t, engine, crashed), containers(t, engine, alive); len(dead) != 0 || len(live) != 1 {
		t.Errorf("%d containers of the crashed process and %d of the live one", len(dead), len(live))
	}
}

func TestCheckCreatesNothing(t *testing.T) {
	cfg, session := settings(t), rand.Text()
	place, err := New(cfg, remote.Options{Session: session})
	if err != nil {
		t.Fatal(err)
	}
	got, err := place.Check(t.Context())
	if _, statErr := os.Stat(cfg.Home.Dir); err != nil || !strings.HasSuffix(got, "is there") || statErr == nil || len(containers(t, engineOf(t), session)) > 0 {
		t.Errorf("Check = %q, %v; the home: %v", got, err, statErr)
	}
}
