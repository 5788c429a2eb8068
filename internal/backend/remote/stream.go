package remote

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

const (
	maxNumber = 20 // digits after a mark
	maxLog    = 4 << 10
)

// stream is one output of a job: whatever the place prints first, a mark, the
// command's own output, and another mark. Each mark carries a number.
type stream struct {
	mark       []byte
	before     *Log
	out        io.Writer
	begin, end chan int

	marks int
	held  []byte // what may be the start of a mark
}

func newStream(mark string, before *Log, out io.Writer) *stream {
	return &stream{mark: []byte("\036" + mark), before: before, out: out, begin: make(chan int, 1), end: make(chan int, 1)}
}

func (s *stream) Write(data []byte) (int, error) {
	rest := append(s.held, data...) //nolint:gocritic // held is set again below
	for s.marks < 2 {
		at := s.find(rest)
		s.emit(rest[:at])
		rest = rest[at:]
		text, after, whole := bytes.Cut(rest[min(len(s.mark), len(rest)):], []byte(";"))
		if !whole && len(text) <= maxNumber {
			s.held = bytes.Clone(rest)
			return len(data), nil
		}
		if number, err := strconv.Atoi(string(text)); err != nil || !whole {
			s.emit(rest[:1])
			rest = rest[1:]
		} else {
			[]chan int{s.begin, s.end}[s.marks] <- number
			s.marks, rest = s.marks+1, after
		}
	}
	s.held = nil
	return len(data), nil
}

// find returns where a mark starts, even one that data holds only part of.
func (s *stream) find(data []byte) int {
	if at := bytes.Index(data, s.mark); at >= 0 {
		return at
	}
	for at := max(len(data)-len(s.mark), 0); at < len(data); at++ {
		if bytes.HasPrefix(s.mark, data[at:]) {
			return at
		}
	}
	return len(data)
}

func (s *stream) emit(data []byte) {
	out := s.out
	if s.marks == 0 {
		out = s.before
	}
	if len(data) > 0 {
		_, _ = out.Write(data) // both keep their own errors
	}
}

// outputs passes a job's output to the caller's writers, one write at a time,
// and none after the first error or after shut.
type outputs struct {
	mutex  sync.Mutex
	closed bool
	failed func(error)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (o *outputs) to(w io.Writer) io.Writer {
	return writerFunc(func(data []byte) (int, error) {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		if w != nil && !o.closed {
			if _, err := w.Write(data); err != nil {
				o.closed = true
				o.failed(err)
			}
		}
		return len(data), nil
	})
}

func (o *outputs) shut() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.closed = true
}

// Log keeps the last of what a program printed, for an error message.
type Log struct {
	mutex sync.Mutex
	data  []byte
}

func (l *Log) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.data = append(l.data, data...)
	l.data = l.data[max(len(l.data)-maxLog, 0):]
	return len(data), nil
}

func (l *Log) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return OneLine(string(l.data))
}

// OneLine makes a server's text safe to show on a terminal.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
