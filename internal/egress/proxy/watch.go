package proxy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

const (
	frameClose    = 0x08
	closeByPolicy = 1008
)

// watchedBody fails where a placeholder ends.
type watchedBody struct {
	io.ReadCloser
	keys  keyring
	seen  []byte // the end of what has been read
	found *key
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if refused := b.look(p[:n]); refused != nil {
		return 0, refused
	}
	return n, err
}

func (b *watchedBody) look(next []byte) error {
	b.seen = append(b.seen, next...)
	keep := 0
	for i, k := range b.keys {
		if k.standsIn(b.seen) {
			b.found = &b.keys[i]
			return k.unreplaced("it is in the body, and only headers are filled in")
		}
		keep = max(keep, 3*len(k.placeholder))
	}
	b.seen = slices.Delete(b.seen, 0, max(0, len(b.seen)-keep))
	return nil
}

// watch has a WebSocket's outgoing messages searched.
func (keys keyring) watch(r *http.Response) {
	if conn, ok := r.Body.(io.ReadWriteCloser); ok && r.StatusCode == http.StatusSwitchingProtocols && strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		r.Body = newWatchedFrames(conn, keys)
	}
}

// watchedFrames is to a WebSocket what watchedBody is to a request. At a placeholder
// it ends the connection, and gives the client the reason in the closing frame.
type watchedFrames struct {
	io.Reader
	*io.PipeWriter
	server io.Closer
	last   atomic.Pointer[[]byte] // what the client still gets once the server has ended
}

func newWatchedFrames(server io.ReadWriteCloser, keys keyring) *watchedFrames {
	sent, writer := io.Pipe()
	f := &watchedFrames{Reader: server, PipeWriter: writer, server: server}
	go func() {
		watch := &watchedBody{keys: keys}
		err := watch.passFrames(server, bufio.NewReader(sent))
		if watch.found != nil {
			reason := "BLOCKED by herma. " + watch.found.Name + " is a placeholder, and only headers are filled in."
			payload := append(binary.BigEndian.AppendUint16(nil, closeByPolicy), reason[:min(len(reason), frameLength16-3)]...)
			f.last.Store(new(append([]byte{frameFinal | frameClose, byte(len(payload))}, payload...)))
			server.Close()
			_, err = io.Copy(io.Discard, sent) // an error would end both directions at once
		}
		sent.CloseWithError(err)
	}()
	return f
}

func (f *watchedFrames) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if err != nil && n == 0 {
		if last := f.last.Swap(nil); last != nil {
			return copy(p, *last), io.EOF
		}
	}
	return n, err
}

func (f *watchedFrames) Close() error { return errors.Join(f.PipeWriter.Close(), f.server.Close()) }

// passFrames copies a client's frames, as they are, until one holds a placeholder.
func (b *watchedBody) passFrames(to io.Writer, from *bufio.Reader) error {
	for {
		head, err := readHead(from)
		if err != nil {
			return err
		}
		for out, done := head.raw, uint64(0); out != nil || done < head.length; out = nil {
			piece := make([]byte, min(head.length-done, bufferSize))
			if _, err := io.ReadFull(from, piece); err != nil {
				return err
			}
			out = append(out, piece...)
			for i := range piece {
				piece[i] ^= head.key[(done+uint64(i))%4]
			}
			if done += uint64(len(piece)); head.raw[0]&frameControl == 0 {
				err = b.look(piece)
			}
			if err == nil {
				_, err = to.Write(out)
			}
			if err != nil {
				return err
			}
		}
	}
}
