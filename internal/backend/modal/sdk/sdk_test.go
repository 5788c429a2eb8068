package sdk

import (
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/backend/modal"
)

func TestASpecBecomesHardLimits(t *testing.T) {
	got := params(modal.Spec{Session: "s", CPU: 2, MemoryMiB: 512, Timeout: time.Hour, IdleTimeout: time.Minute, BlockNetwork: true})
	if !got.BlockNetwork || got.CPULimit != 2 || got.MemoryLimitMiB != 512 || got.Timeout != time.Hour || got.IdleTimeout != time.Minute || got.Tags["herma.session"] != "s" {
		t.Errorf("got %+v", got)
	}
}
