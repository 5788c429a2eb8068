package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/display"
)

const (
	keptResults     = 100 // for each job
	deliveryTimeout = 2 * time.Minute
)

// Result is how a run ended.
type Result struct {
	JobID         string `json:"id"`
	Output        string `json:"output"`
	File          string `json:"file,omitempty"`
	Error         string `json:"error,omitempty"`
	DeliveryError string `json:"delivery_error,omitempty"`
}

// String is one line for a log.
func (r *Result) String() string {
	line := "job " + r.JobID + " ran"
	if r.Error != "" {
		line = "job " + r.JobID + " failed: " + r.Error
	}
	if r.DeliveryError != "" {
		line += "; not delivered: " + r.DeliveryError
	}
	return display.Visible(line)
}

// run takes a claimed job to its end: it keeps the result, delivers it and records it.
func (s *Scheduler) run(ctx context.Context, store Store, c claim) *Result {
	defer c.lock.Close()
	secrets := store.Config.Redactor()
	worded := func(err error) string {
		if err == nil {
			return ""
		}
		return strings.TrimSpace(display.Plain(secrets.Redact(err.Error())))
	}
	output, err := s.execute(ctx, store, c.job)
	result := &Result{JobID: c.job.ID, Output: output}
	if err != nil {
		output = strings.TrimSpace(fmt.Sprintf("The job %q failed: %s\n\n%s", c.job.Name, worded(err), output))
	}
	path, saveErr := store.saveResult(c.job.ID, output)
	result.File, result.Error = path, worded(errors.Join(err, saveErr))
	if output != "" && output != silent {
		result.DeliveryError = worded(s.deliver(ctx, c.job, output))
	}
	_, err = store.changeJob(c.job.ID, func(_ *file, job *Job, now time.Time) error {
		job.record(result, now)
		return nil
	})
	if !errors.Is(err, errNoJob) { // it may have been removed meanwhile
		result.Error = cmp.Or(result.Error, worded(err))
	}
	return result
}

func (s *Scheduler) deliver(ctx context.Context, job *Job, text string) error {
	targets, err := job.targets()
	if len(targets) > 0 && s.Deliver == nil {
		return errors.New("only the gateway delivers to chats")
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	for _, target := range targets {
		if failure := s.Deliver(ctx, target, text); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", target, failure))
		}
	}
	return err
}

// targets returns the chats that get a job's results, and an error for those that name none.
func (j *Job) targets() (targets []string, err error) {
	for target := range strings.SplitSeq(j.Deliver, ",") {
		if target = strings.TrimSpace(target); target == "origin" && j.Origin != nil {
			target = strings.TrimSuffix(fmt.Sprintf("%s:%s:%s", j.Origin.Platform, j.Origin.ChatID, j.Origin.ThreadID), ":")
		}
		switch platform, chat, _ := strings.Cut(target, ":"); {
		case target == "" || target == "local" || target == "origin" || slices.Contains(targets, target):
		case platform == "" || chat == "":
			err = errors.Join(err, fmt.Errorf("%q names no chat; use local, origin or platform:chat_id[:thread]", target))
		default:
			targets = append(targets, target)
		}
	}
	return targets, err
}

// results lists a job's result files, oldest first.
func (s Store) results(id string) []string {
	if checkID(id) != nil {
		return nil
	}
	entries, _ := os.ReadDir(s.path("output", id)) // a job that has not run has none
	var paths []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ".md") {
			paths = append(paths, s.path("output", id, entry.Name()))
		}
	}
	return paths
}

func (s Store) latestResult(id string) string {
	paths := s.results(id)
	if len(paths) == 0 {
		return ""
	}
	data, _ := os.ReadFile(paths[len(paths)-1]) // one that has just been pruned adds nothing
	return display.Clip(string(data), maxOutput)
}

func (s Store) saveResult(id, text string) (string, error) {
	now, err := s.now()
	if err != nil {
		return "", err
	}
	earlier, base := s.results(id), s.path("output", id, now.Format("2006-01-02_15-04-05"))
	path := base + ".md"
	for n := 2; slices.Contains(earlier, path); n++ {
		path = fmt.Sprintf("%s_%03d.md", base, n)
	}
	if err := atomicfile.Write(path, []byte(text+"\n"), 0o600); err != nil {
		return "", err
	}
	for _, old := range earlier[:max(0, len(earlier)+1-keptResults)] {
		_ = os.Remove(old) // the next run tries again
	}
	return path, nil
}
