package platform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// The tests of time run on synctest's clock, so they check the real limits and wait for none.

func testLink() Link {
	return Link{Name: "test", Options: Options{}.For("test"), Secrets: Secrets{"s3cret"}}
}

func TestSplitLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, limit := rapid.StringOf(rapid.RuneFrom([]rune("ab é😀\n"))).Draw(t, "text"), rapid.IntRange(2, 20).Draw(t, "limit")
		pieces := Split(text, limit, UTF16)
		for _, piece := range pieces {
			if piece == "" || !utf8.ValidString(piece) || len(utf16.Encode([]rune(piece))) > limit {
				t.Fatalf("bad piece %q", piece)
			}
		}
		if strings.Join(pieces, "") != text {
			t.Fatalf("got %q", pieces)
		}
	})
}

func TestSeenIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen := Seen{For: time.Hour}
		for i := range 2 * SeenCapacity {
			if !seen.First(strconv.Itoa(i)) {
				t.Fatalf("%d was taken for a duplicate", i)
			}
		}
		oldest := strconv.Itoa(SeenCapacity)
		if len(seen.times) != SeenCapacity || seen.First(oldest) {
			t.Errorf("it holds %d, or not the latest", len(seen.times))
		}
		if time.Sleep(time.Hour); !seen.First(oldest) {
			t.Error("it remembers for over an hour")
		}
	})
}

type states struct {
	Handler
	last error
}

func (s *states) State(_ string, err error) { s.last = err }

func TestBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want, ended, h := []time.Duration{0, 1, 2, 4, 8, 16, 32, 64, 120, 120, 0, 300}, time.Now(), new(states)
		err := testLink().Keep(t.Context(), h, func(context.Context, Handler) error {
			if pause, least := time.Since(ended), want[0]*time.Second; pause < least || pause > least*5/4 {
				t.Errorf("paused for %s, want %s", pause, least)
			}
			defer func() { ended = time.Now() }()
			switch want = want[1:]; len(want) {
			case 2:
				time.Sleep(time.Hour)
			case 1:
				return Busy(300*time.Second, errors.New("busy"))
			case 0:
				return fmt.Errorf("%w: s3cret", ErrCredentials)
			}
			return io.EOF
		})
		if !errors.Is(err, ErrCredentials) || strings.Contains(fmt.Sprint(err, h.last), "s3cret") {
			t.Errorf("got %v", err)
		}
	})
}

func TestPacing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var next error
		box := NewOutbox(Wire{Link: testLink(), Limit: 1, Width: UTF16, PerSecond: 25, Post: func(context.Context, Chat, string, []Button) (_ string, err error) {
			err, next = next, nil
			return "", err
		}})
		send := func(chat, text string) (time.Duration, error) {
			start := time.Now()
			_, err := box.Send(t.Context(), Chat{ID: chat}, text)
			return time.Since(start).Round(time.Second), err
		}
		if took, err := send("a", "0123456789"); err != nil || took != 7*time.Second {
			t.Errorf("ten pieces took %s: %v", took, err)
		}
		next = Busy(40*time.Second, errors.New("busy"))
		if took, err := send("b", "x"); err != nil || took != 40*time.Second {
			t.Errorf("a rate limit took %s: %v", took, err)
		}
		next = io.ErrUnexpectedEOF
		if _, err := send("c", "x"); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a message that may have arrived gave %v", err)
		}
		start := time.Now()
		for i := range 5000 {
			_, _ = send(strconv.Itoa(i), "x")
		}
		if took := time.Since(start).Round(time.Second); took != 200*time.Second || len(box.lanes.byChat) > 200 {
			t.Errorf("5,000 chats took %s and left %d lanes", took, len(box.lanes.byChat))
		}
	})
}

type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func TestSlowAndLargeRequests(t *testing.T) {
	const post = "POST / HTTP/1.1\r\nHost: a\r\n"
	for _, c := range []struct {
		request, answer string
		closedAfter     time.Duration
	}{
		{post, "", HeaderTimeout},
		{post + "Content-Length: 5\r\n\r\nab", "408", RequestTimeout},
		{post + "Content-Length: 11\r\n\r\n01234567890", "413", 0},
		{post + "Transfer-Encoding: chunked\r\n\r\nb\r\n01234567890\r\n0\r\n\r\n", "413", 0},
		{post + "X: " + strings.Repeat("x", 2*MaxHeaderBytes) + "\r\n\r\n", "431", 0},
		{"GET /health HTTP/1.1\r\nHost: a\r\n\r\n", `"status":"ok"`, RequestTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			mux, listener := http.NewServeMux(), make(pipes)
			mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
				if _, refusal := ReadBody(w, r, 10); refusal != nil {
					refusal.Write(w)
				}
			})
			var serving sync.WaitGroup
			serving.Go(func() { _ = testLink().serve(t.Context(), listener, mux) })
			t.Cleanup(serving.Wait)
			client, server := net.Pipe()
			listener <- server
			go func() { _, _ = io.WriteString(client, c.request) }()
			start := time.Now()
			answer, _ := io.ReadAll(client)
			if took := time.Since(start).Truncate(time.Second); !strings.Contains(string(answer), c.answer) || took != c.closedAfter {
				t.Errorf("%.60q: got %q after %s", c.request, answer, took)
			}
		})
	}
}

func TestFetchIsLimited(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, MaxMediaBytes+1)) }))
	defer server.Close()
	for want, client := range map[string]*http.Client{"25 MiB": server.Client(), "no HTTP client": nil} {
		if _, err := Fetch(t.Context(), client, server.URL, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}
