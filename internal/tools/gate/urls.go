package gate

import (
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

// urlPolicy is the policy for fetching, and the blocklist files as they were when it was read.
type urlPolicy struct {
	mu     sync.Mutex
	policy *urls.Policy
	files  []fs.FileInfo // nil for one that is missing
}

// URLs returns the policy for fetching. An edit to a blocklist file takes effect at once.
func (g *Gate) URLs() (*urls.Policy, error) {
	security := &g.Config.Security
	options := urls.Options{AllowPrivate: security.AllowPrivateURLs, AllowedHosts: security.AllowedPrivateHosts}
	if list := security.WebsiteBlocklist; list.Enabled {
		options.BlockedDomains, options.BlocklistFiles = list.Domains, list.SharedFiles
	}
	g.urls.mu.Lock()
	defer g.urls.mu.Unlock()
	files := make([]fs.FileInfo, len(options.BlocklistFiles))
	for i, name := range options.BlocklistFiles {
		files[i], _ = os.Stat(name) // reading it gives the error
	}
	var err error
	if g.urls.policy == nil || !slices.EqualFunc(files, g.urls.files, isUnchanged) {
		g.urls.policy, err = urls.NewPolicy(options)
		g.urls.files = files
	}
	return g.urls.policy, err
}

func isUnchanged(a, b fs.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
