package modal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"slices"
	"sync"
)

const maxRead = 64 << 10

var errClosed = errors.New("the stream is closed")

// Main is herma-modal: it answers herma's calls until its standard input ends.
func Main(dial func(Account) (Service, error)) int {
	if !slices.Equal(os.Args[1:], []string{protocol}) {
		fmt.Fprintln(os.Stderr, program, "is for herma to start, and has to be of the same release")
		return 2
	}
	if err := serve(newPipe(os.Stdin, os.Stdout), dial); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func serve(herma *pipe, dial func(Account) (Service, error)) error {
	calls := rpc.NewServer()
	s := &server{life: herma.life, dial: dial, cancels: map[uint64]context.CancelFunc{}, streams: map[Stream]io.Closer{}}
	if err := calls.RegisterName(program, s); err != nil {
		return err
	}
	go func() { // it waits for every call, and a read may never return
		calls.ServeConn(herma)
		herma.end(nil)
	}()
	<-herma.life.Done()
	return nil
}

// server has the methods of a Service and its streams, in the form that net/rpc takes.
type server struct {
	life context.Context
	dial func(Account) (Service, error)

	mutex   sync.Mutex
	service Service
	cancels map[uint64]context.CancelFunc // nil if Cancel overtook its call
	streams map[Stream]io.Closer
}

// during does a call's work, which Cancel ends.
func (s *server) during(call uint64, work func(context.Context, Service) error) error {
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	s.mutex.Lock()
	_, overtaken := s.cancels[call]
	s.cancels[call] = cancel
	service := s.service
	s.mutex.Unlock()
	defer func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.cancels, call)
	}()
	if overtaken {
		return context.Canceled
	}
	return work(ctx, service)
}

func (s *server) Cancel(call uint64, _ *struct{}) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if cancel := s.cancels[call]; cancel != nil {
		cancel()
	} else {
		s.cancels[call] = nil
	}
	return nil
}

func (s *server) Dial(r Request[Account], _ *struct{}) (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.service, err = s.dial(r.Args)
	return err
}

func (s *server) Check(r Request[struct{}], _ *struct{}) error {
	return s.during(r.Call, func(ctx context.Context, service Service) error { return service.Check(ctx) })
}

func (s *server) Create(r Request[Spec], box *string) error {
	return s.during(r.Call, func(ctx context.Context, service Service) (err error) {
		*box, err = service.Create(ctx, r.Args)
		return err
	})
}

func (s *server) Alive(r Request[string], alive *bool) error {
	return s.during(r.Call, func(ctx context.Context, service Service) (err error) {
		*alive, err = service.Alive(ctx, r.Args)
		return err
	})
}

func (s *server) Snapshot(r Request[string], id *string) error {
	return s.during(r.Call, func(ctx context.Context, service Service) (err error) {
		*id, err = service.Snapshot(ctx, r.Args)
		return err
	})
}

func (s *server) Terminate(r Request[string], _ *struct{}) error {
	return s.during(r.Call, func(ctx context.Context, service Service) error { return service.Terminate(ctx, r.Args) })
}

func (s *server) Exec(r Request[Command], streams *[3]Stream) error {
	return s.during(r.Call, func(ctx context.Context, service Service) error {
		started, err := service.Exec(ctx, r.Args.Box, r.Args.Args)
		if err != nil {
			return err
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		for fd, stream := range []io.Closer{started.Stdin, started.Stdout, started.Stderr} {
			streams[fd] = Stream{r.Call, fd}
			s.streams[streams[fd]] = stream
		}
		return nil
	})
}

func (s *server) stream(name Stream) io.Closer {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.streams[name]
}

// Read gives no data only at the stream's end.
func (s *server) Read(r Request[Stream], data *[]byte) error {
	output, open := s.stream(r.Args).(io.Reader)
	if !open {
		return errClosed
	}
	buffer := make([]byte, maxRead)
	n, err := io.ReadAtLeast(output, buffer, 1)
	if *data = buffer[:n]; errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *server) Write(r Request[Input], _ *struct{}) error {
	input, open := s.stream(r.Args.To).(io.Writer)
	if !open {
		return errClosed
	}
	_, err := input.Write(r.Args.Data)
	return err
}

func (s *server) Close(name Stream, _ *struct{}) error {
	s.mutex.Lock()
	stream := s.streams[name]
	delete(s.streams, name)
	s.mutex.Unlock()
	if stream == nil {
		return errClosed
	}
	return stream.Close()
}
