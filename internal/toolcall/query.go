package toolcall

import (
	"encoding/json"
	"strings"

	"github.com/herma-guard/herma/internal/action"
)

// query notes what the searches that have been read look for. The clients' tools all
// run ripgrep or imitate it, and differ in their arguments' names and their default output.
func (r *reader) query(args fields, namesByDefault bool) {
	text := func(keys ...string) (value string) {
		for _, key := range keys {
			_ = json.Unmarshal(args[key], &value) // another type narrows nothing
		}
		return value
	}
	mode := text("output_mode")
	q := &action.Query{NamesOnly: mode == "" && namesByDefault || mode == "files_with_matches" || mode == "files_only" || mode == "count" || string(args["names_only"]) == "true"}
	q.Lines.Patterns, q.Lines.AnyCase, q.Lines.Fixed = []string{text("pattern")}, true, string(args["fixed_strings"]) == "true"
	for _, key := range [...]string{"-A", "-B", "-C", "context", "before", "after", "multiline"} {
		q.Lines.Context = q.Lines.Context || args.has(key)
	}
	if glob := text("glob", "include", "include_pattern", "file_glob"); glob != "" && !strings.ContainsAny(glob, "! ") && (strings.Contains(glob, "{") || !strings.Contains(glob, ",")) {
		q.Files.Only = []string{glob}
	} else {
		q.Files.Ignores = glob == "" && !args.has("no_ignore")
	}
	for i := range r.Actions {
		r.Actions[i].Query = q
	}
}
