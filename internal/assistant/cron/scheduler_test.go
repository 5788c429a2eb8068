//go:build unix

package cron

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

// scheduler is offered a person and yolo, and has to take neither.
func (b *bench) scheduler() *Scheduler {
	return &Scheduler{Config: b.current, Now: b.Now, Guard: func(_ *Job, who gate.Session) (tools.Options, error) {
		who.Yolo = true
		return tools.Options{Options: session.Options{Config: b.current, Session: who, Approver: approval.Func(func(context.Context, *approval.Request) (approval.Answer, error) {
			b.Error("a job asked a person")
			return approval.Answer{}, nil
		})}}, nil
	}}
}

func (b *bench) tick(s *Scheduler) {
	if err := s.tick(b.Context()); err != nil {
		b.Error(err)
	}
	s.runs.Wait()
}

func (b *bench) addScript(schedule, code string) *Job {
	b.write(b.Config.Home.Dir+"/scripts/job.sh", code)
	return b.must(b.Add(&Edit{Schedule: &schedule, Script: new("job.sh"), NoAgent: new(true), Workdir: &b.project}, nil))
}

const count = "echo >> runs\n"

func (b *bench) runs() int { return len(b.text(b.project + "/runs")) }

// expectAt moves the clock, lets a scheduler that has just started look, and checks the number of runs so far.
func (b *bench) expectAt(elapsed time.Duration, want int) {
	b.Helper()
	b.elapsed.Store(int64(elapsed))
	if b.tick(b.scheduler()); b.runs() != want {
		b.Fatalf("%d runs at %v, want %d:\n%s", b.runs(), elapsed, want, b.text(b.path("jobs.json")))
	}
}

func (b *bench) runNow(s *Scheduler, job *Job) *Result {
	result, err := s.RunNow(b.Context(), job.ID)
	b.must(nil, err)
	return result
}

func TestMissedRunsAndClockChanges(t *testing.T) {
	b := newBench(t, "")
	b.addScript("0 * * * *", count)
	b.expectAt(59*time.Minute, 0)
	b.expectAt(time.Hour, 1)
	b.expectAt(time.Hour, 1)
	b.expectAt(30*time.Minute, 1) // the clock is set back
	b.expectAt(time.Hour, 1)
	b.expectAt(100*time.Hour, 2) // many were missed
	b.expectAt(100*time.Hour+time.Minute, 2)
	b.expectAt(101*time.Hour, 3)
}

func TestAnIntervalOutlivesAClockThatWasAhead(t *testing.T) {
	b := newBench(t, "")
	b.addScript("every 1h", count)
	b.expectAt(-1000*time.Hour, 0)
	b.expectAt(-999*time.Hour, 1)
}

func TestOnceRunsOnceHoweverLate(t *testing.T) {
	b := newBench(t, "")
	job := b.addScript("in 5m", count)
	b.expectAt(48*time.Hour, 1)
	b.expectAt(49*time.Hour, 1)
	b.holds(b.job(job.ID).State, Completed)
	b.fails("all its runs")(b.Resume(job.ID))
}

func TestPauseAndRepeat(t *testing.T) {
	b := newBench(t, "")
	b.write(b.Config.Home.Dir+"/scripts/job.sh", count)
	job := b.must(b.Add(&Edit{Schedule: new("1h"), Repeat: new(2), Script: new("job.sh"), NoAgent: new(true), Workdir: &b.project}, nil))
	b.must(b.Pause(job.ID))
	b.expectAt(5*time.Hour, 0)
	b.must(b.Resume(job.ID))
	for hours, want := range []int{0, 1, 2, 2} {
		b.expectAt(time.Duration(5+hours)*time.Hour, want)
	}
}

func TestManySchedulersMakeOneRun(t *testing.T) {
	b := newBench(t, "")
	b.addScript("every 1h", count)
	hermes := flock.New(b.path(".tick.lock"))
	b.must(nil, hermes.Lock())
	b.expectAt(time.Hour, 0)
	hermes.Close()
	var schedulers sync.WaitGroup
	for range 8 {
		schedulers.Go(func() { b.tick(b.scheduler()) })
	}
	schedulers.Wait()
	b.expectAt(time.Hour, 1)
}

func TestARunIsNotOverlappedAndEndsWithTheScheduler(t *testing.T) {
	b := newBench(t, "")
	job := b.addScript("every 1h", count+"sleep 600\n")
	ticks, done := make(chan time.Time), make(chan struct{})
	s := b.scheduler()
	s.After = func(time.Duration) <-chan time.Time { return ticks }
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go func() {
		s.Run(ctx)
		close(done)
	}()
	b.elapsed.Store(int64(time.Hour))
	for ticks <- b.Now(); b.runs() == 0 && ctx.Err() == nil; {
		time.Sleep(5 * time.Millisecond)
	}
	b.expectAt(3*time.Hour, 1)
	if _, err := s.RunNow(ctx, job.ID); !errors.Is(err, errRunning) {
		t.Error(err)
	}
	stop()
	<-done
	b.holds(b.job(job.ID).LastError, "the run was ended")
}

func TestARunThatDiedIsReportedAndNotRepeated(t *testing.T) {
	b := newBench(t, "")
	job := b.addScript("in 1m", count)
	b.must(b.changeJob(job.ID, func(_ *file, job *Job, now time.Time) error {
		job.advance(now)
		return nil
	}))
	b.expectAt(time.Hour, 0)
	b.holds(b.job(job.ID).LastError, "herma ended during the run")
}

func TestCronModeDecides(t *testing.T) {
	for _, mode := range []string{"deny", "approve"} {
		for _, kind := range []string{"script", "prompt"} {
			t.Run(mode+" "+kind, func(t *testing.T) {
				b := newBench(t, modeltest.Script(t, modeltest.Run("rm -rf old")).Config()+"approvals: {cron_mode: "+mode+"}\n")
				job := b.addScript("1h", "rm -rf old\n")
				if kind == "prompt" {
					job = b.must(b.Add(&Edit{Schedule: new("1h"), Prompt: new("Tidy up"), Workdir: &b.project}, nil))
				}
				result := b.runNow(b.scheduler(), job)
				if _, err := os.Stat(b.project + "/old"); (err == nil) != (mode == "deny") {
					t.Errorf("the folder: %v; the result: %+v", err, result)
				}
				b.holds(b.text(b.Config.Home.Dir+"/logs/herma-audit.jsonl"), `"via":"cron"`)
			})
		}
	}
}

func TestResultsAreRedactedKeptAndDelivered(t *testing.T) {
	model := modeltest.Script(t, modeltest.Step{Text: "All well, made-up-1234567890"}, modeltest.Step{Text: silent})
	b := newBench(t, model.Config())
	s, earlier := b.scheduler(), b.addScript("1h", "echo disk is $((6*7))% full\n")
	b.runNow(s, earlier)
	var sent []string
	s.Deliver = func(_ context.Context, target, text string) error {
		if sent = append(sent, target+" "+text); strings.HasPrefix(target, "slack") {
			return errors.New("offline")
		}
		return nil
	}
	job := b.must(b.Add(&Edit{Schedule: new("1h"), Prompt: new("Report"), Script: new("job.sh"), ContextFrom: &Names{"job.sh"}, Deliver: new("origin, slack:C1")},
		&Origin{Platform: "telegram", ChatID: "5", ThreadID: "9"}))
	result := b.runNow(s, job)
	b.runNow(s, job)
	if all := fmt.Sprint(sent, b.text(result.File)); len(sent) != 2 || strings.Contains(all, "1234567890") {
		t.Error(all)
	}
	b.holds(sent[0]+result.File+result.DeliveryError, "telegram:5:9 All well", job.ID+"/2026-01-02_10-00-00.md", "slack:C1: offline")
	if prompt := model.Requests()[0].Last().Content; strings.Count(prompt, "disk is 42% full") != 2 {
		t.Error(prompt)
	}
}

func TestFailuresAreCountedAndResultsPruned(t *testing.T) {
	b := newBench(t, "")
	job := b.addScript("1h", "echo broken >&2; exit 3\n")
	for i := range keptResults {
		b.write(b.path("output", job.ID, fmt.Sprintf("2020-%03d.md", i)), "old")
	}
	b.runNow(b.scheduler(), job)
	b.holds(b.runNow(b.scheduler(), job).Error, "status 3: broken")
	if now := b.job(job.ID); now.FailureStreak != 2 || now.LastStatus != "error" || now.NextRunAt != job.NextRunAt || len(b.results(job.ID)) != keptResults {
		t.Errorf("%+v with %d results", now, len(b.results(job.ID)))
	}
}

func TestAJobThatHermesWroteReachesNoFurtherThanItSays(t *testing.T) {
	main := modeltest.Script(t)
	other := modeltest.Script(t, modeltest.Step{Calls: []modeltest.Call{{Name: "cronjob", Arguments: `{"action":"list"}`}}})
	b := newBench(t, main.Config())
	run := func(fields string) *Result {
		b.write(b.path("jobs.json"), `{"jobs":[{"id":"j","prompt":"Go",`+fields+`}]}`)
		return b.runNow(b.scheduler(), &Job{ID: "j"})
	}
	run(`"model":"small","base_url":"` + other.URL + `"`)
	if r := other.Requests()[1]; r.Header.Get("Authorization") != "" || r.Model != "small" || !strings.Contains(r.Last().Content, "no tool named") {
		t.Errorf("%+v", r)
	}
	run(`"enabled_toolsets":["browser"]`)
	if r := main.Requests()[0]; len(r.Tools) != 0 || r.Header.Get("Authorization") == "" {
		t.Errorf("%+v", r)
	}
	b.holds(run(`"provider":"ollama"`).Error, "names the provider ollama")
	b.holds(run(`"monitor_url":"x"`).Error, "monitor_url")
	b.holds(run(`"script":"../config.yaml"`).Error, "not a file inside")
}

func TestAWorkdirThatHasBecomeALinkIsRefused(t *testing.T) {
	b := newBench(t, "")
	job := b.addScript("1h", count)
	b.must(nil, errors.Join(os.Rename(b.project, b.project+"2"), os.Symlink(b.project+"2", b.project)))
	b.holds(b.runNow(b.scheduler(), job).Error, "through a link")
}

func TestARefusedCallFailsTheRun(t *testing.T) {
	b := newBench(t, modeltest.Script(t, modeltest.Run("rm -r old"), modeltest.Step{Text: "all is well"}).Config())
	job := b.must(b.Add(&Edit{Schedule: new("1h"), Prompt: new("Tidy up"), Workdir: &b.project}, nil))
	result := b.runNow(b.scheduler(), job)
	if status, _ := b.Status(); !strings.Contains(result.Error, "files.recursive-delete") || len(status.Failing) != 1 {
		t.Errorf("got %+v, %+v", result, status)
	}
}

func TestStatusSeesAScheduler(t *testing.T) {
	b := newBench(t, "")
	ctx, stop := context.WithCancel(t.Context())
	var during Status
	s := b.scheduler()
	s.After = func(time.Duration) <-chan time.Time {
		during, _ = b.Status()
		stop()
		return nil
	}
	s.Run(ctx)
	if after, err := b.Status(); !during.Running || after.Running || err != nil {
		t.Errorf("got %+v, then %+v, %v", during, after, err)
	}
}
