package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/tools"
)

const (
	tickEvery  = 15 * time.Second
	maxRunning = 4
)

// Scheduler runs the jobs that are due. Any number may share a home.
type Scheduler struct {
	Config func() (*config.Config, error)
	// Guard returns what the guard for one run is made of, or why the job may not run.
	// Whatever it says, the run is under approvals.cron_mode and has nobody to ask.
	Guard func(*Job, gate.Session) (tools.Options, error)
	// Deliver, if set, sends a result to platform:chat_id[:thread].
	Deliver func(ctx context.Context, target, text string) error
	// Log, if set, gets a line for each run and each fault, from any goroutine.
	Log func(line string)
	// Now and After are the clock; nil for the real one.
	Now   func() time.Time
	After func(time.Duration) <-chan time.Time

	runs    sync.WaitGroup
	running atomic.Int32
}

// Run starts jobs until ctx ends, which ends them too, and then waits for them.
func (s *Scheduler) Run(ctx context.Context) {
	defer s.runs.Wait()
	var present *flock.Flock
	defer func() {
		if present != nil {
			present.Close()
		}
	}()
	after, lastFault := s.After, ""
	if after == nil {
		after = time.After
	}
	for ctx.Err() == nil {
		if store, err := s.store(); err == nil && present == nil {
			present = store.announce()
		}
		if err := s.tick(ctx); err == nil {
			lastFault = ""
		} else if err.Error() != lastFault {
			lastFault = err.Error()
			s.log(display.Plain(lastFault))
		}
		select {
		case <-ctx.Done():
		case <-after(tickEvery):
		}
	}
}

func (s *Scheduler) log(line string) {
	if s.Log != nil {
		s.Log(line)
	}
}

func (s *Scheduler) store() (Store, error) {
	cfg, err := s.Config()
	return Store{Config: cfg, Now: s.Now}, err
}

// claim is the right to run a job, which a process that dies gives up.
type claim struct {
	job  *Job
	lock *flock.Flock
}

// tick moves each due job's next run on, on disk, before it starts the job. So no run happens twice.
func (s *Scheduler) tick(ctx context.Context) error {
	store, err := s.store()
	if err != nil {
		return err
	}
	if jobs, err := store.List(); err != nil || len(jobs) == 0 {
		return err
	}
	ticking := flock.New(store.path(".tick.lock"))
	if free, err := ticking.TryLock(); !free {
		return err
	}
	defer ticking.Close()
	var claims []claim
	var faults error
	err = store.change(func(f *file, now time.Time) error {
		for _, job := range longestWaitingFirst(f.jobs, now) {
			due := job.review(now) && int(s.running.Load())+len(claims) < maxRunning
			if job.Fault != "" || !due && job.RunningSince == "" {
				continue
			}
			switch lock, err := store.lock(job, now); {
			case errors.Is(err, errRunning):
			case err != nil:
				faults = errors.Join(faults, err)
			case due:
				job.advance(now)
				claims = append(claims, claim{job, lock})
			default:
				lock.Close()
			}
		}
		return nil
	})
	for _, c := range claims {
		if err != nil {
			c.lock.Close()
			continue
		}
		s.running.Add(1)
		s.runs.Go(func() {
			defer s.running.Add(-1)
			s.log(s.run(ctx, store, c).String())
		})
	}
	return errors.Join(err, faults)
}

func longestWaitingFirst(jobs []*Job, now time.Time) []*Job {
	due := map[*Job]time.Time{}
	for _, job := range jobs {
		due[job], _ = parseTime(job.NextRunAt, now.Location()) // review mends a bad one
	}
	return slices.SortedStableFunc(slices.Values(jobs), func(a, b *Job) int { return due[a].Compare(due[b]) })
}

var errRunning = errors.New("the job is running already")

// lock takes a job's lock, and records a run that died with its process.
func (s Store) lock(job *Job, now time.Time) (*flock.Flock, error) {
	if err := atomicfile.MkdirAll(s.path("output", job.ID), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(s.path("output", job.ID, ".run.lock"))
	if free, err := lock.TryLock(); !free {
		return nil, cmp.Or(err, errRunning)
	}
	if job.RunningSince != "" {
		job.record(&Result{Error: fmt.Sprintf("herma ended during the run that began at %s, which is not repeated", job.RunningSince)}, now)
	}
	return lock, nil
}

// review reports whether a job is due, and mends a next run that is missing or that a wrong clock has set.
func (j *Job) review(now time.Time) (due bool) {
	if !j.active() {
		return false
	}
	next, err := parseTime(j.NextRunAt, now.Location())
	if err == nil && j.Schedule.Kind == kindOnce && !j.spent() {
		return !next.After(now)
	}
	if j.spent() || j.Schedule.Kind == kindOnce && j.LastRunAt != "" {
		j.Enabled, j.State, j.NextRunAt = false, Completed, ""
		return false
	}
	planned, planErr := j.Schedule.Next(now)
	switch {
	case planErr != nil:
		j.State, j.LastError = Broken, planErr.Error()
	case err != nil || j.Schedule.Kind == kindInterval && next.After(planned):
		j.State, j.NextRunAt = Scheduled, stamp(planned)
	default:
		return !next.After(now)
	}
	return false
}

// advance counts a run that is about to start, and sets the next.
func (j *Job) advance(now time.Time) {
	j.RunningSince, j.State = stamp(now), Scheduled
	j.Repeat.Completed++
	if j.Schedule.Kind == kindOnce || j.plan(now) != nil {
		j.Enabled, j.State, j.NextRunAt = false, Completed, ""
	}
}

func (j *Job) record(result *Result, now time.Time) {
	j.RunningSince, j.LastRunAt, j.LastError, j.LastDeliveryError = "", stamp(now), result.Error, result.DeliveryError
	if result.Error == "" {
		j.LastStatus, j.FailureStreak = "ok", 0
	} else {
		j.LastStatus, j.FailureStreak = "error", j.FailureStreak+1
	}
}

// RunNow runs a job at once, even a paused one, and leaves its schedule as it is.
func (s *Scheduler) RunNow(ctx context.Context, key string) (*Result, error) {
	store, err := s.store()
	if err != nil {
		return nil, err
	}
	var c claim
	c.job, err = store.changeJob(key, func(_ *file, job *Job, now time.Time) (err error) {
		c.lock, err = store.lock(job, now)
		job.RunningSince = stamp(now)
		return err
	})
	if err == nil {
		return s.run(ctx, store, c), nil
	}
	if c.lock != nil {
		c.lock.Close()
	}
	return nil, err
}
