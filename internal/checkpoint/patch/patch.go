// Package patch words what a step did to a file.
package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/secrets"
)

// File is one path of a step.
type File struct {
	checkpoint.Mark
	Insertions int    `json:"insertions"`
	Deletions  int    `json:"deletions"`
	Note       string `json:"note,omitempty"`  // what a patch cannot say
	Patch      string `json:"patch,omitempty"` // in git's unified format
}

// Of compares the two versions of a path.
func Of(f checkpoint.FileDiff) File {
	const kind, folder = 0o170000, 0o040000
	d := File{Mark: f.Mark, Note: cmp.Or(f.Before.Omitted, f.After.Omitted)}
	name := strings.Trim(f.Path, "/")
	from, to := quoteName("a/"+name), quoteName("b/"+name)
	head := "diff --git " + from + " " + to + "\n"
	switch {
	case f.Before.Mode == 0:
		head, from = head+fmt.Sprintf("new file mode %06o\n", f.After.Mode), "/dev/null"
	case f.After.Mode == 0:
		head, to = head+fmt.Sprintf("deleted file mode %06o\n", f.Before.Mode), "/dev/null"
	case f.Before.Mode != f.After.Mode:
		head += fmt.Sprintf("old mode %06o\nnew mode %06o\n", f.Before.Mode, f.After.Mode)
		d.Note = cmp.Or(d.Note, fmt.Sprintf("mode %o to %o", f.Before.Mode, f.After.Mode))
	}
	switch {
	case cmp.Or(f.Before.Mode, f.After.Mode)&kind == folder && cmp.Or(f.After.Mode, f.Before.Mode)&kind == folder:
		return d // a patch has no way to say it
	case f.Before.Omitted != "" || f.After.Omitted != "":
	case isBinary(f.Before.Content) || isBinary(f.After.Content):
		d.Note = "binary, " + preview.Size(f.Before.Size) + " to " + preview.Size(f.After.Size)
	default:
		body := udiff.Unified(from, to, string(f.Before.Content), string(f.After.Content))
		d.Insertions, d.Deletions = max(0, strings.Count(body, "\n+")-1), strings.Count(body, "\n-")
		d.Patch = head + body
		return d
	}
	d.Patch = head + "Binary files " + from + " and " + to + " differ\n"
	return d
}

// Masked hides a secret file's values from an agent that reads the patch. No hook could: the earlier ones are no longer in the file.
func Masked(f checkpoint.FileDiff, patch string) string {
	if !secrets.IsSecretFile(path.Base(f.Path)) {
		return patch
	}
	values := append(secrets.InFile(string(f.Before.Content)), secrets.InFile(string(f.After.Content))...)
	return secrets.New().With(values...).Redact(patch)
}

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// quoteName quotes a name that a patch could not hold as it is, as git does.
func quoteName(name string) string {
	if utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) || r == '"' || r == '\\' }) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}
