package cron

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

// The limits on jobs.
const (
	maxJobs   = 200 // that one owner sees
	maxPrompt = 32 << 10
	maxName   = 100
)

// Edit is what a person or a model may set. A nil field stays as it is.
type Edit struct {
	Name        *string `json:"name,omitempty"`
	Prompt      *string `json:"prompt,omitempty" jsonschema:"The whole task. The job does not see this conversation."`
	Schedule    *string `json:"schedule,omitempty" jsonschema:"Such as: every 30m; weekdays at 9am; 0 9 * * *; in 2h; an ISO time."`
	Repeat      *int    `json:"repeat,omitempty" jsonschema:"How many runs; 0 for no limit."`
	Deliver     *string `json:"deliver,omitempty" enum:"origin local" jsonschema:"origin sends results to this chat; local only keeps them."`
	Skills      *Names  `json:"skills,omitempty"`
	Script      *string `json:"script,omitempty" jsonschema:"A file in the user's scripts folder, whose output the prompt gets."`
	NoAgent     *bool   `json:"no_agent,omitempty" jsonschema:"Run only the script."`
	ContextFrom *Names  `json:"context_from,omitempty" jsonschema:"Jobs whose latest result the prompt gets."`
	Toolsets    *Names  `json:"enabled_toolsets,omitempty"`
	Workdir     *string `json:"workdir,omitempty" jsonschema:"A folder in this project."`
}

// Add checks a new job and stores it. Its origin is nil unless it comes from a chat platform.
func (s Store) Add(edit *Edit, origin *Origin) (*Job, error) {
	if edit.Schedule == nil {
		return nil, errors.New("a job needs a schedule")
	}
	var id [6]byte
	_, _ = rand.Read(id[:]) // it never fails
	job := &Job{ID: hex.EncodeToString(id[:]), Skills: Names{}, Enabled: true, State: Scheduled, Deliver: "local", Origin: origin}
	if origin != nil {
		job.Deliver = "origin"
	}
	return job, s.change(func(f *file, now time.Time) error {
		if len(s.visible(f)) >= maxJobs {
			return fmt.Errorf("there are %d jobs already; remove one first", maxJobs)
		}
		job.CreatedAt, f.jobs = stamp(now), append(f.jobs, job)
		return s.apply(f, job, edit, now)
	})
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (s Store) apply(f *file, job *Job, edit *Edit, now time.Time) error {
	set(&job.Name, edit.Name)
	set(&job.Prompt, edit.Prompt)
	set(&job.Deliver, edit.Deliver)
	set(&job.Script, edit.Script)
	set(&job.NoAgent, edit.NoAgent)
	set(&job.ContextFrom, edit.ContextFrom)
	set(&job.Toolsets, edit.Toolsets)
	if set(&job.Workdir, edit.Workdir); edit.Workdir != nil && filepath.IsAbs(job.Workdir) {
		resolved, _ := filepath.EvalSymlinks(job.Workdir) // checkParts reports a missing one
		job.Workdir = cmp.Or(resolved, job.Workdir)
	}
	if edit.Skills != nil {
		job.Skills, job.Skill = append(Names{}, *edit.Skills...), cmp.Or(*edit.Skills...)
	}
	job.Name = display.Clip(strings.Join(strings.Fields(cmp.Or(job.Name, display.Clip(job.Prompt, 50), job.Script, job.Skill)), " "), maxName)
	if err := job.retime(edit, now); err != nil {
		return err
	}
	for i := 0; edit.ContextFrom != nil && i < len(job.ContextFrom); i++ {
		source, err := s.find(f, job.ContextFrom[i])
		if err != nil {
			return fmt.Errorf("context_from: %w", err)
		}
		job.ContextFrom[i] = source.ID
	}
	for _, toolset := range job.Toolsets {
		_, isServer := s.Config.MCPServers[strings.TrimPrefix(toolset, "mcp-")]
		if edit.Toolsets != nil && config.ToolsOf(toolset) == nil && !isServer {
			return fmt.Errorf("there is no toolset %q; there are %s", toolset, toolsetNames())
		}
	}
	if edit.Deliver != nil {
		if err := job.checkTargets(); err != nil {
			return err
		}
	}
	return cmp.Or(job.checkParts(), screen(s.Config, job))
}

func (j *Job) checkTargets() error {
	targets, err := j.targets()
	for _, target := range targets {
		if platform, _, _ := strings.Cut(target, ":"); !slices.Contains(config.ChatPlatforms(), strings.ToLower(platform)) {
			return fmt.Errorf("%q is no platform that herma delivers to: %s", platform, strings.Join(config.ChatPlatforms(), ", "))
		}
	}
	return err
}

func (j *Job) retime(edit *Edit, now time.Time) (err error) {
	if edit.Repeat != nil {
		if *edit.Repeat < 0 {
			return errors.New("repeat cannot be below 0")
		}
		if j.Repeat = (Repeat{Times: edit.Repeat}); *edit.Repeat == 0 {
			j.Repeat.Times = nil
		}
	}
	if edit.Schedule == nil {
		return nil
	}
	if edit.Repeat == nil && (j.Schedule.Kind == kindOnce || j.spent()) {
		j.Repeat = Repeat{}
	}
	if j.Schedule, err = ParseSchedule(*edit.Schedule, now); err != nil {
		return err
	}
	if j.Display = j.Schedule.Display; j.Schedule.Kind == kindOnce {
		j.Repeat = Repeat{Times: new(1)}
	}
	if j.State != Paused {
		j.Enabled, j.State = true, Scheduled
	}
	return j.plan(now)
}

func (j *Job) checkParts() error {
	switch {
	case j.NoAgent && j.Script == "":
		return errors.New("a job without the agent needs a script")
	case !j.NoAgent && strings.TrimSpace(j.Prompt) == "" && len(j.skills()) == 0:
		return errors.New("a job needs a prompt, a skill, or a script that runs without the agent")
	case len(j.Prompt) > maxPrompt:
		return fmt.Errorf("the prompt is longer than %d bytes", maxPrompt)
	case j.MonitorScript != "" || j.MonitorURL != "":
		return errors.New("herma does not run jobs with monitor_script or monitor_url")
	case j.Workdir == "":
		return nil
	}
	if info, err := os.Stat(j.Workdir); err != nil || !info.IsDir() || !filepath.IsAbs(j.Workdir) {
		return fmt.Errorf("the workdir %q is not the absolute path of a folder", j.Workdir)
	}
	// A link that was put there later would choose another project for the job.
	if resolved, _ := filepath.EvalSymlinks(j.Workdir); resolved != filepath.Clean(j.Workdir) {
		return fmt.Errorf("the workdir %q leads through a link, to %q", j.Workdir, resolved)
	}
	return nil
}

func (j *Job) skills() []string {
	if len(j.Skills) == 0 && j.Skill != "" {
		return []string{j.Skill}
	}
	return j.Skills
}
