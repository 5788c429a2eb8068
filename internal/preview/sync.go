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
	inPlace  bool
	excluded []string // patterns for names; a slash at the end means folders only
}

func (w *Walker) sync(loss *action.Loss) {
	args, ok := w.arguments(loss.Dir, loss.Argv)
	if !ok {
		return
	}
	t := programs.ParseTransfer("rsync", args)
	m := &mirror{Walker: w, odds: Certain, inPlace: t.Has("--inplace --append --append-verify")}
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
		v.Odds, v.InPlace = odds, m.inPlace
		m.tree(v)
	}
}

// start compares a source with its place in the destination. base is how the source's name ends.
func (m *mirror) start(from, into Victim, base string) {
	target := into.Path
	if base != "" && base != "." && base != ".." {
		target = join(target, base)
	}
	m.compare(from.Path, from.Info, target, true)
	if info, err := os.Lstat(target); m.Wide && err == nil {
		m.tree(Victim{Path: target, Info: info, Odds: Spare, InPlace: m.inPlace})
	}
}

// compare visits what it takes to make target like source. If reachable is false, no folder leads to target yet.
func (m *mirror) compare(source string, wanted fs.FileInfo, target string, reachable bool) {
	v := Victim{Path: target, Odds: m.odds, Source: source}
	if reachable {
		if info, err := os.Lstat(target); !m.failed(err) {
			v.Info = info
		}
	}
	bothFolders := v.Info != nil && v.Info.IsDir() && wanted.IsDir()
	switch {
	case v.Info == nil || bothFolders:
		v.Odds = Spare
		m.one(v)
	case v.Info.Mode().Type() != wanted.Mode().Type():
		m.tree(v)
	default:
		m.update(v, wanted)
	}
	if bothFolders {
		m.deleteExtra(source, target)
	}
	if wanted.IsDir() {
		m.children(source, func(info fs.FileInfo) {
			if !m.isExcluded(info) {
				m.compare(join(source, info.Name()), info, join(target, info.Name()), bothFolders)
			}
		})
	}
}

func (m *mirror) update(v Victim, wanted fs.FileInfo) {
	v.Replaced, v.InPlace = true, m.inPlace
	same := v.Info.Size() == wanted.Size() && v.Info.ModTime().Unix() == wanted.ModTime().Unix()
	if v.Info.Mode()&fs.ModeSymlink != 0 {
		old, _ := os.Readlink(v.Path)
		target, _ := os.Readlink(v.Source)
		same = old == target
	}
	if same {
		if v.Info.Mode() == wanted.Mode() && v.Info.ModTime().Equal(wanted.ModTime()) && sameOwner(v.Info, wanted) {
			return
		}
		v.Odds, v.NoLink = Spare, true // only its attributes change
	}
	m.one(v)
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
