package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// MaxMessage is the length in bytes of the longest message, in either direction.
const MaxMessage = 32 << 20

var errTooLong = fmt.Errorf("a message is over %d MiB", MaxMessage>>20)

// lines yields each line that is not blank, or the start of one that is too long with [errTooLong].
func lines(from io.Reader) func(yield func([]byte, error) bool) {
	return func(yield func([]byte, error) bool) {
		reader := bufio.NewReaderSize(from, 64<<10)
		var line []byte
		for {
			piece, err := reader.ReadSlice('\n')
			if len(line) <= MaxMessage {
				line = append(line, piece...)
			}
			if errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
			var fault error
			if len(line) > MaxMessage {
				fault = errTooLong
			}
			if line = bytes.TrimSpace(line); len(line) > 0 && !yield(line, fault) || err != nil {
				return
			}
			line = nil
		}
	}
}

// message is one JSON-RPC message, with the bytes that it came in.
type message struct {
	object
	raw    json.RawMessage
	method string
	params object
}

func messageOf(raw json.RawMessage) *message {
	o := objectOf(raw)
	return &message{object: o, raw: raw, method: o.text("method"), params: o.child("params")}
}

func (m *message) id() json.RawMessage { return m.object["id"] }

func (m *message) isRequest() bool { return m.method != "" && m.has("id") }

func (m *message) isResponse() bool { return !m.has("method") }

// fault says why two readers might not agree on what a message is.
func (m *message) fault() error {
	if m.object == nil {
		return errors.New("a message is not a JSON object")
	}
	if key, found := repeatedKey(m.raw); found {
		return fmt.Errorf("the key %.100q occurs twice in one object", key)
	}
	if key := m.miscased("id", "method", "params", "result", "error"); key != "" {
		return fmt.Errorf("the key %q is in the wrong case", key)
	}
	if m.has("method") && (m.method == "" || m.has("result") || m.has("error")) {
		return errors.New("a message is neither a request nor a response")
	}
	if m.isResponse() && m.object["result"] == nil && !m.has("error") {
		return errors.New("a message has no method, result or error")
	}
	return nil
}

// parse reads a line, which holds one message or a batch.
func parse(line []byte) (messages []*message, isBatch bool, err error) {
	if !json.Valid(line) {
		return nil, false, errors.New("a line is not valid JSON")
	}
	// Some readers end a line at a carriage return, and would find other messages in this one.
	line = bytes.ReplaceAll(line, []byte("\r"), []byte(" "))
	var members []json.RawMessage
	if isBatch = json.Unmarshal(line, &members) == nil && len(members) > 0; !isBatch {
		members = []json.RawMessage{line}
	}
	for _, raw := range members {
		messages = append(messages, messageOf(raw))
	}
	return messages, isBatch, nil
}

// leadingID finds the id of a message that was cut short, if it comes before the cut.
func leadingID(start []byte) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(start))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil
	}
	for {
		var value json.RawMessage
		if key, err := decoder.Token(); err != nil || decoder.Decode(&value) != nil {
			return nil
		} else if key == "id" {
			return value
		}
	}
}

func envelope(fields object) json.RawMessage {
	fields["jsonrpc"] = encode("2.0")
	return encode(fields)
}

func success[T any](id json.RawMessage, result T) json.RawMessage {
	return envelope(object{"id": id, "result": encode(result)})
}

func failure(id json.RawMessage, code int64, text string) json.RawMessage {
	return envelope(object{"id": json.RawMessage(cmp.Or(string(id), "null")), "error": encode(jsonrpc.Error{Code: code, Message: text})})
}

func cancellation(id json.RawMessage, reason string) json.RawMessage {
	return envelope(object{"method": encode(methodCancelled), "params": encode(object{"requestId": id, "reason": encode(reason)})})
}

// The methods that herma reads.
const (
	methodCall       = "tools/call"
	methodCancelled  = "notifications/cancelled"
	methodDiscover   = "server/discover"
	methodInitialize = "initialize"
)

// lineWriter lets several goroutines write whole lines.
type lineWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(data)
}

func (w *lineWriter) send(line []byte) error {
	_, err := w.Write(append(line[:len(line):len(line)], '\n'))
	return err
}

// decodable returns why the SDK, which hangs up at a bad line, could not read this one.
func decodable(line []byte) ([]*message, error) {
	messages, _, err := parse(line)
	for _, m := range messages {
		if _, err := jsonrpc.DecodeMessage(m.raw); err != nil {
			return messages, fmt.Errorf("a line is not a JSON-RPC message: %w", err)
		}
	}
	return messages, err
}
