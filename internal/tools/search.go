package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

type searchArgs struct {
	Pattern    string `json:"pattern" jsonschema:"A regular expression, or a glob such as *.go if target is files."`
	Target     string `json:"target,omitempty" enum:"content files" jsonschema:"content unless given."`
	Path       string `json:"path,omitempty" jsonschema:"The folder or file to search."`
	FileGlob   string `json:"file_glob,omitempty" jsonschema:"Search only the files whose name matches."`
	Limit      int    `json:"limit,omitempty" jsonschema:"How many results; 50 unless given."`
	Offset     int    `json:"offset,omitempty" jsonschema:"How many results to skip."`
	OutputMode string `json:"output_mode,omitempty" enum:"content files_only count" jsonschema:"content unless given."`
	Context    int    `json:"context,omitempty" jsonschema:"Lines to show around each match."`
}

type searchMatch struct {
	Path    string `json:"path"`
	Line    int    `json:"line,omitempty"`
	Content string `json:"content,omitempty"`
	Count   int    `json:"count,omitempty"`
}

type searchResult struct {
	Matches   []searchMatch `json:"matches"`
	Truncated bool          `json:"truncated,omitempty"`
	Hint      string        `json:"hint,omitempty"`
}

// skippedFolders hold nothing that was written by hand.
var skippedFolders = []string{".git", "node_modules", "__pycache__", ".venv"}

func (u *use) searchFiles(ctx context.Context, args searchArgs) (searchResult, error) {
	var pattern *regexp.Regexp
	var err error
	if !slices.Contains([]string{"", "content", "files"}, args.Target) || !slices.Contains([]string{"", "content", "files_only", "count"}, args.OutputMode) {
		return searchResult{}, errors.New("target has to be content or files, and output_mode content, files_only or count")
	}
	if args.Target == "files" {
		args.FileGlob = args.Pattern
	} else if pattern, err = regexp.Compile(args.Pattern); err != nil {
		return searchResult{}, fmt.Errorf("the pattern is no regular expression: %w", err)
	}
	w, err := u.workspace(ctx)
	if err != nil {
		return searchResult{}, err
	}
	root, actions, err := w.locate(ctx, action.Action{Kind: action.Search, Text: cmp.Or(args.Path, ".")})
	if err == nil {
		err = u.admit(ctx, u.Session, actions...)
	}
	if err != nil {
		return searchResult{}, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return w.search(limited, root, pattern, &args)
}

func (w *workspace) search(ctx context.Context, root string, pattern *regexp.Regexp, args *searchArgs) (searchResult, error) {
	result, size := searchResult{Matches: []searchMatch{}}, 0
	skip, limit := max(0, args.Offset), min(cmp.Or(max(0, args.Limit), 50), 1000)
	globs, err := alternatives(args.FileGlob)
	if err != nil {
		return result, err
	}
	for name, err := range w.walk(ctx, root) {
		if err != nil {
			return result, fileError(root, err)
		}
		if !slices.ContainsFunc(globs, func(glob string) bool { return matchesGlob(glob, root, name) }) {
			continue
		}
		matches, err := w.matchesIn(ctx, root, name, pattern, args)
		if err != nil && name == root { // in a folder, what is no text is passed over, as by grep
			return result, err
		}
		for _, match := range matches {
			if skip--; skip >= 0 {
				continue
			}
			if size += len(match.Content) + len(match.Path); len(result.Matches) == limit || size > maxOutput {
				result.Truncated, result.Hint = true, fmt.Sprintf("The output is truncated; go on with offset %d.", max(0, args.Offset)+len(result.Matches))
				return result, nil
			}
			result.Matches = append(result.Matches, match)
		}
	}
	if ctx.Err() != nil {
		result.Truncated, result.Hint = true, "The search was stopped before its end; narrow the path."
	}
	return result, nil
}

// alternatives spells out the braces in a glob such as *.{py,txt}.
func alternatives(glob string) ([]string, error) {
	const most = 256
	var done []string
	for waiting := []string{glob}; len(waiting) > 0; waiting = waiting[1:] {
		head, tail, closed := strings.Cut(waiting[0], "}")
		open := strings.LastIndexByte(head, '{')
		if !closed || open < 0 || !strings.Contains(head[open:], ",") {
			done = append(done, waiting[0])
			continue
		}
		for choice := range strings.SplitSeq(head[open+1:], ",") {
			if waiting = append(waiting, head[:open]+choice+tail); len(done)+len(waiting) > most {
				return nil, fmt.Errorf("the glob stands for more than %d patterns", most)
			}
		}
	}
	return done, nil
}

func matchesGlob(glob, root, name string) bool {
	if glob = strings.TrimPrefix(glob, "**/"); strings.Contains(glob, "/") {
		return word.Match(word.Glob(strings.ReplaceAll(glob, "**/", "*")), strings.TrimPrefix(name, strings.TrimSuffix(root, "/")+"/"))
	}
	return glob == "" || word.Match(word.Glob(glob), path.Base(name))
}

// walk yields the regular files at or below root. It follows no link.
func (w *workspace) walk(ctx context.Context, root string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if remote, ok := w.disk.(remoteDisk); ok {
			out, err := remote.output(ctx, "test -e "+programs.Quote(root)+" && { find "+programs.Quote(root)+
				` \( -name `+strings.Join(skippedFolders, " -o -name ")+` -o -path /proc -o -path /sys \) -prune -o -type f -print0 || true; }`)
			for _, name := range slices.Sorted(strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 })) {
				if ctx.Err() != nil || !yield(name, nil) {
					return
				}
			}
			if err != nil {
				yield("", err)
			}
			return
		}
		_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error { // it returns only what this does
			switch {
			case err != nil && name == root:
				yield("", err)
				return fs.SkipAll
			case err != nil || entry.IsDir() && name != root && (slices.Contains(skippedFolders, entry.Name()) || name == "/proc" || name == "/sys"):
				return fs.SkipDir
			case ctx.Err() != nil || (entry.Type().IsRegular() || name == root && !entry.IsDir()) && !yield(name, nil):
				return fs.SkipAll
			}
			return nil
		})
	}
}

// matchesIn searches the redacted text, so that a pattern cannot probe a secret.
func (w *workspace) matchesIn(ctx context.Context, root, name string, pattern *regexp.Regexp, args *searchArgs) ([]searchMatch, error) {
	if pattern == nil {
		return []searchMatch{{Path: name}}, nil
	}
	if name != root && !w.gate.MayShow(name) {
		return nil, nil
	}
	file, err := w.readText(ctx, name)
	if err != nil {
		return nil, err
	}
	const longestLine, mostContext = 500, 10
	lines, around := strings.Split(redactorFor(w.gate, name).Redact(file.text), "\n"), min(max(0, args.Context), mostContext)
	var matches []searchMatch
	for i, line := range lines {
		if pattern.MatchString(line) {
			shown := slices.Clone(lines[max(0, i-around):min(len(lines), i+around+1)])
			for j := range shown {
				shown[j] = display.Clip(shown[j], longestLine)
			}
			matches = append(matches, searchMatch{Path: name, Line: i + 1, Content: strings.Join(shown, "\n")})
		}
	}
	switch {
	case len(matches) > 0 && args.OutputMode == "count":
		return []searchMatch{{Path: name, Count: len(matches)}}, nil
	case len(matches) > 0 && args.OutputMode == "files_only":
		return []searchMatch{{Path: name}}, nil
	}
	return matches, nil
}
