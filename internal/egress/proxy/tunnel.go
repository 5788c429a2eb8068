package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

const tlsHandshake = 0x16 // the first byte of a TLS connection

// stream is a connection whose next bytes may have been read already.
type stream struct {
	net.Conn
	pending []byte
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.pending) == 0 {
		return s.Conn.Read(p)
	}
	n := copy(p, s.pending)
	if s.pending = s.pending[n:]; len(s.pending) == 0 {
		s.pending = nil // frees the buffer
	}
	return n, nil
}

// peek waits until something is pending.
func (s *stream) peek() error {
	if len(s.pending) > 0 {
		return nil
	}
	buffer := make([]byte, 4<<10)
	n, err := io.ReadAtLeast(s.Conn, buffer, 1)
	s.pending = bytes.Clone(buffer[:n])
	return err
}

// CloseWrite passes on the end of one direction.
func (s *stream) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return s.Close()
}

// client is a connection from inside.
type client struct {
	stream
	ctx    context.Context // ends with the connection
	cancel context.CancelFunc

	// For a connection whose requests are read:
	tunnel    *route // where they all go; nil if each names its own host
	transport *http.Transport
}

func newClient(ctx context.Context, conn net.Conn) *client {
	unpace(conn)
	c := &client{stream: stream{Conn: conn}}
	c.ctx, c.cancel = context.WithCancel(ctx)
	context.AfterFunc(c.ctx, func() { conn.Close() })
	return c
}

func (c *client) Close() error {
	defer c.cancel()
	return c.Conn.Close()
}

// tunnel connects a client to an endpoint. It calls answer once it is known whether that works.
func (p *Proxy) tunnel(c *client, to urls.Endpoint, answer func(error)) {
	_ = c.SetDeadline(time.Time{})
	r, err := p.route("https", to)
	server := &stream{}
	if err == nil {
		server.Conn, err = p.dial(c.ctx, r)
	}
	if answer(err); err != nil {
		c.Close()
		return
	}
	context.AfterFunc(c.ctx, func() { server.Close() })
	switch isClientFirst := len(p.keys) > 0 && speaksFirst(&c.stream, server); {
	case isClientFirst && c.pending[0] == tlsHandshake && p.keys.bound(to):
		c.tunnel, c.transport = r, p.newTransport(c.ctx, server)
		context.AfterFunc(c.ctx, joinCrowd())
		p.handoff.give(p.authority.open(c, to.Host))
	case isClientFirst && isHTTP(c.pending):
		c.tunnel, c.transport = r, p.newTransport(c.ctx, server)
		p.handoff.give(c)
	default:
		relay(&c.stream, server)
		c.Close()
	}
}

// speaksFirst waits for a byte from either side, and reports whether only the client has sent one.
func speaksFirst(client, server *stream) bool {
	var both sync.WaitGroup
	for _, sides := range [][2]*stream{{client, server}, {server, client}} {
		both.Go(func() {
			_ = sides[0].peek() // the next read meets any error again
			_ = sides[1].SetReadDeadline(time.Unix(1, 0))
		})
	}
	both.Wait()
	_, _ = client.SetReadDeadline(time.Time{}), server.SetReadDeadline(time.Time{})
	return len(client.pending) > 0 && len(server.pending) == 0
}

func isHTTP(start []byte) bool {
	line, _, isWhole := bytes.Cut(start, []byte("\r\n"))
	method, target, _ := bytes.Cut(line, []byte(" "))
	return len(bytes.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) == 0 && bytes.HasPrefix(target, []byte("/")) &&
		(!isWhole || bytes.Contains(target, []byte(" HTTP/1.")))
}

// relay copies both ways until both have ended, or either fails.
func relay(client, server *stream) {
	oneWay := func(to, from *stream) {
		if pour(to.Conn, from) != nil {
			client.Close()
			server.Close()
		}
		_ = to.CloseWrite() // it may be gone
	}
	var other sync.WaitGroup
	other.Go(func() { oneWay(client, server) })
	if client.peek() == nil && client.pending[0] == tlsHandshake { // the next read meets any error again
		deepen(client.Conn)
	}
	oneWay(server, client)
	other.Wait()
}

// pour splices only while data flows in bulk. A splice holds a pipe of 1 MiB while it waits,
// and 64 of those use up what Linux allows a user, after which all of the user's pipes shrink.
func pour(to net.Conn, from *stream) error {
	buffer := make([]byte, 4<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		if err == nil && n == len(buffer) && len(from.pending) == 0 {
			_ = from.SetReadDeadline(time.Now().Add(250 * time.Millisecond))
			if _, err = io.Copy(to, from.Conn); !errors.Is(err, os.ErrDeadlineExceeded) {
				return err
			}
			err = from.SetReadDeadline(time.Time{})
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
