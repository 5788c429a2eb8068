package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// statelessVersion is the first version of the protocol in which a server
// sends no requests. It answers a call with its question instead, and the
// client makes the call again with the answer.
const statelessVersion = "2026-07-28"

// questionKey names herma's form among a result's input requests.
const questionKey = "herma"

var errNoQuestion = errors.New("BLOCKED by herma. The question that this answers is no longer open: it timed out, or has been answered")

// rounds keeps work waiting between a question and the call that answers it.
// What goes on is the work that was asked about, whatever the second call says.
type rounds[T any] struct {
	prefix string // of the states that are this process's own

	mu     sync.Mutex
	parked map[string]*work[T]
}

func newRounds[T any]() *rounds[T] {
	return &rounds[T]{prefix: "herma-" + rand.Text() + "-", parked: map[string]*work[T]{}}
}

type work[T any] struct {
	cancel  context.CancelFunc
	steps   chan step[T]
	answers chan *sdk.ElicitResult
}

// step is a question with the state that its answer has to carry, or else the outcome.
type step[T any] struct {
	question *sdk.ElicitParams
	state    string
	outcome  T
}

func (r *rounds[T]) owns(state string) bool { return strings.HasPrefix(state, r.prefix) }

// begin runs do until it asks or ends. It outlives ctx only once it has asked, and never outlives life.
func (r *rounds[T]) begin(ctx, life context.Context, do func(context.Context, elicitor) T) step[T] {
	life, cancel := context.WithCancel(life)
	// There is room for a question and for the outcome, so that work that nobody returns to still ends.
	w := &work[T]{cancel: cancel, steps: make(chan step[T], 2), answers: make(chan *sdk.ElicitResult, 1)}
	go func() {
		defer cancel()
		w.steps <- step[T]{outcome: do(life, func(ctx context.Context, question *sdk.ElicitParams) (*sdk.ElicitResult, error) {
			return r.park(ctx, w, question)
		})}
	}()
	return w.next(ctx)
}

func (r *rounds[T]) park(ctx context.Context, w *work[T], question *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	state := r.prefix + rand.Text()
	r.mu.Lock()
	r.parked[state] = w
	r.mu.Unlock()
	select {
	case w.steps <- step[T]{question: question, state: state}:
	case <-ctx.Done():
	}
	select {
	case answer := <-w.answers:
		if answer == nil {
			return nil, errors.New("the client called again without an answer")
		}
		return answer, nil
	case <-ctx.Done():
		r.take(state)
		return nil, ctx.Err()
	}
}

func (r *rounds[T]) take(state string) *work[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := r.parked[state]
	delete(r.parked, state)
	return w
}

// resume gives waiting work its answer. A state serves once.
func (r *rounds[T]) resume(ctx context.Context, state string, answer *sdk.ElicitResult) (step[T], error) {
	w := r.take(state)
	if w == nil {
		return step[T]{}, errNoQuestion
	}
	w.answers <- answer
	return w.next(ctx), nil
}

func (w *work[T]) next(ctx context.Context) step[T] {
	defer context.AfterFunc(ctx, w.cancel)()
	return <-w.steps
}
