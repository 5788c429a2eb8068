// Package confine is the sandbox's second stage: a copy of the running program
// that restricts itself and then becomes the command.
//
// It takes over in an init function, so no main can forget to call it. See package early before you import more.
package confine

import (
	"errors"
	"strconv"
	"strings"
)

const (
	// Name is the argv[0] of the second stage. Its one argument is the
	// descriptor that carries the Spec. The next takes the reply, and the third is the line, if there is one.
	Name = "herma-sandbox"
	// Ready is the whole reply when the command has started. Any other is the reason why not.
	Ready = "\x00"
	// HookSocket is where a supervisor listens. Only its own network namespace has the name.
	HookSocket = "@herma-supervisor"
)

// The line is a socket to herma. Each message on it starts with one of these.
const (
	Listening byte = iota // with a listener, for each of Spec.Listen in turn and then for the HookSocket
	Stopped               // with the signal that has stopped the program
	Dialled               // with a connection, if the port that herma has sent took one
	Warded                // with the files of a warden.Post
)

// Access is what a command may do with a path. Later values are stricter.
type Access uint8

// The kinds of access.
const (
	Writable Access = iota
	ReadOnly
	Copied // a read-only copy of a file, which belongs to the user
	Hidden // empty and read-only, bar the rules below it
)

// Rule covers a path and what is below it. No folder above the path is a link.
type Rule struct {
	Path   string
	Access Access
	From   string // what is shown there, if not the path itself
	Text   string // what a copy holds, if not the whole file
	Link   string // the file seems to be a link to this
	Mirror bool   // the folder is one of the skeleton's, and holds only what the rules below it put there
}

// Grant gives Landlock rights on a path and what is below it.
type Grant struct {
	Path   string
	Rights uint64
}

// Address is a port on loopback. Importing net/netip would delay this package's start.
type Address struct {
	IPv4 uint32 // or 0 for ::1
	Port uint16
}

// Instruction is one of a seccomp program, as in struct sock_filter.
type Instruction struct {
	Code   uint16
	Jt, Jf uint8
	K      uint32
}

// Spec is what the second stage does.
type Spec struct {
	UserMap, GroupMap string // for a new user namespace that has no maps yet

	Label string   // the source of its mounts, by which the command's processes are known
	Rules []Rule   // parents first, starting with "/"; none means no mounts at all
	Pins  []string // cannot be moved or removed; parents first

	Skeleton   string // a folder to make for the mirrors; if that fails they are kept in memory
	Unmirrored []Rule // the view in which the warden writes, if not the command's own

	Handled uint64 // the Landlock rights that need a Grant; 0 means no Landlock
	Scoped  uint64
	Grants  []Grant

	Loopback  bool // bring up lo in a new network namespace
	NoNesting bool // forbid user namespaces inside the new one

	Ward []Instruction // the filter that has herma's warden asked

	Listen []Address // for herma to serve
	Init   bool      // stay, as the first process of a new PID namespace

	Dir, Program string
	Args, Env    []string
}

// Encode returns the spec as fields that end in NUL. No string may hold one.
func (s *Spec) Encode() string {
	var out strings.Builder
	s.visit(func(field *string) {
		out.WriteString(*field)
		out.WriteByte(0)
	})
	return out.String()
}

// Decode is the inverse of Encode.
func Decode(text string) (*Spec, error) {
	s, whole := new(Spec), true
	s.visit(func(field *string) { *field, text, whole = strings.Cut(text, "\x00") })
	if !whole || text != "" {
		return nil, errors.New("its instructions were cut short")
	}
	return s, nil
}

// visit hands every field to a function that reads or sets it.
func (s *Spec) visit(field func(*string)) {
	field(&s.UserMap)
	field(&s.GroupMap)
	field(&s.Label)
	rule := func(r *Rule) {
		field(&r.Path)
		number(field, &r.Access)
		field(&r.From)
		field(&r.Text)
		field(&r.Link)
		flag(field, &r.Mirror)
	}
	list(field, &s.Rules, rule)
	list(field, &s.Unmirrored, rule)
	field(&s.Skeleton)
	list(field, &s.Pins, field)
	number(field, &s.Handled)
	number(field, &s.Scoped)
	list(field, &s.Grants, func(g *Grant) { field(&g.Path); number(field, &g.Rights) })
	flag(field, &s.Loopback)
	flag(field, &s.NoNesting)
	list(field, &s.Ward, func(i *Instruction) {
		number(field, &i.Code)
		number(field, &i.Jt)
		number(field, &i.Jf)
		number(field, &i.K)
	})
	list(field, &s.Listen, func(a *Address) { number(field, &a.IPv4); number(field, &a.Port) })
	flag(field, &s.Init)
	field(&s.Dir)
	list(field, &s.Args, field)
	list(field, &s.Env, field)
	field(&s.Program)
}

func flag(field func(*string), on *bool) {
	text := strconv.FormatBool(*on)
	field(&text)
	*on = text == "true"
}

func number[N ~uint8 | ~uint16 | ~uint32 | ~uint64](field func(*string), n *N) {
	text := strconv.FormatUint(uint64(*n), 10)
	field(&text)
	value, _ := strconv.ParseUint(text, 10, 64) // only a text cut short has none, and Decode sees that
	*n = N(value)
}

func list[T any](field func(*string), items *[]T, each func(*T)) {
	count := uint32(len(*items))
	number(field, &count)
	for i := range int(count) {
		if i == len(*items) {
			*items = append(*items, *new(T))
		}
		each(&(*items)[i])
	}
}
