package warden

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// asHerma leaves the hands' thread, whose identity a child would inherit.
func asHerma[T any](work func() T) T {
	result := make(chan T)
	go func() { result <- work() }()
	return <-result
}

func doAsHerma(work func()) { asHerma(func() bool { work(); return true }) }

// identity is what the kernel goes by when a thread uses a file.
type identity struct {
	user, group  int
	groups       string
	capabilities uint64
}

func (c *caller) identity() identity {
	const forFiles = 3 // after the real, effective and saved ids
	id := identity{user: int(c.number("Uid", forFiles, 10)), group: int(c.number("Gid", forFiles, 10)), groups: c.status("Groups")}
	if id.user == 0 { // another user's are those of a namespace that it has made
		id.capabilities = c.number("CapEff", 0, 16) & confine.KeptByRoot
	}
	return id
}

// hands is the thread that makes the calls, as their callers' user. It never has a capability that the sandbox drops,
// bar the one to read a caller.
type hands struct {
	own, now identity
	sets     [2]unix.CapUserData
}

// takeHands changes the thread for good.
func takeHands() (*hands, error) {
	h := &hands{own: (&caller{thread: unix.Gettid()}).identity()}
	h.now = h.own
	if err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Capget(capabilityHeader(), &h.sets[0])); err != nil { // for a umask of its own
		return nil, err
	}
	return h, h.allow(h.own.capabilities)
}

func capabilityHeader() *unix.CapUserHeader {
	return &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
}

func (h *hands) allow(capabilities uint64) error {
	for i := range h.sets {
		h.sets[i].Effective = h.sets[i].Permitted & uint32((capabilities|1<<unix.CAP_SYS_PTRACE)>>(32*i))
	}
	return unix.Capset(capabilityHeader(), &h.sets[0])
}

// actFor matters only to root, whose commands can become other users.
func (h *hands) actFor(c *caller) error {
	if h.own.user != 0 {
		return nil
	}
	return h.assume(c.identity())
}

// unbound does something as herma itself.
func (h *hands) unbound(work func() error) error {
	bound := h.now
	if err := h.assume(h.own); err != nil {
		return err
	}
	return errors.Join(work(), h.assume(bound))
}

func (h *hands) assume(id identity) error {
	if id == h.now {
		return nil
	}
	if err := h.allow(confine.KeptByRoot); err != nil {
		return err
	}
	if h.now.capabilities = confine.KeptByRoot; id.groups != h.now.groups {
		var groups []int
		for group := range strings.FieldsSeq(id.groups) {
			number, _ := strconv.Atoi(group) // the kernel has written it
			groups = append(groups, number)
		}
		if err := unix.Setgroups(groups); err != nil {
			return err
		}
		h.now.groups = id.groups
	}
	// These two report nothing but the id that was in force.
	_, _ = unix.Setfsgid(id.group), unix.Setfsuid(id.user)
	h.now.group, _ = unix.SetfsgidRetGid(-1)
	h.now.user, _ = unix.SetfsuidRetUid(-1)
	if h.allow(id.capabilities) == nil {
		h.now.capabilities = id.capabilities
	}
	if h.now != id {
		return unix.EPERM
	}
	return nil
}
