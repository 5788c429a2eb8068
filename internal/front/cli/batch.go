package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/tools"
)

// maxBatchLine leaves room for the longest command with every byte escaped.
const maxBatchLine = 16 << 20

type batchError struct {
	Verdict action.Verdict `json:"verdict"`
	Error   string         `json:"error"`
}

// batch keeps the guard of the last line's directory.
type batch struct {
	options tools.Options
	flags   *checkFlags
	dir     string
	guard   *tools.Toolbox
}

func (a *app) checkBatch(ctx context.Context, options tools.Options, flags *checkFlags) error {
	b := batch{options: options, flags: flags, dir: options.Session.Dir, guard: tools.New(options)}
	if _, err := b.guard.Gate(); err != nil {
		return err
	}
	b.options.Notices = nil // the first guard has shown the warnings
	out := bufio.NewWriter(a.stdout)
	in := bufio.NewReaderSize(flushingReader{a.stdin, out}, 64<<10)
	for {
		line, err := readLine(in)
		if errors.Is(err, io.EOF) {
			return failed(out.Flush())
		}
		if err != nil && !errors.Is(err, errLongLine) {
			return failed(err)
		}
		var result *checkResult
		if err == nil {
			result, err = b.check(ctx, line)
		}
		if err != nil {
			err = printJSON(out, batchError{Error: err.Error()})
		} else {
			err = printJSON(out, result)
		}
		if err != nil {
			return err
		}
	}
}

// flushingReader sends the results so far before it waits for more input.
type flushingReader struct {
	io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(buffer []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.Reader.Read(buffer)
}

var errLongLine = errors.New("the line is longer than 16 MiB; a command may have 2 MiB")

// readLine passes over the rest of a line that is too long, without keeping it.
func readLine(in *bufio.Reader) ([]byte, error) {
	var line []byte
	for size := 0; ; {
		piece, err := in.ReadSlice('\n')
		if size += len(piece); size <= maxBatchLine {
			line = append(line, piece...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return nil, err
		case size > maxBatchLine:
			return nil, errLongLine
		default:
			return bytes.TrimPrefix(line, []byte("\uFEFF")), nil
		}
	}
}

func (b *batch) check(ctx context.Context, line []byte) (*checkResult, error) {
	var request struct {
		Command *string `json:"command"`
		Dir     string  `json:"cwd"`
	}
	if !utf8.Valid(line) {
		return nil, errors.New("the line is not valid UTF-8")
	}
	if err := json.Unmarshal(line, &request); err != nil {
		return nil, fmt.Errorf(`the line is not {"command":"…","cwd":"…"}: %w`, err)
	}
	if request.Command == nil {
		return nil, errors.New(`the line has no "command"`)
	}
	dir := b.options.Session.Dir
	if request.Dir != "" {
		var err error
		if dir, err = workingDir(request.Dir); err != nil {
			return nil, err
		}
	}
	if dir != b.dir {
		options := b.options
		options.Session.Dir = dir
		b.dir, b.guard = dir, tools.New(options)
	}
	return b.flags.decide(ctx, b.guard, action.Action{Kind: action.Shell, Text: *request.Command})
}
