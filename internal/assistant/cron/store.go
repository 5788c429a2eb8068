package cron

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/textfile"
)

// Store is the jobs of one home.
type Store struct {
	Config *config.Config
	Now    func() time.Time // nil for the real clock
	// Sees, if set, hides every other job.
	Sees func(*Job) bool
}

func (s Store) path(names ...string) string {
	return filepath.Join(append([]string{s.Config.Home.Dir, "cron"}, names...)...)
}

// now is in the configured zone.
func (s Store) now() (time.Time, error) {
	now := time.Now()
	if s.Now != nil {
		now = s.Now()
	}
	if s.Config.Agent.Timezone == "" {
		return now, nil
	}
	zone, err := time.LoadLocation(s.Config.Agent.Timezone)
	if err != nil {
		return now, fmt.Errorf("the setting timezone: %w", err)
	}
	return now.In(zone), nil
}

// file is jobs.json.
type file struct {
	fields map[string]json.RawMessage
	jobs   []*Job
}

func (s Store) read() (*file, error) {
	data, err := os.ReadFile(s.path("jobs.json"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, _ := textfile.Decode(data) // what is not text is not JSON either
	data = []byte(strings.TrimSpace(text))
	var content struct {
		Jobs []json.RawMessage `json:"jobs"`
	}
	if bytes.HasPrefix(data, []byte("[")) {
		err = textfile.JSON(data, &content.Jobs)
	} else {
		err = textfile.JSON(data, &content)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read, and is left as it is: %w", s.path("jobs.json"), err)
	}
	now, _ := s.now() // a wrong zone stops every change and run
	f := &file{fields: fields(data)}
	ids := map[string]bool{}
	for _, entry := range content.Jobs {
		job := decodeJob(entry, now)
		if ids[job.ID] && job.Fault == "" {
			job.Fault = "an earlier job has the same id"
		}
		ids[job.ID], f.jobs = true, append(f.jobs, job)
	}
	return f, nil
}

func (f *file) entries() json.RawMessage {
	entries := []json.RawMessage{}
	for _, job := range f.jobs {
		entries = append(entries, job.encode())
	}
	list, _ := json.Marshal(entries) // every entry has been parsed
	return list
}

// change edits the file under Hermes' lock. It writes only if something has changed.
func (s Store) change(edit func(f *file, now time.Time) error) error {
	if err := atomicfile.MkdirAll(s.path(), 0o700); err != nil {
		return err
	}
	unlock, err := atomicfile.Lock(s.path(".jobs"))
	if err != nil {
		return err
	}
	defer unlock()
	now, err := s.now()
	if err != nil {
		return err
	}
	f, err := s.read()
	if err != nil {
		return err
	}
	before := f.entries()
	if err := edit(f, now); err != nil {
		return err
	}
	if f.fields["jobs"] = f.entries(); bytes.Equal(before, f.fields["jobs"]) {
		return nil
	}
	f.fields["updated_at"] = json.RawMessage(`"` + stamp(now) + `"`)
	data, err := json.MarshalIndent(f.fields, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(s.path("jobs.json"), append(data, '\n'), 0o600)
}

func (s Store) visible(f *file) []*Job {
	return slices.DeleteFunc(append([]*Job{}, f.jobs...), func(job *Job) bool { return s.Sees != nil && !s.Sees(job) })
}

// List returns the jobs in the order of the file.
func (s Store) List() ([]*Job, error) {
	f, err := s.read()
	if err != nil {
		return nil, err
	}
	return s.visible(f), nil
}

var errNoJob = errors.New("there is no job with the id or name")

// find takes an id, or a name that only one job has.
func (s Store) find(f *file, key string) (*Job, error) {
	var named []*Job
	for _, job := range s.visible(f) {
		if job.ID == key {
			return job, nil
		} else if job.Name == key && key != "" {
			named = append(named, job)
		}
	}
	switch len(named) {
	case 0:
		return nil, fmt.Errorf("%w %q", errNoJob, key)
	case 1:
		return named[0], nil
	}
	return nil, fmt.Errorf("%d jobs are named %q; give the id", len(named), key)
}

func (s Store) changeJob(key string, edit func(f *file, job *Job, now time.Time) error) (job *Job, err error) {
	err = s.change(func(f *file, now time.Time) error {
		if job, err = s.find(f, key); err != nil {
			return err
		}
		if job.Fault != "" {
			return fmt.Errorf("the job %q cannot be read: %s", key, job.Fault)
		}
		return edit(f, job, now)
	})
	return job, err
}

// Update changes what an edit sets, and nothing else.
func (s Store) Update(key string, edit *Edit) (*Job, error) {
	return s.changeJob(key, func(f *file, job *Job, now time.Time) error { return s.apply(f, job, edit, now) })
}

// Pause keeps a job from running until it is resumed.
func (s Store) Pause(key string) (*Job, error) {
	return s.changeJob(key, func(_ *file, job *Job, now time.Time) error {
		job.Enabled, job.State, job.PausedAt = false, Paused, stamp(now)
		return nil
	})
}

// Resume schedules a job from now on. What it missed is not made up.
func (s Store) Resume(key string) (*Job, error) {
	return s.changeJob(key, func(_ *file, job *Job, now time.Time) error {
		if job.State == Completed {
			return errors.New("the job has had all its runs")
		}
		if job.active() {
			return nil
		}
		job.Enabled, job.State, job.PausedAt, job.PausedReason = true, Scheduled, "", ""
		return job.plan(now)
	})
}

// Trigger makes a job due at once.
func (s Store) Trigger(key string) (*Job, error) {
	return s.changeJob(key, func(_ *file, job *Job, now time.Time) error {
		if !job.active() {
			return errors.New("the job is paused, or has had all its runs")
		}
		job.NextRunAt = stamp(now)
		return nil
	})
}

// Remove deletes a job. Its results stay.
func (s Store) Remove(key string) (job *Job, err error) {
	err = s.change(func(f *file, _ time.Time) error {
		job, err = s.find(f, key)
		f.jobs = slices.DeleteFunc(f.jobs, func(other *Job) bool { return other == job })
		return err
	})
	return job, err
}
