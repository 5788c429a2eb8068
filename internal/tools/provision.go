package tools

import (
	"context"
	"net/http"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/scan/optional"
	"github.com/herma-guard/herma/internal/scan/tirith"
)

// provision fetches tirith before the session's first command, if the user has written out that they want it.
func (t *Toolbox) provision(ctx context.Context, cfg *config.Config) {
	if !cfg.Tirith.Requested || cfg.Tirith.PathSet {
		return
	}
	t.provisioned.Do(func() {
		if _, err := tirith.Locate(&cfg.Tirith); err == nil {
			return
		}
		if err := optional.Tirith.InstallOnFirstUse(ctx, cfg.Home.Dir, cfg.Supply.LazyInstalls, http.DefaultClient); err != nil {
			t.Notice("warning: " + err.Error())
			return
		}
		t.Notice("installed tirith in " + optional.Tirith.Path(cfg.Home.Dir))
	})
}
