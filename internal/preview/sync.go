package preview

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// rsync's options, by what they mean for the comparison.
const (
	syncPlain = "-a -r -l -p -t -g -o -D -v -q -z -h -i -P -W -S -O -J -e --archive --recursive --links --perms --times --group --owner " +
		"--verbose --quiet --compress --human-readable --itemize-changes --progress --partial --stats --info --whole-file --sparse " +
		"--numeric-ids --omit-dir-times --omit-link-times --rsh --bwlimit --timeout --force --mkpath --inplace --exclude " +
		"--del --delete --delete-before --delete-during --delete-delay --delete-after --no-perms --no-owner --no-group"
	// These can only make rsync do less.
	syncNarrowing = "-u -x -C -f -F --update --one-file-system --cvs-exclude --filter --include --exclude-from --include-from " +
		"--existing --ignore-existing --size-only --max-size --min-size --max-delete"
	// With these anything in the destination may change, but nothing outside it.
	syncWidening = "-c -I -L -k -H -A -X -E -m -d -R -b --checksum --ignore-times --copy-links --copy-dirlinks --hard-links --acls --xattrs " +
		"--executability --prune-empty-dirs --dirs --relative --backup --suffix --files-from --delete-excluded --chmod --chown --append " +
		"--append-verify --link-dest --safe-links --copy-unsafe-links --ignore-errors --delay-updates --no-links --port --rsync-path"
)

// mirror is one run of rsync.
type mirror struct {
	*Walker
	odds     Odds
	excluded []string // patterns for names; a slash at the end means folders only
}

func (w *Walker) sync(loss *action.Loss) {
	args, ok := w.arguments(loss.Dir, loss.Argv)
	if !ok {
		return
	}
	t := programs.ParseTransfer("rsync", args)
	m := &mirror{Walker: w, odds: Certain}
	understood := m.readOptions(&t)
	destination := inDir(loss.Dir, t.Destination.Text)
	if !understood {
		m.anything(destination, Possible)
		return
	}
	for _, source := range t.Sources {
		name := source.Text
		_, remoteName, remote := programs.CutHost(name)
		if remote {
			name = remoteName
		}
		from, found := w.locate(inDir(loss.Dir, name), false)
		if remote || !found || !from.Info.IsDir() {
			m.anything(destination, Possible)
		} else if into, ok := w.locate(destination, true); ok {
			m.start(from, into, word.Base(name))
		}
	}
}

// readOptions reports whether the mirror can be worked out by comparing folders.
func (m *mirror) readOptions(t *programs.Transfer) bool {
	understood := t.Has("-a -r --archive --recursive")
	if len(t.Sources) > 1 {
		m.odds = Possible // one may have what another lacks
	}
	for _, option := range t.Options {
		switch {
		case option.Name == "--exclude":
			m.exclude(option.Value.Text)
		case getopt.Listed(syncPlain, option.Name):
		case getopt.Listed(syncNarrowing, option.Name):
			m.odds = Possible
			understood = understood && (option.Name != "--max-delete" || option.Value.Text != "")
			understood = understood && !getopt.Listed("-f -F -C --filter --cvs-exclude", option.Name) // a rule can hide a source's files
		case getopt.Listed(syncWidening, option.Name):
			understood = false
		default:
			m.unknown("herma does not know what rsync's %s reaches", option.Name)
			understood = false
		}
	}
	if m.odds != Certain {
		m.excluded = nil // an earlier rule may include what these exclude
	}
	return understood
}

func (m *mirror) exclude(pattern string) {
	name := strings.TrimSuffix(pattern, "/")
	if name == "" || name == "!" || !isASCII(name) || strings.ContainsAny(name, `/\ `) || strings.Contains(name, "**") {
		m.odds = Possible
		return
	}
	m.excluded = append(m.excluded, word.Glob(pattern))
}

func (m *mirror) isExcluded(info fs.FileInfo) bool {
	for _, pattern := range m.excluded {
		name, foldersOnly := strings.CutSuffix(pattern, "/")
		if (info.IsDir() || !foldersOnly) && matches(name, info.Name()) == Certain {
			return true
		}
	}
	return false
}

func (m *mirror) anything(destination string, odds Odds) {
	if v, ok := m.locate(destination, true); ok {
		v.Odds = odds
		m.tree(v)
	}
}

// start compares a source with its place in the destination. base is how the source's name ends.
func (m *mirror) start(from, into Victim, base string) {
	target := into.Path
	if base != "" && base != "." && base != ".." {
		target = join(target, base)
	}
	m.compare(from.Path, from.Info, target)
}

// compare visits what is lost in making target like source.
func (m *mirror) compare(source string, wanted fs.FileInfo, target string) {
	info, err := os.Lstat(target)
	switch v := (Victim{Path: target, Info: info, Odds: m.odds}); {
	case m.failed(err):
	case info.Mode().Type() != wanted.Mode().Type():
		m.tree(v)
	case info.IsDir():
		m.deleteExtra(source, target)
		m.children(source, func(child fs.FileInfo) {
			if !m.isExcluded(child) {
				m.compare(join(source, child.Name()), child, join(target, child.Name()))
			}
		})
	case differs(v, source, wanted):
		v.Replaced = true
		m.one(v)
	}
}

func differs(v Victim, source string, wanted fs.FileInfo) bool {
	if v.Info.Mode()&fs.ModeSymlink != 0 {
		old, _ := os.Readlink(v.Path)
		target, _ := os.Readlink(source)
		return old != target
	}
	return v.Info.Size() != wanted.Size() || v.Info.ModTime().Unix() != wanted.ModTime().Unix()
}

func (m *mirror) deleteExtra(source, target string) {
	m.children(target, func(info fs.FileInfo) {
		wanted, err := os.Lstat(join(source, info.Name()))
		if err != nil || m.isExcluded(wanted) {
			m.remove(Victim{Path: join(target, info.Name()), Info: info, Odds: m.odds})
		}
	})
}

// remove visits what the source lacks. What is excluded stays, at any depth.
func (m *mirror) remove(v Victim) {
	switch {
	case m.isExcluded(v.Info):
	case len(m.excluded) == 0 || !v.Info.IsDir():
		m.tree(v)
	default:
		m.one(v)
		m.children(v.Path, func(info fs.FileInfo) {
			m.remove(Victim{Path: path.Join(v.Path, info.Name()), Info: info, Odds: v.Odds})
		})
	}
}
