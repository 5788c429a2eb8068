// Package wire is what an enrolled machine and its team's server say to each other.
//
// Every call is a POST with a bearer token, and its reply is JSON. All but enrolment can be repeated, on any
// replica. A status of 429 or over 499 means "try again"; any other failure comes with a [Problem] and is final.
package wire

import (
	"time"

	"github.com/herma-guard/herma/internal/approval"
)

// The calls, with what each sends and gets.
const (
	PathEnrol    = "/api/v1/machine/enrol"    // [Enrol], with an enrolment token; [Enrolled]
	PathSync     = "/api/v1/machine/sync"     // [Status]; [Synced]
	PathAsk      = "/api/v1/machine/ask"      // [Ask]; [Asked]
	PathWithdraw = "/api/v1/machine/withdraw" // [Withdraw]; [Asked]
	PathRecords  = "/api/v1/machine/records"  // [Batch], as it encodes itself; [Shipped]
	PathOutcomes = "/api/v1/machine/outcomes" // a list of audit.Ending, each with its id; nothing
	PathLeave    = "/api/v1/machine/leave"    // nothing; nothing. It ends the token
)

// How tokens start, so that they can be told apart, and masked.
const (
	EnrolmentPrefix = "herma_join_"
	MachinePrefix   = "herma_machine_"
)

// The limits.
const (
	MaxBody       = 1 << 20 // of any call but a batch
	MaxBatchBytes = 4 << 20 // of a batch's lines
	MaxBatchLines = 5000
	MaxOutcomes   = 2000             // in one call
	MaxWaiting    = 200              // requests of one machine
	MaxHold       = 25 * time.Second // for which the server keeps a call open
)

// Problem is the body of a failure.
type Problem struct {
	Error string `json:"error"`
}

// Enrol makes a machine known.
type Enrol struct {
	Name string `json:"name"`
}

// Enrolled holds the token for all later calls. The server keeps only its digest.
type Enrolled struct {
	ID    int64  `json:"id"`
	Token string `json:"token"`
	Owner string `json:"owner"`
}

// Status is what a machine says of itself.
type Status struct {
	Version  string   `json:"version"`
	System   string   `json:"system"`             // such as linux/amd64
	Hooks    []string `json:"hooks"`              // the agents whose hook is live
	Unhooked []string `json:"unhooked,omitempty"` // those that are installed, and have none
	Policy   int64    `json:"policy"`             // the version in force, or 0
	Problem  string   `json:"problem,omitempty"`  // such as why a newer policy is not
	// Shipped is the last head that the server confirmed. With it, a rewritten or shortened chain shows.
	Shipped Head `json:"shipped,omitzero"`
}

// Synced tells a machine where it stands.
type Synced struct {
	Head   Head    `json:"head"`
	Policy *Policy `json:"policy,omitempty"` // unless the machine has the current version
}

// Policy is one version of the team's policy, in the format of a project's.
type Policy struct {
	Version int64  `json:"version"`
	Text    string `json:"text"`
}

// Ask puts a request in the team's inbox, or asks what has come of it.
type Ask struct {
	// Key is new for each request. Repeating it gives the same answer, so the machine sees to it that
	// "once" is used once. Repeating it with another request is a conflict.
	Key     string           `json:"key"`
	Request approval.Request `json:"request"`            // without secrets, and without a file's text
	Seconds int              `json:"patience,omitempty"` // for which the agent goes on waiting
	Hold    bool             `json:"hold,omitempty"`     // reply only with an answer, or after MaxHold
}

// Withdraw takes a request out of the inbox, unless it has an answer.
type Withdraw struct {
	Key string `json:"key"`
}

// Asked is the state of a request.
type Asked struct {
	ID        string  `json:"id"`
	Answer    *Answer `json:"answer,omitempty"`
	Withdrawn bool    `json:"withdrawn,omitempty"`
	Heard     bool    `json:"heard,omitempty"` // an approver has the page open
}

// Answer is what a person chose.
type Answer struct {
	Choice string `json:"choice"` // deny, once, session or always
	By     string `json:"by"`
	Note   string `json:"note,omitempty"`
}

// ParseChoice reads a choice's name.
func ParseChoice(name string) (choice approval.Choice, known bool) {
	for choice := range approval.Always + 1 {
		if choice.String() == name {
			return choice, true
		}
	}
	return approval.Deny, false
}

// Approval returns the answer as the guard takes it. A choice that is not known denies.
func (a *Answer) Approval() approval.Answer {
	choice, _ := ParseChoice(a.Choice)
	return approval.Answer{Choice: choice, By: "team:" + a.By, Reason: a.Note}
}
