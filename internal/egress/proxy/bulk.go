package proxy

import (
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
)

// bulkSize is the length from which a body is worth its connection, which cannot be used again.
const bulkSize = 1 << 20

// bulk takes a long body that needs no masking from ReverseProxy, and splices it.
type bulk struct {
	conn   net.Conn
	body   io.ReadCloser // nil until one is taken
	length int64
}

func (b *bulk) watch(r *http.Request) *http.Request {
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { b.conn = info.Conn }}
	return r.WithContext(httptrace.WithClientTrace(r.Context(), trace))
}

func (b *bulk) take(r *http.Response) error {
	if r.Request.Method == http.MethodGet && r.StatusCode/100 == 2 && r.ProtoMajor == 1 && r.ContentLength >= bulkSize && r.Body != http.NoBody {
		b.body, b.length, r.Body = r.Body, r.ContentLength, http.NoBody
	}
	return nil
}

// send writes the body that was taken, if any. If that breaks off, net/http ends the client's connection.
func (b *bulk) send(w io.Writer) {
	if b.body == nil {
		return
	}
	defer b.body.Close()
	defer b.conn.Close()
	start := make([]byte, bufferSize) // more than the transport buffers, so the rest is still in the socket
	n, _ := b.body.Read(start)
	if tunnel, ok := b.conn.(*stream); ok {
		b.conn = tunnel.Conn
	}
	if _, err := w.Write(start[:n]); err == nil && n > 0 {
		_, _ = io.CopyN(w, b.conn, b.length-int64(n))
	}
}

// ReadFrom lets net/http splice.
func (c *client) ReadFrom(from io.Reader) (int64, error) { return io.Copy(c.Conn, from) }
