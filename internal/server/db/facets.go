package db

import (
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/audit"
)

// Class is what came of a record, for a reader.
type Class string

// The classes. A call that needed a person is asked, whatever came of that.
const (
	Allowed Class = "allowed"
	Asked   Class = "asked"
	Refused Class = "refused"
	Event   Class = "event"
)

// parse never fails, since a damaged line has its place in the chain too.
func parse(line []byte) (entry audit.Entry) {
	if json.Unmarshal(line, &entry, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return audit.Entry{Event: "damaged", Detail: string(line[:min(len(line), audit.MaxCommand)])}
	}
	return entry
}

func classOf(e *audit.Entry) Class {
	switch {
	case e.Event != "":
		return Event
	case e.Verdict == "ask" || e.Answer != "" || slices.Contains([]string{"inbox", "timeout", "lost-prompt", "nobody"}, e.By):
		return Asked
	case e.Verdict == "allow":
		return Allowed
	}
	return Refused
}

// hostOf returns the host that a call was to reach, or "".
func hostOf(e *audit.Entry) string {
	target, found := strings.CutPrefix(e.Command, e.Tool+" ")
	if e.Tool == string(action.Connect) {
		target = "//" + target
	} else if e.Tool != string(action.Fetch) {
		return ""
	}
	target, _, _ = strings.Cut(target, "\n")
	if address, err := url.Parse(target); found && err == nil {
		return label(strings.ToLower(address.Hostname()))
	}
	return ""
}

// marksOf returns what a record can be looked up by. Most are plainly allowed, and need no mark.
func marksOf(class Class, rules []string, host string) (marks []string) {
	for _, rule := range rules {
		marks = append(marks, "rule:"+rule)
	}
	if host != "" {
		marks = append(marks, "host:"+host)
	}
	if class != Allowed && class != "" {
		marks = append(marks, "class:"+string(class))
	}
	return marks
}
