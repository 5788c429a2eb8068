package ledger

import (
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
)

func TestAMessageIsTakenOnceWithinItsTime(t *testing.T) {
	l, err := Open(t.Context(), t.TempDir())
	pt.Must(t, err)
	defer l.Close()
	take := func(chat string, keep time.Duration) Receipt {
		receipt, err := l.Take(&platform.Message{ID: "1", Chat: platform.Chat{ID: chat}}, keep)
		pt.Must(t, err)
		return receipt
	}
	a, b := take("a", time.Hour), take("b", time.Hour)
	pt.Must(t, l.Finish(a))
	pt.Same(t, "taken", []bool{take("a", time.Hour) != nil, take("c", 0) != nil, take("c", 0) != nil}, []bool{false, true, true})
	pt.Must(t, l.Prune())
	unfinished, err := l.Unfinished()
	pt.Must(t, err)
	pt.Same(t, "unfinished", unfinished, map[platform.Chat][]Receipt{{ID: "b"}: {b}})
}
