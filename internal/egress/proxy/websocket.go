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
		head, err := readHead(f.from)
		if err != nil {
			return err
		}
		first, length := head.raw[0], head.length
		if first&frameExtended != 0 || head.raw[1]&frameMasked != 0 {
			return errors.New("a WebSocket frame cannot be searched for keys")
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

// frameHead is all that comes before a frame's payload.
type frameHead struct {
	raw    []byte
	length uint64
	key    [4]byte // zero unless the payload is masked, as a client's is
}

func readHead(from *bufio.Reader) (h frameHead, err error) {
	start, err := from.Peek(2)
	if err != nil {
		return h, err
	}
	short := start[1] &^ frameMasked
	end := 2 + map[byte]int{frameLength16: 2, frameLength64: 8}[short]
	h.raw = make([]byte, end+int(start[1]/frameMasked)*len(h.key))
	if _, err := io.ReadFull(from, h.raw); err != nil {
		return h, err
	}
	long := [8]byte{7: short}
	copy(long[8-(end-2):], h.raw[2:end])
	copy(h.key[:], h.raw[end:])
	h.length = binary.BigEndian.Uint64(long[:])
	return h, nil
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
