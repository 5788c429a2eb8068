// Package configtest loads settings for tests.
package configtest

import (
	"os"
	"testing"

	"github.com/herma-guard/herma/internal/config"
)

// A test's program never reads the machine's own policy, and nor does a copy of it that it starts.
func init() { config.SystemDir = os.Getenv("HERMA_TEST_SYSTEM_DIR") }

// Load reads a new scratch home with this config.yaml, and these variables and PATH alone. Without a config.yaml the home is not made.
func Load(t testing.TB, yaml string, environ ...string) *config.Config {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	environ = append([]string{"HOME=" + t.TempDir(), "HERMES_MANAGED_DIR=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}, environ...)
	home, err := config.Locate(environ, "")
	must(err)
	if yaml != "" {
		must(home.Ensure())
		must(os.WriteFile(home.ConfigFile(), []byte(yaml), 0o600))
	}
	cfg, err := config.Load(home, environ)
	must(err)
	return cfg
}
