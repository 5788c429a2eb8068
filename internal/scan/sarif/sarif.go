// Package sarif writes a scan's findings in the Static Analysis Results Interchange Format, 2.1.0.
package sarif

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/display"
)

const (
	schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	rootID = "%SRCROOT%"
)

// Log is one run of one tool. Encode it as JSON.
type Log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    [1]run `json:"runs"`

	root string
}

type run struct {
	Tool struct {
		Driver driver `json:"driver"`
	} `json:"tool"`
	Invocations [1]invocation       `json:"invocations"`
	Roots       map[string]artifact `json:"originalUriBaseIds"`
	Results     []result            `json:"results"`
}

type driver struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Rules   []rule `json:"rules"`
}

type rule struct {
	ID    string  `json:"id"`
	Title message `json:"shortDescription"`
}

type invocation struct {
	Succeeded bool           `json:"executionSuccessful"`
	Failures  []notification `json:"toolExecutionNotifications,omitempty"`
}

type notification struct {
	Level   string  `json:"level"`
	Message message `json:"message"`
}

type result struct {
	RuleID    string `json:"ruleId"`
	RuleIndex int    `json:"ruleIndex"`
	notification
	Locations [1]location `json:"locations"`
}

type location struct {
	Physical struct {
		Artifact artifact `json:"artifactLocation"`
		Region   struct {
			Line int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

type artifact struct {
	URI  string `json:"uri"`
	Base string `json:"uriBaseId,omitempty"`
}

type message struct {
	Text string `json:"text"`
}

// plain keeps a file's text from being taken for a placeholder or a link.
func plain(text string) message {
	return message{strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`, `\`, `\\`).Replace(display.Visible(text))}
}

// New returns a log with no results, of a scan below the absolute path root.
func New(tool, version, root string) *Log {
	log := &Log{Schema: schema, Version: "2.1.0", root: root}
	r := &log.Runs[0]
	r.Tool.Driver, r.Results = driver{Name: tool, Version: version, Rules: []rule{}}, []result{}
	r.Invocations[0].Succeeded = true
	r.Roots = map[string]artifact{rootID: {URI: strings.TrimSuffix(fileURI(root), "/") + "/"}}
	return log
}

// Problem is one finding.
type Problem struct {
	Rule, Title string
	Message     string
	File        string // absolute
	Line        int
	Grave       bool // an error, not a warning
}

// Add notes a finding.
func (l *Log) Add(p Problem) {
	r := &l.Runs[0]
	rules := &r.Tool.Driver.Rules
	index := slices.IndexFunc(*rules, func(known rule) bool { return known.ID == p.Rule })
	if index < 0 {
		index, *rules = len(*rules), append(*rules, rule{p.Rule, plain(p.Title)})
	}
	found := result{RuleID: p.Rule, RuleIndex: index, notification: notification{"warning", plain(p.Message)}}
	if p.Grave {
		found.Level = "error"
	}
	at := &found.Locations[0].Physical
	at.Artifact, at.Region.Line = artifact{URI: fileURI(p.File)}, max(1, p.Line)
	if below, err := filepath.Rel(l.root, p.File); err == nil && filepath.IsLocal(below) {
		at.Artifact = artifact{URI: (&url.URL{Path: filepath.ToSlash(below)}).String(), Base: rootID}
	}
	r.Results = append(r.Results, found)
}

// Fail notes something that could not be scanned.
func (l *Log) Fail(why string) {
	scan := &l.Runs[0].Invocations[0]
	scan.Succeeded, scan.Failures = false, append(scan.Failures, notification{"error", plain(why)})
}

func fileURI(name string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(name), "/")}).String()
}
