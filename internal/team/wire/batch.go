package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

// Head is the end of a machine's chain of records. The zero value is the chain without any.
type Head struct {
	Seq  int64  `json:"seq"` // how many records there have been
	Hash []byte `json:"hash,omitempty"`
	// Cursor is where the machine's log goes on. The server stores it with the records, and does not read it.
	Cursor string `json:"cursor,omitempty"`
}

// Link returns the hash of a record, from that of the one before it.
func Link(previous, line []byte) []byte {
	sum := sha256.New()
	sum.Write(previous)
	sum.Write(line)
	return sum.Sum(nil)
}

// Batch is the next lines of a machine's audit log. It is stored whole if After is the server's head, and else not at all.
type Batch struct {
	After Head     `json:"after"`
	Next  Head     `json:"next"`
	Gap   string   `json:"gap,omitempty"` // what the machine has found missing or changed in its log
	Lines [][]byte `json:"-"`             // as in the log, without their line ends
}

// Shipped is the server's head after a batch. If that was not stored, the machine goes on from Head.
type Shipped struct {
	Stored bool `json:"stored"`
	Head   Head `json:"head"`
}

// NewBatch chains lines to a head. The cursor is the place after them.
func NewBatch(after Head, lines [][]byte, cursor string) *Batch {
	next := Head{Seq: after.Seq + int64(len(lines)), Hash: after.Hash, Cursor: cursor}
	for _, line := range lines {
		next.Hash = Link(next.Hash, line)
	}
	return &Batch{After: after, Next: next, Lines: lines}
}

// Encode returns a line of JSON and then the lines themselves, so that their bytes arrive as they were hashed.
func (b *Batch) Encode() []byte {
	header, _ := json.Marshal(b) // numbers, strings and bytes
	return append(bytes.Join(append([][]byte{header}, b.Lines...), []byte{'\n'}), '\n')
}

// DecodeBatch reads what [Batch.Encode] wrote. The lines share the memory of data.
func DecodeBatch(data []byte) (*Batch, error) {
	data, whole := bytes.CutSuffix(data, []byte{'\n'})
	if !whole {
		return nil, errors.New("the batch ends within a line")
	}
	lines := bytes.SplitN(data, []byte{'\n'}, MaxBatchLines+2)
	b := &Batch{Lines: lines[1:]}
	if len(b.Lines) > MaxBatchLines {
		return nil, fmt.Errorf("a batch may have %d lines", MaxBatchLines)
	}
	if err := json.Unmarshal(lines[0], b); err != nil {
		return nil, fmt.Errorf("the batch's first line: %w", err)
	}
	return b, nil
}
