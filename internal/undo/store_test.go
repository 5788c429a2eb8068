//go:build unix

package undo

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/preview"
)

// The commands are only judged.
func TestNoPromiseOfWhatIsNotKept(t *testing.T) {
	p := newProject(t, committed+" && head -c 5000 /dev/zero > big && echo x > one && ln one two")
	p.store.settings.MaxSnapshotBytes = 4096
	for command, want := range map[string]string{
		"rm -r d":                                "",
		"rm -r d big":                            "undo.max_snapshot_mb",
		`rm -r d "$MORE"`:                        "not known",
		`rm -rf "$ALL"`:                          "not known",
		"mv f d; rm -r d":                        "what its own paths mean",
		"find d | xargs rm":                      "another program's output",
		`find d -exec sh -c 'rm "$1"' sh {} ';'`: "cannot tell",
		"shred -u one":                           "other hard links",
		"git push --force":                       "remote repository",
		"git --work-tree=d reset --hard":         "what its own paths mean",
		"rm -r d; psql -c 'drop table t'":        "can keep nothing",
		"rsync -aK --delete d/ e/":               "-K",
	} {
		findings := p.Judge(command)
		im := preview.Assess(t.Context(), findings)
		for tries := 0; !im.Keep.Counted && tries < 20; tries++ { // the machine may be busy
			im = preview.Assess(t.Context(), findings)
		}
		if can, reason := p.store.Forecast(findings, im); can != (want == "") || !strings.Contains(reason, want) {
			t.Errorf("%s: the forecast is %v, %q; want %q", command, can, reason, want)
		}
		snapshot := p.take(command)
		if snapshot == nil || snapshot.Complete != (want == "") || !strings.Contains(snapshot.Reason, want) {
			t.Errorf("%s: the snapshot is %+v; want %q", command, snapshot, want)
		}
		p.Must(snapshot.Discard())
	}
	for _, command := range []string{"git stash; git stash drop", "git add -A && git reset --hard", "git fetch && git reset --hard main",
		"GIT_INDEX_FILE=other git reset --hard", "rm .gitignore; git clean -f", "find d -type f -exec shred {} +",
		"for o in -f -fdx; do git clean $o; done", "git checkout -f -B other && git reset --hard main"} {
		snapshot := p.take(command)
		if snapshot == nil || snapshot.Complete {
			t.Errorf("%s: the snapshot is %+v", command, snapshot)
		}
		p.Must(snapshot.Discard())
	}
	if names, _ := p.store.names(); len(names) > 0 {
		t.Errorf("Discard left %q", names)
	}
}

func TestNothingToKeep(t *testing.T) {
	p := newProject(t, tree)
	for _, command := range []string{"ls", "rm -rf gone"} {
		if snapshot := p.take(command); snapshot != nil {
			t.Errorf("%s: %+v", command, snapshot)
		}
	}
	p.store.settings.Enabled = false
	if snapshot := p.take("rm -r d"); snapshot.Complete || snapshot.ID != "" || snapshot.Finish() != nil {
		t.Errorf("with undo off: %+v", snapshot)
	}
	if _, err := os.Stat(p.store.dir); err == nil {
		t.Error("the store was made with nothing to put in it")
	}
}

func TestSnapshotsArePrivate(t *testing.T) {
	p := newProject(t, tree)
	p.take("rm -r d")
	if open := p.Run(`find ~/.hermes -type d ! -perm 700`); open != "" {
		t.Errorf("open to others: %s", open)
	}
}

func TestCancelledSnapshotLeavesNothing(t *testing.T) {
	p := newProject(t, tree)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if snapshot, err := p.store.Take(ctx, Command{}, p.Judge("rm -r d")); snapshot != nil || err == nil {
		t.Errorf("got %+v, %v", snapshot, err)
	}
}

func (p *project) listed() (commands string) {
	list, err := p.store.List()
	p.Must(err)
	for _, snapshot := range list {
		commands += snapshot.Command + ";"
	}
	return commands
}

func TestPrune(t *testing.T) {
	p := newProject(t, "for n in 1 2 3; do head -c 100000 /dev/zero > $n; done")
	first := p.guarded("rm -r 1")
	p.guarded("rm -r 2")
	p.guarded("rm -r 3")
	prune := func(want string) {
		t.Helper()
		if p.Must(p.store.Prune(t.Context())); p.listed() != want {
			t.Errorf("left %q, want %q", p.listed(), want)
		}
	}
	inUse := first.lock()
	p.Must(inUse.Lock())
	p.store.settings.MaxTotalBytes = 250_000
	prune("rm -r 3;rm -r 2;rm -r 1;")
	p.Must(inUse.Close())
	prune("rm -r 3;rm -r 2;")
	p.store.settings.MaxTotalBytes = 1
	prune("rm -r 3;")
	p.store.settings.MaxAge = time.Nanosecond
	prune("")
}

func TestPruneSparesSnapshotsBeingTaken(t *testing.T) {
	p := newProject(t, "for n in 1 2 3 4; do mkdir $n && touch $n/{1..200}; done")
	ctx, stop := context.WithCancel(t.Context())
	var takers, pruners sync.WaitGroup
	for _, dir := range []string{"1", "2", "3", "4"} {
		findings := p.Judge("rm -r " + dir)
		takers.Go(func() {
			if snapshot, err := p.store.Take(t.Context(), Command{}, findings); err != nil || !snapshot.Complete {
				t.Errorf("got %+v, %v", snapshot, err)
			}
		})
	}
	pruners.Go(func() {
		for ctx.Err() == nil {
			_ = p.store.Prune(ctx)
			time.Sleep(time.Millisecond)
		}
	})
	takers.Wait()
	stop()
	pruners.Wait()
	p.Run("rm -r 1 2 3 4")
	for range 4 {
		if files := p.undo().Files; files != 200 {
			t.Errorf("restored %d files", files)
		}
	}
}
