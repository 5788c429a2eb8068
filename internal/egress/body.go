package egress

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	maxBody         = 8 << 20
	maxDecompressed = 16 << 20
)

// ErrTooLarge is the error of reading a body past its limit.
var ErrTooLarge = errors.New("the response is too large")

func limitBody(response *http.Response, decompress bool) {
	var reader io.Reader = &capped{reader: response.Body, limit: maxBody}
	if decompress && strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		reader = &capped{reader: &gunzip{source: reader}, limit: maxDecompressed}
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
		response.ContentLength, response.Uncompressed = -1, true
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{reader, response.Body}
}

// capped fails at its limit, where io.LimitReader would pass a part off as the whole.
type capped struct {
	reader      io.Reader
	limit, seen int
}

func (c *capped) Read(p []byte) (n int, err error) {
	if c.seen <= c.limit {
		n, err = c.reader.Read(p[:min(len(p), c.limit-c.seen+1)])
		c.seen += n
	}
	if c.seen > c.limit {
		return max(n-1, 0), fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, c.limit>>20)
	}
	return n, err
}

// gunzip waits for the first Read, since a gzip.Reader reads as it is made.
type gunzip struct {
	source io.Reader
	reader *gzip.Reader
}

func (g *gunzip) Read(p []byte) (n int, err error) {
	if g.reader == nil {
		if g.reader, err = gzip.NewReader(g.source); err != nil {
			return 0, err
		}
	}
	return g.reader.Read(p)
}
