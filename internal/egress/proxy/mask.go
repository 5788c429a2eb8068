package proxy

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// mask is one spelling of a real value, and what stands for it. They are equally long, so a body keeps its length.
type mask struct {
	real, shown []byte
	isWord      bool // it counts only as a whole word, in text
}

type masks []mask

// masksFor covers a value as it is, in a URL, in JSON, and anywhere in Base64.
func masksFor(value, placeholder string) masks {
	if len(value) < shortestKey {
		return nil // see masksIfShort
	}
	spellings := []func(string) string{
		func(s string) string { return s }, url.QueryEscape, url.PathEscape,
		strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace, strings.NewReplacer(`\`, `\\`, `"`, `\"`, `/`, `\/`).Replace,
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for before := range 3 {
			spellings = append(spellings, func(s string) string { // without the digits that neighbouring bytes have a part in
				return encoding.EncodeToString(append(make([]byte, before), s...))[(before*8+5)/6 : (before+len(s))*8/6]
			})
		}
	}
	var all masks
	for _, spell := range spellings {
		m := mask{real: []byte(spell(value)), shown: []byte(spell(placeholder))}
		if len(m.shown) != len(m.real) {
			m.shown = bytes.Repeat([]byte("x"), len(m.real))
		}
		if !slices.ContainsFunc(all, func(other mask) bool { return bytes.Equal(other.real, m.real) }) {
			all = append(all, m)
		}
	}
	return all
}

// apply masks data in place. It returns how much of it is settled: the rest may be the start of a value.
func (ms masks) apply(data []byte) (settled int) {
	for _, m := range ms {
		for rest := data; ; rest = rest[len(m.real):] {
			i := bytes.Index(rest, m.real)
			if i < 0 {
				break
			}
			rest = rest[i:]
			if at := len(data) - len(rest); !m.isWord || !inWord(data, at-1) && !inWord(data, at+len(m.real)) {
				copy(rest, m.shown)
			}
		}
	}
	settled = len(data)
	for _, m := range ms {
		for i := max(0, len(data)-len(m.real)+1); i < settled; i++ {
			if data[i] == m.real[0] && bytes.HasPrefix(m.real, data[i:]) {
				settled = i
			}
		}
	}
	return settled
}

func inWord(data []byte, i int) bool {
	return i >= 0 && i < len(data) && strings.IndexByte(digits+lower+upper, data[i]) >= 0
}

// isText reports whether a change of some bytes leaves a body of this type usable.
func isText(contentType string) bool {
	return contentType == "" || slices.ContainsFunc([]string{"text/", "json", "xml", "yaml", "javascript", "urlencoded"},
		func(kind string) bool { return strings.Contains(strings.ToLower(contentType), kind) })
}

func (ms masks) text(text string) string {
	data := []byte(text)
	ms.apply(data)
	return string(data)
}

func (ms masks) header(header http.Header) {
	for _, values := range header {
		for i := range values {
			values[i] = ms.text(values[i])
		}
	}
}

// askReadable keeps a server from answering in an encoding that cannot be searched.
func askReadable(header http.Header) {
	header.Del("Sec-WebSocket-Extensions")
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") && header.Get("Range") == "" {
		header.Set("Accept-Encoding", "gzip")
	} else {
		header.Set("Accept-Encoding", "identity")
	}
	if !strings.EqualFold(header.Get("Upgrade"), "websocket") {
		header.Del("Upgrade")
	}
}

// response masks all of a reply. A compressed body is passed on decompressed.
func (ms masks) response(r *http.Response) error {
	ms.header(r.Header)
	if conn, ok := r.Body.(io.ReadWriteCloser); ok && r.StatusCode == http.StatusSwitchingProtocols {
		r.Status, r.Body = "", newMaskedFrames(conn, ms)
		return nil
	}
	if !isText(r.Header.Get("Content-Type")) {
		ms = slices.DeleteFunc(slices.Clone(ms), func(m mask) bool { return m.isWord })
	}
	body := &maskedBody{Closer: r.Body, from: r.Body, masks: ms, response: r}
	hasBody := r.ContentLength != 0 && r.Request.Method != http.MethodHead && r.StatusCode != http.StatusNotModified
	if encoding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")); hasBody && encoding != "" && encoding != "identity" {
		var err error
		if body.from, err = decompress(encoding, r.Body); err != nil {
			return err
		}
		r.ContentLength = -1
		r.Header.Del("Content-Encoding")
		r.Header.Del("Content-Length")
	}
	r.Body = body
	return nil
}

func decompress(encoding string, body io.Reader) (io.Reader, error) {
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return nil, fmt.Errorf("the reply is encoded as %.40q, which was not asked for and cannot be searched for keys", encoding)
}

// maskedBody holds back only bytes that are the start of a real value.
type maskedBody struct {
	io.Closer
	from     io.Reader
	masks    masks
	response *http.Response
	held     []byte
	settled  int // of held
	err      error
}

func (b *maskedBody) Read(p []byte) (int, error) {
	for b.settled == 0 && b.err == nil {
		var n int
		n, b.err = b.from.Read(p)
		if len(b.held) == 0 && b.masks.apply(p[:n]) == n {
			return n, b.err
		}
		b.held = append(b.held, p[:n]...)
		if b.settled = b.masks.apply(b.held); errors.Is(b.err, io.EOF) {
			b.settled = len(b.held)
		}
	}
	n := copy(p, b.held[:b.settled])
	if b.held, b.settled = slices.Delete(b.held, 0, n), b.settled-n; b.settled > 0 {
		return n, nil
	}
	return n, b.err
}

// Close masks the trailers, which are complete only now.
func (b *maskedBody) Close() error {
	defer func() { b.masks.header(b.response.Trailer) }()
	return b.Closer.Close()
}

// maskedHeaders covers the interim replies, which ReverseProxy passes on by itself.
type maskedHeaders struct {
	http.ResponseWriter
	masks masks
}

func (w maskedHeaders) WriteHeader(status int) {
	w.masks.header(w.Header())
	w.ResponseWriter.WriteHeader(status)
}

func (w maskedHeaders) Unwrap() http.ResponseWriter { return w.ResponseWriter }
