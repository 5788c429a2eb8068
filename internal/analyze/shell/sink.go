package shell

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// sink collects what commands print, as the few texts that it may come to.
type sink struct {
	outputs  []output
	sources  []string // the first few files that were read to make it
	branches int16    // of the frame that reads it
}

func (s *sink) noteSource(path string) {
	if s != nil && len(s.sources) < maxAlternatives && word.IsLiteral(path) && !strings.HasPrefix(path, "/dev/") {
		s.sources = append(s.sources, path)
	}
}

// inherit takes over the sources of the stage before it in a pipeline.
func (s *sink) inherit(feeder *sink) {
	if feeder != nil {
		s.sources = slices.Clip(feeder.sources)
	}
}

type output struct {
	whole  programs.Stream // while there is only one piece
	text   []byte
	pieces int
}

func newSink(f *frame) *sink { return &sink{outputs: make([]output, 1), branches: f.branches} }

func (o *output) add(piece programs.Stream) {
	if o.pieces++; o.pieces == 1 {
		o.whole = piece
		return
	}
	if o.pieces == 2 {
		o.text = append(o.text, o.whole.Text...)
	}
	o.text = append(o.text, piece.Text...)
	o.whole = programs.Stream{Word: word.Word{Origin: o.whole.Origin | piece.Origin}}
}

func (o *output) stream() programs.Stream {
	if o.pieces > 1 {
		return programs.Stream{Word: o.whole.With(string(o.text))}
	}
	return o.whole
}

// print adds one of options to the output.
func (w *walker) print(f *frame, options []programs.Stream) {
	s := f.out
	if s == nil || len(options) == 0 {
		return
	}
	if f.branches > s.branches && options[0].Text != word.Hole {
		options = append(options, programs.Stream{Word: word.Unknown(0)}) // it may not be printed at all
	}
	before := len(s.outputs)
	for i := range before {
		for _, option := range options[1:] {
			if !w.spend(f, len(s.outputs[i].text)+len(option.Text)) {
				return
			}
			if len(s.outputs) >= maxAlternatives {
				// The last one stands for all that there is no room for.
				last := &s.outputs[len(s.outputs)-1]
				*last = output{whole: programs.Stream{Word: word.Unknown(last.whole.Origin | option.Origin)}, pieces: 1}
				break
			}
			other := s.outputs[i]
			other.text = slices.Clone(other.text)
			other.add(option)
			s.outputs = append(s.outputs, other)
		}
		if w.spend(f, len(options[0].Text)) {
			s.outputs[i].add(options[0])
		}
	}
}

func (s *sink) streams() []programs.Stream {
	streams := make([]programs.Stream, 0, len(s.outputs))
	for i := range s.outputs {
		streams = appendNew(streams, s.outputs[i].stream())
	}
	return streams
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
