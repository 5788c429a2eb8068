package secrets

import (
	"bytes"
	"sort"
	"strings"
)

// narrowest is the least width at which base64 or hex counts as wrapped.
const narrowest = 16

func isEncodedByte(c byte) bool { return isWordByte(c) || c == '+' || c == '/' }

// encodedEnd returns where the base64 or hex at the end of a line starts.
func encodedEnd[T string | []byte](line T) int {
	start := len(line)
	for start > 0 && isEncodedByte(line[start-1]) {
		start--
	}
	return start
}

// mayWrap reports whether the last of some whole lines may be one of wrapped base64 or hex.
func mayWrap(lines []byte) bool {
	line, ended := bytes.CutSuffix(lines, []byte("\n"))
	if line = bytes.TrimSuffix(line, []byte("\r")); !ended && len(line) == len(lines) {
		return false
	}
	return len(line)-encodedEnd(line) >= narrowest
}

// block is wrapped text, joined.
type block struct {
	joined []byte
	pieces []piece
}

// piece is one line's part of a block.
type piece struct{ inText, inBlock, size int }

func (b *block) add(text string, start, end int) {
	b.pieces = append(b.pieces, piece{start, len(b.joined), end - start})
	b.joined = append(b.joined, text[start:end]...)
}

// appendWrapped finds the encoded values that go on over the end of a line, and gives a span for each line's part.
func (x *index) appendWrapped(found []span, text, lineEnd string) []span {
	var b block
	offset := 0
	for row := range strings.SplitSeq(text, lineEnd) {
		line := strings.TrimSuffix(strings.TrimSuffix(row, "\r"), `\r`)
		start := encodedEnd(line)
		goesOn := len(line)-start >= narrowest
		if isMiddle := goesOn && !strings.ContainsFunc(line[:start], isBeyondMargin); len(b.pieces) > 0 && !isMiddle {
			first := len(line) - len(strings.TrimLeft(line, " \t"))
			if last := strings.TrimRight(line, "="); !strings.ContainsFunc(last[:encodedEnd(last)], isBeyondMargin) {
				first = encodedEnd(last)
			}
			end := first
			for end < len(line) && isEncodedByte(line[end]) {
				end++
			}
			b.add(text, offset+first, offset+end)
			found = b.search(x, found)
		}
		if goesOn {
			b.add(text, offset+start, offset+len(line))
		}
		offset += len(row) + len(lineEnd)
	}
	return b.search(x, found)
}

// isBeyondMargin is false for what stands before each line of a listing: its indent and its number.
func isBeyondMargin(r rune) bool { return !strings.ContainsRune(" \t0123456789:|>→", r) }

// search empties the block.
func (b *block) search(x *index, found []span) []span {
	if len(b.pieces) > 1 {
		for _, s := range x.appendFound(nil, string(b.joined)) {
			first := sort.Search(len(b.pieces), func(i int) bool { return b.pieces[i].inBlock+b.pieces[i].size > s.start })
			for _, p := range b.pieces[first:] {
				if p.inBlock >= s.end {
					break
				}
				start := p.inText + max(0, s.start-p.inBlock)
				found = append(found, span{start, start, p.inText + min(p.size, s.end-p.inBlock), s.name})
			}
		}
	}
	b.joined, b.pieces = b.joined[:0], b.pieces[:0]
	return found
}
