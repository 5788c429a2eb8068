package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/toolcall"
)

// Forwarded is all that a hook inside herma wrap can say to the supervisor, which replies with a [toolcall.Answer].
type Forwarded struct {
	Agent   toolcall.Agent `json:"agent"`
	Masks   bool           `json:"masks"`
	Timeout time.Duration  `json:"timeout"`
	Payload []byte         `json:"payload"`
}

// forward has the supervisor handle an event. Nothing inside can reach the log, the checkpoints or the inbox.
func (in *Invocation) forward(ctx context.Context, event *toolcall.Event) (answer toolcall.Answer, err error) {
	conn, err := confine.DialSupervisor()
	if err != nil {
		return answer, fmt.Errorf("herma wrap cannot be reached: %w", err)
	}
	defer conn.Close()
	deadline, _ := ctx.Deadline()
	if err = json.NewEncoder(conn).Encode(Forwarded{in.Agent, in.Masks, time.Until(deadline), event.Payload}); err == nil {
		err = json.NewDecoder(conn).Decode(&answer)
	}
	if err != nil {
		return toolcall.Answer{}, fmt.Errorf("herma wrap gave no answer: %w", err)
	}
	return answer, nil
}
