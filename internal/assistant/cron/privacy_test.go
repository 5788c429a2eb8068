package cron

import (
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/config"
)

func TestAJobsIDsCanBeKeptFromTheModel(t *testing.T) {
	job := &Job{Deliver: "telegram:4711,discord:42", Origin: &Origin{Platform: "whatsapp", ChatID: "15551234567", UserID: "15551234567"}}
	text := job.Deliver + " whatsapp:15551234567"
	if got := idsForModel(&config.Gateway{}, job).Replace(text); got != text {
		t.Errorf("without the setting: %s", got)
	}
	got := idsForModel(&config.Gateway{HidesIDs: true}, job).Replace(text)
	if strings.Count(got, ":user_") != 2 || !strings.Contains(got, "discord:42") || strings.Contains(got, "1555") {
		t.Errorf("got %s", got)
	}
}
