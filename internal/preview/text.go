package preview

import (
	"fmt"
	"strconv"
	"strings"
)

// String is the preview, on one line that is safe to print.
func (im *Impact) String() string {
	var parts []string
	if im.Files > 0 {
		parts = append(parts, im.filesText(), im.gitText())
	} else if im.Folders > 0 && !im.outOfTime {
		parts = append(parts, "deletes no files, only folders")
	}
	if im.Files == 0 && im.Staged > 0 {
		parts = append(parts, "discards "+Count(im.Staged, "staged change"))
	}
	if im.Stashes > 0 {
		parts = append(parts, "drops "+Count(im.Stashes, "stash"))
	}
	switch {
	case im.Remote && im.Commits == 0 && im.Complete:
		parts = append(parts, "drops no commits from the remote, as far as local refs show")
	case im.Remote && im.Commits > 0:
		parts = append(parts, "drops "+Count(im.Commits, "commit")+" from the remote, as far as local refs show")
	case im.Commits > 0:
		parts = append(parts, "drops "+Count(im.Commits, "commit")+" that no other branch or tag holds")
	case im.Refs > 0 && im.Files == 0 && im.Complete:
		parts = append(parts, "drops no commits")
	}
	switch {
	case len(im.Unknown) > 0 && len(parts) > 0:
		parts = append(parts, "the rest is unknown: "+im.Unknown[0])
	case len(im.Unknown) > 0:
		return "the target is unknown: " + im.Unknown[0]
	case len(parts) == 0 && im.outOfTime:
		return "what it destroys could not be counted in time"
	case len(parts) == 0 && !im.assessed:
		return "not counted, since no finding is about losing local data"
	case len(parts) == 0:
		return "nothing is there now"
	}
	return strings.Join(parts, "; ")
}

func (im *Impact) filesText() string {
	verb := "deletes "
	if im.Overwritten == im.Files {
		verb = "overwrites "
	} else if im.Overwritten > 0 {
		verb = "deletes or overwrites "
	}
	more := im.outOfTime || len(im.Unknown) > 0
	switch {
	case more && im.Superset:
		verb = "may destroy "
	case more:
		verb += "at least "
	case im.Superset:
		verb += "up to "
	}
	text := verb + Count(im.Files, "file") + ", " + Size(im.Bytes)
	if im.Superset {
		text += " (not an exact count)"
	}
	return text
}

func (im *Impact) gitText() string {
	switch {
	case im.NotInGit == 0 && im.unsorted:
		return "git did not say which of them it holds"
	case im.NotInGit == 0 && im.outOfTime:
		return "those counted are in git"
	case im.NotInGit == 0 && im.Files == 1:
		return "it is in git"
	case im.NotInGit == 0:
		return "all are in git"
	}
	text := grouped(im.NotInGit) + " are not in git"
	if im.NotInGit == 1 {
		text = "1 is not in git"
	}
	if im.outOfTime || im.unsorted {
		text = "at least " + text
	}
	if text += im.kindsText() + ": " + strings.Join(im.Examples, ", "); im.NotInGit > len(im.Examples) {
		text += ", …"
	}
	return text
}

// kindsText tells the kinds apart, unless "not in git" says it all.
func (im *Impact) kindsText() string {
	if im.Modified+im.Ignored == 0 {
		return ""
	}
	var kinds []string
	for _, kind := range []struct {
		count int
		name  string
	}{{im.Untracked, "untracked"}, {im.Modified, "modified"}, {im.Ignored, "ignored"}} {
		if kind.count > 0 {
			kinds = append(kinds, grouped(kind.count)+" "+kind.name)
		}
	}
	return " (" + strings.Join(kinds, ", ") + ")"
}

// Count writes a number with its noun: "1 file", "1,204 files".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "sh"):
		noun += "es"
	default:
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func grouped(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Size writes a number of bytes in units of 1024, as the settings count them.
func Size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1023.5; unit++ {
		size /= 1024
	}
	if size < 9.95 {
		return fmt.Sprintf("%.1f %cB", size, "KMGTPE"[unit])
	}
	return fmt.Sprintf("%.0f %cB", size, "KMGTPE"[unit])
}
