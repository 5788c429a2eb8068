package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/scan/advisory"
)

func findAdvisories(cfg *config.Config, dir string) ([]advisory.Hit, error) {
	catalogue, err := advisory.Load(cfg.Home.Dir)
	return catalogue.Find(advisory.Places{
		Project: cmp.Or(paths.FindProject(dir, cfg.Home.User), dir), Home: cfg.Home.User, HermesHome: cfg.Home.Root, Getenv: cfg.Env.Get,
	}), err
}

// Warning is one line about the compromised packages that have not been acknowledged, or "".
func Warning(cfg *config.Config, dir string) string {
	hits, _ := findAdvisories(cfg, dir) // the full report names a file that cannot be read
	hits = slices.DeleteFunc(hits, func(hit advisory.Hit) bool { return slices.Contains(cfg.Supply.AckedAdvisories, hit.ID) })
	if len(hits) == 0 {
		return ""
	}
	more := ""
	if len(hits) > 1 {
		more = fmt.Sprintf(", and %d more", len(hits)-1)
	}
	return display.Visible(fmt.Sprintf("Security advisory %s: %s %s is compromised%s. Run herma doctor.", hits[0].ID, hits[0].Package, hits[0].Version, more))
}

func (d *Doctor) checkAdvisories() {
	hits, err := findAdvisories(d.config, d.Gate.Session.Dir)
	if err != nil {
		d.add("advisories", Problem, err.Error(), "mend or remove that file")
	}
	for _, hit := range hits {
		found := fmt.Sprintf("%s: %s %s, in %s, holds %s. %s", hit.ID, hit.Package, hit.Version, hit.Where, hit.Summary, hit.URL)
		if slices.Contains(d.config.Supply.AckedAdvisories, hit.ID) {
			d.add("advisories", Note, found+" (acknowledged)", "")
		} else {
			d.add("advisories", Problem, found, steps(&hit))
		}
	}
	d.otherwise("advisories", "no package that is known to be compromised was found")
}

func steps(hit *advisory.Hit) string {
	remove := "Pin another version in that file. If it was ever installed, go on."
	if hit.Installed && hit.Ecosystem == advisory.PyPI {
		remove = "Delete that environment and make it again; at the least, pip uninstall " + programs.Quote(hit.Package) + "."
	} else if hit.Installed {
		remove = "Delete node_modules, pin another version, and install again."
	}
	return "1. " + remove + "\n" +
		"2. Replace every key and token that this machine holds, starting with herma's .env.\n" +
		"3. Look for changes in ~/.ssh, ~/.aws, ~/.npmrc and ~/.pypirc, and for new keys on your GitHub account.\n" +
		"4. Then silence this with: herma doctor --ack " + programs.Quote(hit.ID)
}
