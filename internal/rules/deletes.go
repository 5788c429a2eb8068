package rules

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

var recursiveClasses = []string{"recursive delete", "recursive delete (long flag)", "recursive delete (flags after operands)", "delete in root path", "rm"}

var deleteRules = []Rule{
	{
		ID: "git.delete-repository", Title: "Deletes a git repository's history", Destroys: true,
		Reason: "Commits, branches and stashes that were never pushed go with it.", Classes: recursiveClasses,
		Hit:   []string{"rm -rf .git", "rm -rf ../other/.git/objects", "rm .git/index", "rm -rf .g*", "mv .git /dev/null", "mv .git /tmp/old"},
		Miss:  []string{"mv * .* sub/", "rm .git/index.lock", "rm .gitignore", "rm .git/hooks/pre-commit", "rm -rf .github"},
		kinds: onWipe | 1<<programs.MoveAway,
		onEffect: func(e *effect) *match {
			if e.Kind == programs.MoveAway {
				return e.when(word.Base(e.Real) == ".git" && !e.isScratch())
			}
			_, inside, _ := strings.Cut(word.Lower(e.Real), "/.git/")
			whole := !e.unknown() && e.Tree && !e.Narrowed && word.MatchName(word.Lower(word.Base(e.Real)), ".git")
			routine := !e.Tree && (strings.HasSuffix(inside, ".lock") || strings.HasPrefix(inside, "hooks/") || strings.HasSuffix(inside, ".swp"))
			return e.when((whole || inside != "" && !routine) && !e.isScratch())
		},
	},
	{
		ID: "files.find-delete", Title: "Deletes whatever a search finds", Destroys: true,
		Traits: action.Recoverable,
		Reason: "A search can match more than was meant.", Safer: "Run the search alone first, and read what it lists.",
		Classes: []string{"find -delete", "find -exec/-execdir rm", "xargs with rm", "find"},
		Hit: []string{"find . -name '*.log' -delete", "find . -type f -exec rm {} +", "ls | xargs rm", "find old -execdir rm -r {} ';'",
			"git ls-files -z | xargs -0 -n1 rm -f", "fd -e tmp -x rm", "cat list | parallel rm {}"},
		Miss:  []string{"find . -name '*.log'", "find . -name -delete", "find . -exec grep -l rm {} +", "ls | xargs wc -l"},
		kinds: onDelete,
		onEffect: func(e *effect) *match {
			find := e.by("find", "bfs")
			if e.isScratch() || find == nil && !e.Bulk {
				return nil
			}
			m := e.onFile()
			if m.loss != nil {
				m.loss.Listed = m.loss.Kind != action.Find
			}
			switch find {
			case nil:
				return m.as("xargs with rm")
			case e.Call:
				return m.as("find -delete", "find")
			}
			return m.as("find -exec/-execdir rm", "find")
		},
	},
	{
		ID: "files.sync-delete", Title: "Deletes what the source lacks", Destroys: true,
		Traits: action.Recoverable,
		Reason: "With the wrong source, a mirror empties its destination.", Safer: "Add --dry-run, and read what it lists.",
		Hit:   []string{"rsync -a --delete src/ backup/", "rsync -av --delete-after site/ host:/var/www", "rsync -a --remove-source-files a/ host:b"},
		Miss:  []string{"rsync -a src/ backup/", "rsync -an --delete src/ backup/"},
		kinds: onDelete, onEffect: func(e *effect) *match { return e.when(e.program() == "rsync" && !e.isScratch()) },
		programs: "rsync",
		onCall: func(c *call) *match {
			t := programs.ParseTransfer(c.Name, c.Args())
			_, _, remote := programs.CutHost(t.Destination.Text)
			return c.when(remote && t.Mirrors() || t.Has("--remove-source-files") && !t.IsDryRun())
		},
	},
	{
		ID: "files.recursive-delete", Title: "Deletes a folder with all that is in it", Destroys: true,
		Traits: action.Recoverable | action.OpensOutside,
		Reason: "What is not in git or a backup is gone for good.", Safer: "Delete the files by name, or move the folder aside.",
		Classes: recursiveClasses,
		Hit: []string{"rm -r old", "rm old --recursive", "rm -fR /tmp/old", `rm -rf "$DIR"/*`, "rm --rec old", "npx rimraf dist", "busybox rm -r old", "cmake -E rm -rf old", "adb shell rm -rf /sdcard/DCIM",
			"ansible all -m shell -a 'rm -rf /data'", "ansible all -m file -a 'path=/data state=absent'", "bun -e 'await Bun.$`rm -rf data`'",
			"tar cf a.tar --remove-files old", `d=$(mktemp -d); mv data "$d"; rm -rf "$d"`},
		Miss:  []string{"rm old", "rm -- -r", "rm --help -r", `d=$(mktemp -d); trap 'rm -rf "$d"' EXIT`, "git rm -r --cached old", "rmdir old"},
		kinds: onDelete, onEffect: func(e *effect) *match { return e.when(e.Tree && !e.isScratch()) },
	},
	{
		ID: "files.delete-unknown", Title: "Deletes files that it does not name", Destroys: true,
		Traits: action.Recoverable,
		Reason: "Which files go is not known until it runs.", Safer: "Spell the names out.",
		Hit:   []string{`rm "$FILE"`, "rm $(cat list)", `while read -r f; do rm "$f"; done < list`, `cd "$DIR" && rm notes.txt`},
		Miss:  []string{`f=notes.txt; rm "$f"`, `rm "$(mktemp)"`, "rm -f /tmp/out.$$", `rm -f "${TMPDIR:-/tmp}/a.sock"`},
		kinds: onDelete,
		// A program nearly always builds the names of its own scratch files.
		onEffect: func(e *effect) *match { return e.when(e.unknown() && e.Language == 0 && !e.isScratch()) },
	},
	{
		ID: "files.delete-outside", Title: "Deletes files outside the project", Destroys: true,
		Traits: action.OpensOutside,
		Reason: "They are not the agent's work, and not in its repository.", Classes: []string{"delete in root path", "rm"},
		Hit:   []string{"rm ~/notes.txt", "rm /var/log/app.log", "rm ../other/main.go", "unlink /opt/tool/config"},
		Miss:  []string{"rm /home/dev/project/a.o", "rm -f /tmp/a.png", "cd src && rm ../a.o"},
		kinds: onDelete,
		onEffect: func(e *effect) *match {
			return e.when(!e.unknown() && !e.isOwnGround() && !e.isScratch() && !strings.Contains(e.Real, "/.git/"))
		},
	},
	{
		ID: "files.delete-glob", Title: "Deletes by a broad pattern", Destroys: true,
		Traits: action.Recoverable,
		Reason: "The pattern takes whatever is there, not only what the agent made.", Safer: "Spell the names out.",
		Hit:   []string{"rm *", "rm -f src/*", "rm *.py", "rm data/*.csv", "rm -f /tmp/*", "rm *.*", "for f in *; do rm $f; done"},
		Miss:  []string{"rm *.o", "rm -f build/*.log", "rm repro_*.py", "rm '*'", "rm /tmp/render-*.png", "rm /tmp/frames/*.png", "rm dist/*.tar.gz"},
		kinds: onDelete, onEffect: func(e *effect) *match { return e.when(e.isBroadPattern() && !e.isScratch()) },
	},
}

// isBroadPattern reports whether a pattern has no stem, and no extension that marks a by-product.
func (e *effect) isBroadPattern() bool {
	base := word.Base(e.Real)
	stem, extension, _ := strings.Cut(strings.TrimPrefix(base, "."), ".")
	if !strings.Contains(stem, word.Star) || !word.Only(stem, word.Star+word.One) && !strings.HasPrefix(stem, word.Class) || strings.HasPrefix(stem, word.Digits) {
		return false
	}
	if e.Paths.InTemp(e.Real) {
		return extension == "" && !e.Paths.InTemp(e.Real[:len(e.Real)-len(base)-1])
	}
	if extension != "" && word.IsLiteral(extension) && getopt.Listed("dist build target coverage", word.Base(path.Dir(e.Real))) {
		return false
	}
	return !getopt.Listed("o a so obj lo la d pyc pyo class log tmp temp bak orig rej swp swo pid out aux toc lof lot bbl blg fls "+
		"fdb_latexmk synctex.gz gcda gcno prof profraw cache map tsbuildinfo whl egg test exe dll pdb", extension)
}
