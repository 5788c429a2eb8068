package inline

import "strings"

// gate tells in one scan, without allocating, that code cannot reach a sink:
// it does not name both a sink and the module that the sink is in. Strings and
// comments count, which errs on the side of reading the code. The gate is built
// from the table of sinks, so the two cannot drift apart.
type gate struct {
	words   map[string]clue
	modules int
	filter  [filterSize]bool // false for most words that are no clue
}

const filterSize = 1 << 12

// clue holds sets of modules. Bit 0 stands for no module.
type clue struct{ names, sinkOf uint64 }

func newGate() *gate { return &gate{words: make(map[string]clue, 200)} }

func gateHash(name string) uint {
	return (uint(name[0])*961 + uint(name[len(name)/2])*131 + uint(name[len(name)-1])*31 + uint(len(name))*7) % filterSize
}

func (g *gate) note(name string, c clue) {
	old := g.words[name]
	g.words[name] = clue{old.names | c.names, old.sinkOf | c.sinkOf}
	g.filter[gateHash(name)] = true
}

// module returns the bit of the module that a full name starts with.
func (g *gate) module(name string) uint64 {
	root, _, _ := strings.Cut(name, ".")
	if root == "" {
		return 1
	}
	if g.words[root].names == 0 {
		g.note(root, clue{names: 2 << (g.modules % 63)})
		g.modules++
	}
	return g.words[root].names
}

func (g *gate) watch(prefix, names string) {
	module := g.module(prefix)
	for name := range strings.FieldsSeq(names) {
		g.note(name, clue{sinkOf: module})
	}
}

func (g *gate) alias(name, other string) {
	root, _, _ := strings.Cut(other, ".")
	g.note(root, clue{names: g.module(name)})
}

func (g *gate) opens(code string) bool {
	seen := clue{names: 1}
	for i := 0; i < len(code); i++ {
		if !inGateWord(code[i]) {
			continue
		}
		start, bits := i, byte(0)
		for ; i < len(code) && inGateWord(code[i]); i++ {
			bits |= code[i]
		}
		name := code[start:i]
		if bits >= 0x80 {
			if name = pythonName(name); name == "" {
				continue
			}
		}
		if g.filter[gateHash(name)] {
			c := g.words[name]
			seen = clue{seen.names | c.names, seen.sinkOf | c.sinkOf}
			if seen.names&seen.sinkOf != 0 {
				return true
			}
		}
	}
	return false
}

// inGateWord is isNameByte as a look-up.
func inGateWord(b byte) bool {
	const table = "" +
		"................................................wwwwwwwwww......" +
		".wwwwwwwwwwwwwwwwwwwwwwwwww....w.wwwwwwwwwwwwwwwwwwwwwwwwww....." +
		"wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww" +
		"wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww......"
	return table[b] == 'w'
}
