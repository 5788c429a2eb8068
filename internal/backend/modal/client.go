package modal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/rpc"
	"sync"
	"sync/atomic"
)

// client reaches a Service in herma-modal. If that has ended, the next call
// starts it again. No call is ever repeated.
type client struct {
	account Account
	start   func() (*pipe, error)

	mutex sync.Mutex
	link  *link
}

// link is one run of herma-modal.
type link struct {
	pipe  *pipe
	rpc   *rpc.Client
	calls atomic.Uint64
}

func (c *client) connect(ctx context.Context) (*link, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.link != nil && c.link.pipe.life.Err() == nil {
		return c.link, nil
	}
	started, err := c.start()
	if err != nil {
		return nil, err
	}
	l := &link{pipe: started, rpc: rpc.NewClient(started)}
	if _, err := send[struct{}](ctx, l, "Dial", c.account); err != nil {
		l.pipe.Close()
		return nil, err
	}
	c.link = l
	return l, nil
}

func (c *client) close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.link != nil {
		c.link.pipe.Close()
		c.link = nil
	}
}

func call[Reply, Args any](ctx context.Context, c *client, method string, args Args) (none Reply, _ error) {
	l, err := c.connect(ctx)
	if err != nil {
		return none, err
	}
	return send[Reply](ctx, l, method, args)
}

// send makes a call that the end of ctx cancels on both sides.
func send[Reply, Args any](ctx context.Context, l *link, method string, args Args) (none Reply, _ error) {
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	var reply Reply
	request, answered := Request[Args]{l.calls.Add(1), args}, make(chan error, 1)
	go func() {
		err := l.rpc.Call(program+"."+method, request, &reply)
		if err != nil && !errors.As(err, new(rpc.ServerError)) { // how the program ended says more
			l.pipe.Close()
			<-l.pipe.life.Done()
			err = context.Cause(l.pipe.life)
		}
		answered <- err
	}()
	select {
	case err := <-answered:
		return reply, err
	case <-ctx.Done():
		go l.rpc.Go(program+".Cancel", request.Call, new(struct{}), nil)
		return none, ctx.Err()
	}
}

func (c *client) Check(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, "Check", struct{}{})
	return err
}

func (c *client) Create(ctx context.Context, spec Spec) (string, error) {
	box, err := call[string](ctx, c, "Create", spec)
	if errors.Is(err, rpc.ServerError(ErrNoSnapshot.Error())) {
		err = ErrNoSnapshot
	}
	return box, err
}

func (c *client) Alive(ctx context.Context, box string) (bool, error) {
	return call[bool](ctx, c, "Alive", box)
}

func (c *client) Snapshot(ctx context.Context, box string) (string, error) {
	return call[string](ctx, c, "Snapshot", box)
}

func (c *client) Terminate(ctx context.Context, box string) error {
	_, err := call[struct{}](ctx, c, "Terminate", box)
	return err
}

func (c *client) Exec(ctx context.Context, box string, args []string) (Streams, error) {
	l, err := c.connect(ctx)
	if err != nil {
		return Streams{}, err
	}
	names, err := send[[3]Stream](ctx, l, "Exec", Command{box, args})
	if err != nil {
		return Streams{}, err
	}
	return Streams{l.open(names[0]), l.open(names[1]), l.open(names[2])}, nil
}

// stream reads only when asked to, so a slow reader holds back its own process and no other.
type stream struct {
	link   *link
	name   Stream
	life   context.Context
	end    context.CancelFunc
	unread []byte
}

func (l *link) open(name Stream) *stream {
	life, end := context.WithCancel(context.Background())
	return &stream{link: l, name: name, life: life, end: end}
}

func (s *stream) Read(to []byte) (n int, err error) {
	if len(s.unread) == 0 {
		if s.unread, err = send[[]byte](s.life, s.link, "Read", s.name); err != nil {
			return 0, err
		} else if len(s.unread) == 0 {
			return 0, io.EOF
		}
	}
	n = copy(to, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Write(data []byte) (int, error) {
	if _, err := send[struct{}](s.life, s.link, "Write", Input{s.name, bytes.Clone(data)}); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Close does not wait for Modal.
func (s *stream) Close() error {
	s.end()
	go s.link.rpc.Go(program+".Close", s.name, new(struct{}), nil)
	return nil
}
