package shell

import (
	"hash/maphash"
	"sync"
)

// node is a persistent hash trie. Its shape depends only on its keys, so two
// versions can be compared by skipping the branches that they share.
type node struct {
	children *[4]*node // nil in a leaf
	name     string
	hash     uint64
	binding
}

var seed = sync.OnceValue(maphash.MakeSeed)

func hashOf(name string) uint64 { return maphash.String(seed(), name) }

func (n *node) find(name string) *node {
	if n != nil && n.children != nil {
		for hash := hashOf(name); n != nil && n.children != nil; hash >>= 2 {
			n = n.children[hash&3]
		}
	}
	if n == nil || n.name != name {
		return nil
	}
	return n
}

func (n *node) insert(leaf *node, shift uint) *node {
	if n == nil || n.children == nil && n.hash == leaf.hash {
		return leaf
	}
	var children [4]*node
	if n.children != nil {
		children = *n.children
	} else {
		children[n.hash>>shift&3] = n
	}
	slot := &children[leaf.hash>>shift&3]
	*slot = (*slot).insert(leaf, shift+2)
	return &node{children: &children}
}

func (n *node) leaves(visit func(name string)) {
	switch {
	case n == nil:
	case n.children == nil:
		visit(n.name)
	default:
		for _, child := range n.children {
			child.leaves(visit)
		}
	}
}

// differences visits, at least once, each name whose binding may differ.
func differences(a, b *node, visit func(name string)) {
	switch {
	case a == b:
	case a != nil && b != nil && a.children != nil && b.children != nil:
		for i := range a.children {
			differences(a.children[i], b.children[i], visit)
		}
	default:
		a.leaves(visit)
		b.leaves(visit)
	}
}
