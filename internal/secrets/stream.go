package secrets

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
)

const (
	// A line is held back until it ends, or until it is this long.
	longestLine = 64 << 10
	// Of such a line, this much stays held back, since a secret may start in it.
	holdBack = 2 * longestValue
)

// Writer redacts a stream in constant memory, however it is cut into writes.
// It is not safe for concurrent use.
type Writer struct {
	redactor *Redactor
	to       io.Writer
	pending  []byte
	out      []byte
	state    carried
	inToken  bool // a secret longer than a whole buffer is still going on
}

// Writer returns a writer that passes redacted text on. Close writes what it still holds.
func (r *Redactor) Writer(to io.Writer) *Writer { return &Writer{redactor: r, to: to} }

// Use has a later redactor, which may know more, mask the rest of the stream. Once a .env file may be quoted, that stays so.
func (w *Writer) Use(later *Redactor) {
	if w.redactor != nil && later != nil {
		if w.redactor.mode == EnvFile {
			later = later.In(EnvFile)
		}
		w.redactor = later
	}
}

func (w *Writer) Write(data []byte) (int, error) {
	if w.redactor == nil {
		return w.to.Write(data)
	}
	for rest := data; len(rest) > 0; {
		piece := rest[:min(len(rest), longestLine)]
		rest = rest[len(piece):]
		if w.inToken {
			piece = bytes.TrimLeftFunc(piece, func(r rune) bool { return r > ' ' })
			w.inToken = len(piece) == 0
		}
		w.pending = append(w.pending, piece...)
		var err error
		if end := bytes.LastIndexAny(piece, "\n\r"); end >= 0 {
			err = w.flushLines(len(w.pending)-len(piece), len(w.pending)-len(piece)+end+1)
		} else if len(w.pending) >= longestLine {
			err = w.flushLong()
		}
		if err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// flushLines writes the pending lines up to end, but for those in which an encoded value may go on. The bytes from fresh on are new.
func (w *Writer) flushLines(fresh, end int) error {
	cut := end
	for w.redactor.index != nil && cut > 0 && mayWrap(w.pending[:cut]) {
		if cut = lineStart(w.pending, cut-1); cut < fresh {
			cut = 0 // the lines before were held back too
		}
	}
	if end-cut < longestLine && cut == 0 {
		return nil
	}
	text := string(w.pending[:end])
	known := w.redactor.index.find(text)
	if end-cut >= longestLine {
		cut = lineStart(w.pending, end-holdBack)
		for i := len(known) - 1; i >= 0; i-- {
			if known[i].end < cut && strings.TrimSpace(text[known[i].end:cut]) == "" {
				cut = lineStart(w.pending, known[i].start)
			}
		}
		cut = cmp.Or(cut, end)
	}
	return w.emit(text[:cut], slices.DeleteFunc(known, func(s span) bool { return s.end > cut }), cut)
}

// flushLong makes room when a line does not end.
func (w *Writer) flushLong() error {
	if cut := lineStart(w.pending, len(w.pending)); cut > 0 && len(w.pending)-cut < holdBack {
		return nil // the end of this line will do so
	} else if cut > 0 {
		return w.flush(cut, cut)
	}
	return w.flush(len(w.pending), len(w.pending)-holdBack)
}

func lineStart(text []byte, at int) int { return bytes.LastIndexByte(text[:at], '\n') + 1 }

// flush scans the first n pending bytes, and writes those up to about cut.
func (w *Writer) flush(n, cut int) error {
	text := string(w.pending[:n])
	return w.emit(text, w.redactor.index.find(text), cut)
}

func (w *Writer) emit(text string, known []span, cut int) error {
	n := len(text)
	if cut < n {
		if space := strings.LastIndexByte(text[:cut], ' '); space > cut/2 {
			cut = space // a word cut in two could look like the start of a token, or lose one
		}
	}
	done := 0
	w.out = w.out[:0]
	for found := range w.redactor.find(text, known, &w.state) {
		if found.end > cut && max(found.lead, done) > 0 {
			cut = max(done, min(cut, found.lead))
			break
		}
		w.out = append(append(w.out, text[done:found.start]...), found.placeholder()...)
		done = found.end
		w.inToken = done == n && cut < n
	}
	cut = max(cut, done)
	w.out = append(w.out, text[done:cut]...)
	w.pending = w.pending[:copy(w.pending, w.pending[cut:])]
	_, err := w.to.Write(w.out)
	return err
}

// Unfinished returns the redacted line that is being held back, such as a
// prompt, without a last word that may be the start of a secret.
func (w *Writer) Unfinished() string {
	if w.redactor == nil || w.state != (carried{}) {
		return ""
	}
	line := string(w.pending)
	line = line[:len(line)-w.redactor.index.begun(line)]
	if last := strings.LastIndexAny(line, " \t") + 1; len(line)-last >= shortestValue && isWordByte(line[len(line)-1]) {
		line = line[:last]
	}
	return w.redactor.Redact(line)
}

// Close writes the end of the stream. It does not close the writer beneath.
func (w *Writer) Close() error {
	if len(w.pending) == 0 {
		return nil
	}
	return w.flush(len(w.pending), len(w.pending))
}
