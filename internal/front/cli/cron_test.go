//go:build unix

package cli

import (
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
)

func TestCronServeDoesNotRepeatARunAfterAKill(t *testing.T) {
	d := newChatDesk(t, modeltest.Step{Hang: true})
	now := time.Now().UTC().Format(time.RFC3339)
	d.output(0, "cron", "add", now, "Think", "--name", "killed")
	first := d.open(d.command("cron", "serve"))
	for first.expect("the scheduler is running"); len(d.model.Requests()) == 0; {
		time.Sleep(5 * time.Millisecond)
	}
	_ = first.cmd.Process.Kill()
	first.exits(-1)

	d.output(0, "cron", "add", now, "Say hello")
	second := d.open(d.command("cron", "serve"))
	second.expect(" ran")
	second.press("\x03")
	second.exits(0)
	if d.holds(d.output(0, "cron", "list"), "herma ended during the run"); len(d.model.Requests()) != 2 {
		t.Errorf("%d runs", len(d.model.Requests()))
	}
}
