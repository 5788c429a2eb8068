//go:build unix

package local

import (
	"syscall"
	"time"
)

const (
	endGrace = 2 * time.Second // between TERM and KILL
	endPoll  = 10 * time.Millisecond
)

// process is one live process of the machine.
type process struct {
	pid, parent, group int
	session            int // 0 where the system does not say
}

// job is the process groups of one command. There can be several: timeout(1)
// and shells with job control make groups of their own.
type job struct {
	leader int
	groups map[int]bool
}

// endJob ends every process of the command that leader started.
func endJob(leader int) {
	j := job{leader: leader, groups: map[int]bool{leader: true}}
	j.refresh()
	j.signal(syscall.SIGTERM)
	j.signal(syscall.SIGCONT) // a stopped process cannot act on TERM
	if !j.await(func() {}) {
		j.await(func() { j.signal(syscall.SIGKILL) })
	}
}

// await calls step until the job is gone, or until the grace period is over.
func (j job) await(step func()) (gone bool) {
	for deadline := time.Now().Add(endGrace); time.Now().Before(deadline); time.Sleep(endPoll) {
		if j.refresh(); len(j.groups) == 0 {
			return true
		}
		step()
	}
	return false
}

func (j job) signal(signal syscall.Signal) {
	for group := range j.groups {
		signalGroup(group, signal)
	}
}

// refresh adds the groups of new descendants and forgets the empty ones, whose
// numbers may be used again.
func (j job) refresh() {
	all, err := processes()
	if err != nil {
		if syscall.Kill(-j.leader, 0) != nil {
			clear(j.groups)
		}
		return
	}
	var members []process
	children := map[int][]process{}
	for _, p := range all {
		if j.groups[p.group] || p.session == j.leader {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	clear(j.groups)
	own := syscall.Getpgrp()
	for i := 0; i < len(members); i++ {
		if group := members[i].group; group != own && group > 1 {
			j.groups[group] = true
		}
		members = append(members, children[members[i].pid]...)
		delete(children, members[i].pid)
	}
}

func signalGroup(group int, signal syscall.Signal) {
	_ = syscall.Kill(-group, signal) // the group may be gone already
}
