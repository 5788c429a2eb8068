package tools

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

// capped keeps the start and the end of a stream, in bounded memory.
type capped struct {
	limit      int
	head, tail []byte
	total      int64
}

func (c *capped) Write(data []byte) (int, error) {
	c.total += int64(len(data))
	n := min(len(data), c.limit/2-len(c.head))
	c.head = append(c.head, data[:n]...)
	if c.tail = append(c.tail, data[n:]...); len(c.tail) > c.limit {
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-c.limit/2:])]
	}
	return len(data), nil
}

func (c *capped) truncated() bool { return c.total > int64(c.limit) }

// String says where it was cut.
func (c *capped) String() string {
	text := string(c.head) + string(c.tail)
	if c.truncated() {
		tail := c.tail[len(c.tail)-min(len(c.tail), c.limit/2):]
		text = fmt.Sprintf("%s\n[output truncated: %d of %d bytes left out]\n%s", c.head, c.total-int64(len(c.head)+len(tail)), c.total, tail)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// lockedWriter lets two streams share one writer.
type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func locked(to io.Writer) io.Writer {
	if to == nil {
		return nil
	}
	return &lockedWriter{to: to}
}

func (w *lockedWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(data)
}
