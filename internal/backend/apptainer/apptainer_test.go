//go:build linux

package apptainer

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

var scratch string

func TestMain(m *testing.M) {
	if program := os.Getenv("HERMA_TEST_APPTAINER"); program != "" {
		os.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Dir(program))
	}
	var err error
	if scratch, err = os.MkdirTemp("", "apptainer"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var buildImage = sync.OnceValues(func() ([]byte, error) {
	build := exec.Command("apptainer", "build", "--sandbox", scratch+"/image", os.Getenv("HERMA_TEST_ROOTFS"))
	build.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "APPTAINER_CONFIGDIR=" + scratch + "/config"}
	return build.CombinedOutput()
})

func settings(t *testing.T, environ ...string) *setting.Backend {
	backendtest.Need(t, "HERMA_TEST_APPTAINER")
	if out, err := buildImage(); err != nil {
		t.Fatal(err, string(out))
	}
	return backendtest.Settings(t, append([]string{
		"TERMINAL_SINGULARITY_IMAGE=" + scratch + "/image", "APPTAINER_CONFIGDIR=" + scratch + "/config",
		"APPTAINER_CACHEDIR=" + scratch + "/cache", "TERMINAL_CONTAINER_PERSISTENT=false", "TERMINAL_NETWORK=false",
	}, environ...)...)
}

func open(t *testing.T, cfg *setting.Backend, options remote.Options) (*Place, backend.Backend) {
	if options.Session == "" {
		options.Session = rand.Text()
	}
	place, err := New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	return place, backendtest.Closing(t, remote.New(place, options))
}

func isUp(t *testing.T, place *Place) bool {
	program, err := findProgram(place.cfg)
	if err != nil {
		t.Fatal(err)
	}
	up, err := program.has(t.Context(), place.name)
	if err != nil {
		t.Fatal(err)
	}
	return up
}

func TestConformance(t *testing.T) {
	t.Parallel()
	var place *Place
	backendtest.Suite{
		Open: func(t *testing.T) (b backend.Backend) {
			place, b = open(t, settings(t), remote.Options{})
			return b
		},
		Released: func(t *testing.T, _ backend.Backend) {
			if _, err := os.Stat(place.scratch()); err == nil || isUp(t, place) {
				t.Errorf("the instance or its folder is left: %v", err)
			}
		},
	}.Run(t)
}

func TestSessions(t *testing.T) {
	t.Parallel()
	backendtest.Sessions{
		Config: func(t *testing.T) *setting.Backend { return settings(t) },
		Open: func(t *testing.T, cfg *setting.Backend, options remote.Options) backend.Backend {
			_, b := open(t, cfg, options)
			return b
		},
		ReadOnly: true,
	}.Run(t)
}

func TestContainedFromInside(t *testing.T) {
	t.Parallel()
	host, notices := t.TempDir(), &backendtest.Notices{}
	cfg := settings(t, "APPTAINERENV_LEAK=leaked", "SINGULARITYENV_LEAK=leaked", "OPENAI_API_KEY=leaked", "HTTPS_PROXY=leaked",
		"APPTAINER_BIND="+host+":/leak", "SINGULARITY_BINDPATH="+host+":/leak", "APPTAINER_WRITABLE=1")
	_, b := open(t, cfg, remote.Options{Notices: notices})
	for text, want := range map[string]string{
		"grep -E 'CapEff|CapBnd|NoNew' /proc/self/status | cut -f2":                                                                      "0000000000000000\n0000000000000000\n1\n",
		"cat /proc/[0-9]*/environ 2>/dev/null | grep -c leaked; true":                                                                    "0\n",
		"ls -d /leak " + host + " " + cfg.Home.User + " 2>/dev/null; ls -A ~":                                                            ".hermes\n",
		"cat /proc/1/comm; grep -o '[a-z0-9]*:' /proc/net/dev":                                                                           "appinit\nlo:\n",
		"for f in /proc/sys/kernel/core_pattern /proc/sysrq-trigger /sys/kernel/* /sys/fs/cgroup/*; do [ -w $f ] && echo $f; done; true": "",
		"echo changed >/bin/added": "",
	} {
		backendtest.Expect(t, b, text, want)
	}
	if _, err := os.Stat(scratch + "/image/bin/added"); err == nil || !strings.Contains(notices.String(), "disk limit") {
		t.Errorf("the image: %v; notices %q", err, notices)
	}
}

func TestImageIsPulledOnce(t *testing.T) {
	t.Parallel()
	archive, notices := t.TempDir()+"/image.tar", &backendtest.Notices{}
	save := exec.Command("docker", "-H", backendtest.Need(t, "HERMA_TEST_DOCKER_HOST"), "save", "-o", archive, os.Getenv("HERMA_TEST_DOCKER_IMAGE"))
	if out, err := save.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	cfg := settings(t, "TERMINAL_SINGULARITY_IMAGE=docker-archive:"+archive)
	for range 2 {
		_, b := open(t, cfg, remote.Options{Notices: notices})
		backendtest.Expect(t, b, "echo $PWD; : >/workspace/file", "/root\n")
	}
	if strings.Count(notices.String(), "herma: pulling") != 1 {
		t.Errorf("notices: %q", notices)
	}
}

func TestIdleInstanceEndsAndComesBack(t *testing.T) {
	t.Parallel()
	place, b := open(t, settings(t, "TERMINAL_LIFETIME_SECONDS=3"), remote.Options{})
	backendtest.Expect(t, b, "echo kept >note", "")
	backendtest.Eventually(t, "the instance is gone", func() bool { return !isUp(t, place) })
	backendtest.Expect(t, b, "cat note", "kept\n")
}

func TestReapedAfterACrash(t *testing.T) {
	t.Parallel()
	cfg := settings(t)
	crashed, b := open(t, cfg, remote.Options{})
	backendtest.Expect(t, b, "true", "")
	// A crash leaves the folder as it is, with its lock free.
	lock := crashed.scratch("lock")
	if err := os.Remove(lock); err != nil {
		t.Fatal(err)
	}
	backendtest.Write(t, lock, "")
	_, next := open(t, cfg, remote.Options{})
	backendtest.Expect(t, next, "true", "")
	if isUp(t, crashed) {
		t.Error("the instance is still up")
	}
}

func TestFailuresNameTheFix(t *testing.T) {
	for image, want := range map[string]string{
		"/no/such.sif": "neither a URI", "--writable": "neither a URI", t.TempDir(): "terminal.singularity_image",
		"oci-archive:/no/such.tar": "cannot pull",
	} {
		_, b := open(t, settings(t, "TERMINAL_SINGULARITY_IMAGE="+image), remote.Options{})
		if _, err := b.Info(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", image, err)
		}
	}
	place, _ := open(t, settings(t), remote.Options{})
	if got, err := place.Check(t.Context()); err != nil || !strings.Contains(got, "version") {
		t.Errorf("Check = %q, %v", got, err)
	}
}
