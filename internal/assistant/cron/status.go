package cron

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// Status says whether the jobs of a home will run.
type Status struct {
	Running bool      `json:"running"` // a scheduler of herma's is
	Jobs    int       `json:"jobs"`
	Active  int       `json:"active"`
	Failing []string  `json:"failing"` // the ids of those that cannot be read, or whose last run failed
	Next    time.Time `json:"next_run_at,omitzero"`
}

// presence is a file that each running scheduler holds a shared lock on.
func (s Store) presence() string { return filepath.Join(s.Config.Home.Dir, "run", "cron.lock") }

// announce returns nil if it has to be tried again.
func (s Store) announce() *flock.Flock {
	if atomicfile.MkdirAll(filepath.Dir(s.presence()), 0o700) != nil {
		return nil
	}
	lock := flock.New(s.presence())
	if held, _ := lock.TryRLock(); !held {
		return nil
	}
	return lock
}

// Status writes nothing.
func (s Store) Status() (Status, error) {
	jobs, err := s.List()
	if err != nil {
		return Status{}, err
	}
	now, err := s.now()
	if err != nil {
		return Status{}, err
	}
	status := Status{Jobs: len(jobs), Failing: []string{}}
	for _, job := range jobs {
		if job.Fault != "" || job.State == Broken || job.LastStatus == "error" {
			status.Failing = append(status.Failing, job.ID)
		}
		if !job.active() {
			continue
		}
		status.Active++
		if next, err := parseTime(job.NextRunAt, now.Location()); err == nil && (status.Next.IsZero() || next.Before(status.Next)) {
			status.Next = next
		}
	}
	lock := flock.New(s.presence(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		return status, nil
	}
	status.Running = err == nil && !free
	return status, err
}
