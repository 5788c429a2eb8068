package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// From RFC 6455.
const (
	frameFinal, frameExtended, frameControl, frameOpcode = 0x80, 0x70, 0x08, 0x0f
	frameMasked, frameLength16, frameLength64            = 0x80, 126, 127
)

// maskedFrames masks what a WebSocket server sends. It frames each message anew, so that a value
// is found across fragments, and the end of a message is never held back.
type maskedFrames struct {
	io.WriteCloser
	from  *bufio.Reader
	masks masks
	out   bytes.Buffer

	left    uint64 // of the payload of the frame that is being read
	isFinal bool   // that frame ends its message
	opcode  byte   // for the next frame that is written
	held    []byte
}

func newMaskedFrames(conn io.ReadWriteCloser, ms masks) *maskedFrames {
	return &maskedFrames{WriteCloser: conn, from: bufio.NewReader(conn), masks: ms}
}

func (f *maskedFrames) Read(p []byte) (int, error) {
	for f.out.Len() == 0 {
		if err := f.next(); err != nil {
			return 0, err
		}
	}
	return f.out.Read(p)
}

func (f *maskedFrames) next() error {
	if f.left == 0 {
		first, length, err := f.head()
		if err != nil {
			return err
		}
		if first&frameControl != 0 {
			payload := make([]byte, min(length, frameLength16-1))
			_, err = io.ReadFull(f.from, payload)
			f.masks.apply(payload)
			f.write(first, payload)
			return err
		}
		f.left, f.isFinal, f.opcode = length, first&frameFinal != 0, f.opcode|first&frameOpcode
	}
	piece := make([]byte, min(f.left, bufferSize))
	if _, err := io.ReadFull(f.from, piece); err != nil {
		return err
	}
	f.left, f.held = f.left-uint64(len(piece)), append(f.held, piece...)
	first, settled := f.opcode, f.masks.apply(f.held)
	if f.isFinal && f.left == 0 {
		first, settled = first|frameFinal, len(f.held)
	}
	f.write(first, f.held[:settled])
	f.opcode, f.held = 0, f.held[:copy(f.held, f.held[settled:])]
	return nil
}

func (f *maskedFrames) head() (first byte, length uint64, err error) {
	var start [2]byte
	if _, err := io.ReadFull(f.from, start[:]); err != nil {
		return 0, 0, err
	}
	var long [8]byte
	switch {
	case start[0]&frameExtended != 0 || start[1]&frameMasked != 0:
		err = errors.New("a WebSocket frame cannot be searched for keys")
	case start[1] == frameLength16:
		_, err = io.ReadFull(f.from, long[6:])
	case start[1] == frameLength64:
		_, err = io.ReadFull(f.from, long[:])
	default:
		long[7] = start[1]
	}
	return start[0], binary.BigEndian.Uint64(long[:]), err
}

func (f *maskedFrames) write(first byte, payload []byte) {
	switch n := len(payload); {
	case n < frameLength16:
		f.out.Write([]byte{first, byte(n)})
	case n < 1<<16:
		f.out.Write(binary.BigEndian.AppendUint16([]byte{first, frameLength16}, uint16(n)))
	default:
		f.out.Write(binary.BigEndian.AppendUint64([]byte{first, frameLength64}, uint64(n)))
	}
	f.out.Write(payload)
}
