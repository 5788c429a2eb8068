package install

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const byteOrderMark = "\uFEFF"

// document is a JSON object that can be edited while the rest of its text stays as it is.
type document struct {
	value         hujson.Value
	root          *hujson.Object
	mark          string
	step, newline string
}

func parseDocument(text string) (*document, error) {
	d := &document{step: "  ", newline: "\n"}
	if rest, ok := strings.CutPrefix(text, byteOrderMark); ok {
		d.mark, text = byteOrderMark, rest
	}
	if strings.Count(text, "[")+strings.Count(text, "{") > 100_000 { // the parser recurses without a limit
		return nil, errors.New("it has over 100,000 lists and objects")
	}
	var err error
	if d.value, err = hujson.Parse([]byte(text)); err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var ok bool
	if d.root, ok = d.value.Value.(*hujson.Object); !ok {
		return nil, errors.New("it is not a JSON object")
	}
	if strings.Contains(text, "\r\n") {
		d.newline = "\r\n"
	}
	if len(d.root.Members) > 0 {
		before := d.root.Members[0].Name.BeforeExtra
		if indent := before[bytes.LastIndexByte(before, '\n')+1:]; len(indent) > 0 && len(bytes.TrimSpace(indent)) == 0 {
			d.step = string(indent)
		}
	}
	return d, nil
}

func (d *document) String() string { return d.mark + string(d.value.Pack()) }

// fragment parses JSON that this package has made.
func (d *document) fragment(text string) hujson.Value {
	value, _ := hujson.Parse([]byte(strings.ReplaceAll(text, "\n", d.newline)))
	return value
}

// member returns the last value with a name, which is the one that counts, or an empty value.
func member(object *hujson.Object, name string) *hujson.Value {
	for i, m := range slices.Backward(object.Members) {
		if key, ok := m.Name.Value.(hujson.Literal); ok && key.String() == name {
			return &object.Members[i].Value
		}
	}
	return &hujson.Value{}
}

// ensure returns a member's value, which it adds if need be. The object is depth levels down.
func (d *document) ensure(object *hujson.Object, depth int, name, initial string) *hujson.Value {
	if value := member(object, name); value.Value != nil {
		if literal, ok := value.Value.(hujson.Literal); ok && literal.Kind() == 'n' {
			value.Value = d.fragment(initial).Value
		}
		return value
	}
	added := hujson.ObjectMember{Name: d.fragment(strconv.Quote(name)), Value: d.fragment(" " + initial)}
	added.Name.BeforeExtra = d.open(&object.AfterExtra, depth, len(object.Members) == 0)
	object.Members = append(object.Members, added)
	return &object.Members[len(object.Members)-1].Value
}

func (d *document) appendElement(list *hujson.Array, depth int, value hujson.Value) {
	value.BeforeExtra = d.open(&list.AfterExtra, depth, len(list.Elements) == 0)
	list.Elements = append(list.Elements, value)
}

// open starts a line for a new last item. A comment before the closing bracket stays with the item that it followed.
func (d *document) open(closing *hujson.Extra, depth int, empty bool) hujson.Extra {
	indent := d.newline + strings.Repeat(d.step, depth)
	comment := strings.TrimRight(string(*closing), " \t\r\n")
	if *closing = (*closing)[len(comment):]; empty {
		*closing = hujson.Extra(indent)
	}
	return hujson.Extra(comment + indent + d.step)
}

// removeElements drops the elements for which drop holds, and reports whether there were any.
func removeElements(list *hujson.Array, drop func(*hujson.Value) bool) bool {
	return remove(&list.Elements, &list.AfterExtra, drop, func(element *hujson.Value) *hujson.Extra { return &element.BeforeExtra })
}

func removeMembers(object *hujson.Object, drop func(*hujson.ObjectMember) bool) bool {
	return remove(&object.Members, &object.AfterExtra, drop, func(m *hujson.ObjectMember) *hujson.Extra { return &m.Name.BeforeExtra })
}

// remove keeps the comments that stood before what it drops.
func remove[T any](items *[]T, closing *hujson.Extra, drop func(*T) bool, before func(*T) *hujson.Extra) bool {
	var kept []T
	var comments string
	carry := func(extra *hujson.Extra) {
		if comments != "" && !bytes.ContainsRune(*extra, '\n') {
			comments += "\n"
		}
		*extra, comments = hujson.Extra(comments+string(*extra)), ""
	}
	for _, item := range *items {
		if drop(&item) {
			comments += strings.TrimRight(string(*before(&item)), " \t\r\n")
			continue
		}
		carry(before(&item))
		kept = append(kept, item)
	}
	carry(closing)
	removed := len(kept) < len(*items)
	*items = kept
	return removed
}
