package modal

import (
	"context"
	"io"
)

// protocol is herma-modal's only argument. Change it with any type that is sent:
// gob drops a field that the other side lacks, and that could be BlockNetwork.
const protocol = "protocol-1"

// Request carries a call's arguments, and the number by which it can be cancelled.
type Request[Args any] struct {
	Call uint64
	Args Args
}

// Command is a process to start.
type Command struct {
	Box  string
	Args []string
}

// Stream names a descriptor of the process that a call started.
type Stream struct {
	Call uint64
	FD   int
}

// Input is for a process's standard input.
type Input struct {
	To   Stream
	Data []byte
}

// pipe joins the two programs. Its life ends when the other one has gone.
type pipe struct {
	io.WriteCloser
	in   io.Reader
	life context.Context
	end  context.CancelCauseFunc
}

func newPipe(in io.Reader, out io.WriteCloser) *pipe {
	life, end := context.WithCancelCause(context.Background())
	return &pipe{WriteCloser: out, in: in, life: life, end: end}
}

func (p *pipe) Read(to []byte) (int, error) {
	n, err := p.in.Read(to)
	if err != nil {
		p.end(err)
	}
	return n, err
}
