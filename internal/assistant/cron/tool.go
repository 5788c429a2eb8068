package cron

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/tools"
)

// Tool returns the cronjob tool for a session. It reaches only the jobs of this
// very origin; the terminal's is nil. The agent also takes it as cronjob_manage.
func Tool(toolbox *tools.Toolbox, origin *Origin) tools.Tool {
	schema := tools.SchemaOf[toolArgs]()
	schema.Properties["enabled_toolsets"].Description = "Only these, out of " + toolsetNames() + "."
	encoded, _ := json.Marshal(schema) // it holds only text
	definition := tools.Definition{Name: "cronjob", Schema: encoded, Description: "Manage scheduled jobs. A job runs with nobody to approve its commands."}
	return toolbox.Plain(definition, func(arguments json.RawMessage) (json.RawMessage, error) {
		current, err := toolbox.Gate()
		if err != nil {
			return nil, err
		}
		jobs, err := call(current, origin, arguments)
		if err != nil {
			return nil, err
		}
		return json.RawMessage(describe(current, jobs)), nil
	})
}

type toolArgs struct {
	Action string `json:"action" enum:"create list update pause resume remove run"`
	JobID  string `json:"job_id,omitempty" jsonschema:"For every action but create and list."`
	Edit
}

func call(current *gate.Gate, origin *Origin, arguments json.RawMessage) ([]*Job, error) {
	if current.Session.Via == via {
		return nil, errors.New("BLOCKED: a scheduled job cannot manage jobs")
	}
	var args toolArgs
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields() // such as base_url
	if err := decoder.Decode(&args); err != nil {
		return nil, fmt.Errorf("bad arguments for cronjob: %w", err)
	}
	if err := args.confine(current); err != nil {
		return nil, err
	}
	store := Store{Config: current.Config, Sees: func(job *Job) bool {
		return job.Fault == "" && (job.Origin == origin || job.Origin != nil && origin != nil && *job.Origin == *origin)
	}}
	one := func(job *Job, err error) ([]*Job, error) { return []*Job{job}, err }
	switch args.Action {
	case "list":
		return store.List()
	case "create":
		return one(addWithin(store, current, &args.Edit, origin))
	case "update":
		return one(update(store, current, &args))
	case "pause":
		return one(store.Pause(args.JobID))
	case "resume":
		return one(store.Resume(args.JobID))
	case "remove":
		return one(store.Remove(args.JobID))
	case "run":
		return one(store.Trigger(args.JobID))
	}
	return nil, fmt.Errorf("%q is no action; there are create, list, update, pause, resume, remove and run", args.Action)
}

// confine keeps a job from reaching further than the session that makes it.
func (a *toolArgs) confine(current *gate.Gate) error {
	if a.Deliver != nil && *a.Deliver != "local" && *a.Deliver != "origin" {
		return errors.New("deliver has to be origin or local; only the user can send results to another chat")
	}
	local := current.Session.Place == nil
	switch {
	case a.Workdir != nil && *a.Workdir != "":
		a.Workdir = new(paths.Resolve(current.Abs(current.Session.Dir, *a.Workdir), true))
		if !local || !within(current, *a.Workdir) {
			return errors.New("the workdir has to be inside this session's project, on the local backend")
		}
	case a.Action == "create" && local:
		a.Workdir = &current.Session.Dir
	default:
		a.Workdir = nil
	}
	return nil
}

func within(current *gate.Gate, dir string) bool {
	return dir == paths.Resolve(current.Session.Dir, true) || word.Within(dir, current.Paths.Project)
}

// addWithin gives a job of a limited session no more than that session's tools.
func addWithin(store Store, current *gate.Gate, edit *Edit, origin *Origin) (*Job, error) {
	if (edit.Toolsets == nil || len(*edit.Toolsets) == 0) && checkReach(current, &Job{}) != nil {
		edit.Toolsets = sharedToolsets(current)
	}
	var draft Job
	set(&draft.Toolsets, edit.Toolsets)
	set(&draft.Script, edit.Script)
	if err := checkReach(current, &draft); err != nil {
		return nil, err
	}
	return store.Add(edit, origin)
}

// update leaves alone a job to which a person has given more reach than a model could.
func update(store Store, current *gate.Gate, args *toolArgs) (*Job, error) {
	return store.changeJob(args.JobID, func(f *file, job *Job, now time.Time) error {
		elsewhere := job.Workdir != "" && args.Workdir == nil && !within(current, paths.Resolve(job.Workdir, true))
		if deliver := cmp.Or(job.Deliver, "local"); elsewhere || job.BaseURL != "" || deliver != "local" && deliver != "origin" {
			return errors.New("only the user can change a job that has its own base_url, another chat to deliver to, or a workdir in another project")
		}
		if err := store.apply(f, job, &args.Edit, now); err != nil {
			return err
		}
		return checkReach(current, job)
	})
}

func describe(current *gate.Gate, jobs []*Job) string {
	type summary struct {
		ID        string `json:"job_id"`
		Name      string `json:"name"`
		Prompt    string `json:"prompt,omitempty"`
		Script    string `json:"script,omitempty"`
		Schedule  string `json:"schedule"`
		State     string `json:"state"`
		Deliver   string `json:"deliver"`
		NextRunAt string `json:"next_run_at,omitempty"`
		LastRunAt string `json:"last_run_at,omitempty"`
		LastError string `json:"last_error,omitempty"`
	}
	all, redact := []summary{}, current.Redactor().Redact
	for _, j := range jobs {
		hide := idsForModel(&current.Config.Gateway, j).Replace
		all = append(all, summary{j.ID, redact(j.Name), display.Clip(redact(j.Prompt), 500), j.Script, j.Schedule.Display, j.State, hide(j.Deliver), j.NextRunAt, j.LastRunAt, hide(redact(j.LastError))})
	}
	list, _ := json.Marshal(all) // strings always encode
	return `{"success":true,"jobs":` + string(list) + `}`
}

// idsForModel applies privacy.redact_pii to the chats and people that a job names.
func idsForModel(gateway *config.Gateway, job *Job) *strings.Replacer {
	var pairs []string
	add := func(platform, id string) {
		if id != "" {
			pairs = append(pairs, id, gateway.ForModel(platform, id))
		}
	}
	for target := range strings.SplitSeq(job.Deliver, ",") {
		platform, chat, _ := strings.Cut(strings.TrimSpace(target), ":")
		add(platform, chat)
	}
	if o := job.Origin; o != nil {
		add(o.Platform, string(o.ChatID))
		add(o.Platform, string(o.UserID))
	}
	return strings.NewReplacer(pairs...)
}
