// Package cron runs prompts and scripts on a schedule, from Hermes' jobs.json.
//
// A [Store] holds the jobs, a [Scheduler] runs them, and [Tool] lets a model manage its own.
package cron

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/textfile"
)

// The states of a job.
const (
	Scheduled = "scheduled"
	Paused    = "paused"
	Completed = "completed"
	Broken    = "error"
)

// Job is the part of a stored job that herma uses. Its times are ISO 8601.
type Job struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Prompt      string   `json:"prompt"`
	Skills      Names    `json:"skills"`
	Skill       string   `json:"skill"` // the first of Skills, for older builds
	Script      string   `json:"script"`
	NoAgent     bool     `json:"no_agent"`
	ContextFrom Names    `json:"context_from"`
	Toolsets    Names    `json:"enabled_toolsets"`
	Workdir     string   `json:"workdir"`
	Deliver     string   `json:"deliver"`
	Origin      *Origin  `json:"origin"`
	Schedule    Schedule `json:"schedule"`
	Display     string   `json:"schedule_display"`
	Repeat      Repeat   `json:"repeat"`

	Model         string `json:"model"`
	Provider      string `json:"provider"`
	BaseURL       string `json:"base_url"`
	MonitorScript string `json:"monitor_script,omitempty"`
	MonitorURL    string `json:"monitor_url,omitempty"`

	Enabled           bool   `json:"enabled"`
	State             string `json:"state"`
	PausedAt          string `json:"paused_at"`
	PausedReason      string `json:"paused_reason"`
	CreatedAt         string `json:"created_at"`
	NextRunAt         string `json:"next_run_at"`
	RunningSince      string `json:"herma_running_since,omitempty"`
	LastRunAt         string `json:"last_run_at"`
	LastStatus        string `json:"last_status"`
	LastError         string `json:"last_error"`
	LastDeliveryError string `json:"last_delivery_error"`
	FailureStreak     int    `json:"failure_streak"`

	// Fault says why the entry cannot be read. Such a job never runs, and stays as it is written.
	Fault string `json:"fault,omitempty"`

	written, read json.RawMessage // the entry in the file, and what herma made of it
}

// Repeat limits the number of runs.
type Repeat struct {
	Times     *int `json:"times"` // nil for no limit
	Completed int  `json:"completed"`
}

// Origin is the chat in which a job was made.
type Origin struct {
	Platform string `json:"platform"`
	ChatID   ID     `json:"chat_id"`
	ThreadID ID     `json:"thread_id"`
	UserID   ID     `json:"user_id"`
}

// ID is a platform's id, which Hermes may have written as a number.
type ID string

// UnmarshalJSON takes a string or a number.
func (id *ID) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || '0' <= data[0] && data[0] <= '9' {
		*id = ID(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(id))
}

// Names is a list, which may be written as one string.
type Names []string

// UnmarshalJSON takes a list or a string.
func (n *Names) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		data = []byte("[]")
	} else if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// decodeJob takes the time for a schedule that is written as it was typed.
func decodeJob(entry json.RawMessage, now time.Time) *Job {
	job, parts := &Job{Enabled: true, written: entry}, fields(entry)
	var typed string
	var targets []string
	if json.Unmarshal(parts["schedule"], &typed) == nil {
		delete(parts, "schedule")
	}
	if len(fields(parts["origin"])) == 0 { // Hermes, too, takes a note such as "cli" for no chat
		delete(parts, "origin")
	}
	if json.Unmarshal(parts["deliver"], &targets) == nil {
		parts["deliver"], _ = json.Marshal(strings.Join(targets, ",")) // a string
	}
	if times := parts["repeat"]; times != nil && times[0] != '{' {
		parts["repeat"] = slices.Concat([]byte(`{"times":`), times, []byte("}"))
	}
	usual, _ := json.Marshal(parts) // every part has been parsed
	if err := cmp.Or(textfile.JSON(usual, job), checkID(job.ID), job.readSchedule(typed, now)); err != nil {
		job.Fault = display.Plain(err.Error())
	}
	job.read, _ = json.Marshal(job) // strings and numbers
	return job
}

func (j *Job) readSchedule(typed string, now time.Time) (err error) {
	if typed == "" {
		return nil
	}
	if created, err := parseTime(j.CreatedAt, now.Location()); err == nil {
		now = created.In(now.Location())
	}
	if j.Schedule, err = ParseSchedule(typed, now); j.Schedule.Kind == kindOnce {
		return nil // though its time may be past
	}
	return err
}

func checkID(id string) error {
	if id == "" || id == "." || id == ".." || len(id) > 200 || strings.ContainsAny(id, "/\\:\x00") {
		return fmt.Errorf("the id %q is not a plain name", id)
	}
	return nil
}

// encode returns the entry as it was written, with what herma has changed.
func (j *Job) encode() json.RawMessage {
	if j.Fault != "" {
		return j.written
	}
	now, _ := json.Marshal(j) // strings and numbers
	return merge(j.written, j.read, now)
}

// merge makes in written the changes that lead from before to after.
func merge(written, before, after json.RawMessage) json.RawMessage {
	if written != nil && bytes.Equal(before, after) {
		return written
	}
	result, old, changed := fields(written), fields(before), fields(after)
	if len(changed) == 0 {
		return after
	}
	if len(result) == 0 {
		clear(old)
	}
	for key := range old {
		if changed[key] == nil {
			delete(result, key)
		}
	}
	for key, value := range changed {
		switch {
		case bytes.Equal(old[key], value):
		case string(value) == `""` && key != "prompt":
			result[key] = json.RawMessage("null") // as Hermes writes what is not set
		default:
			result[key] = merge(result[key], old[key], value)
		}
	}
	merged, _ := json.Marshal(result) // every part has been parsed
	return merged
}

// fields returns none for what is no object.
func fields(value json.RawMessage) map[string]json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil || object == nil {
		return map[string]json.RawMessage{}
	}
	return object
}

func (j *Job) active() bool {
	return j.Fault == "" && j.Enabled && j.State != Paused && j.State != Completed
}

func (j *Job) spent() bool {
	return j.Repeat.Times != nil && *j.Repeat.Times > 0 && j.Repeat.Completed >= *j.Repeat.Times
}

// plan sets the next run.
func (j *Job) plan(now time.Time) error {
	if j.spent() {
		return errors.New("the job has had all its runs")
	}
	next, err := j.Schedule.Next(now)
	if err == nil {
		j.NextRunAt = stamp(next)
	}
	return err
}

func stamp(t time.Time) string { return t.Format("2006-01-02T15:04:05-07:00") }

// parseTime reads ISO 8601. A time without an offset is in zone.
func parseTime(text string, zone *time.Location) (time.Time, error) {
	iso := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, offset := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
			if t, err := time.ParseInLocation(time.DateOnly+clock+offset, iso, zone); err == nil && (clock != "" || offset == "") {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is no ISO 8601 time", text)
}
