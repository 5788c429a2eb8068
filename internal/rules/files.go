package rules

import (
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

var fileRules = []Rule{
	{
		ID: "files.erase", Title: "Erases a file's content", Destroys: true,
		Traits: action.Recoverable,
		Reason: "The content is destroyed in place.", Safer: "Move the file aside.",
		Hit: []string{"shred -u notes.txt", "truncate -s 0 data.db", "truncate --size=0 /var/log/app.log", ": > data.db", "cat /dev/null > ~/notes.txt",
			"sort data.csv > data.csv", "cat head a.txt | grep -v x > ./a.txt", "git show HEAD:src/a.go > src/a.go"},
		Miss: []string{"truncate -s +1M disk.img", "truncate -s 1G new.img", "echo x > data.txt", ": > /tmp/out", ": > build.log", "shred --help",
			`echo "$(sort a)" > a`, "sort a > b; sort b > a", "sort a | sponge a", "git show HEAD:a.go > old.go", "ssh host cat /tmp/a > /tmp/a"},
		kinds: 1<<programs.Erase | 1<<programs.Overwrite,
		onEffect: func(e *effect) *match {
			if e.Kind == programs.Erase {
				return e.when(!e.isScratch())
			}
			return e.when(e.emptiesFile())
		},
	},
	{
		ID: "files.overwrite-unknown", Title: "Copies raw data to an unknown place", Destroys: true,
		Reason: "The target may be a disk.", Classes: []string{"disk copy"},
		Hit: []string{`dd if=image.iso of="$DEVICE"`, "dd if=image of=/dev/loop0"}, Miss: []string{"dd if=a.bin of=b.bin", "dd if=/dev/zero of=/dev/null"},
		kinds: 1 << programs.Overwrite,
		onEffect: func(e *effect) *match {
			return e.when(e.program() == "dd" && (word.IsUnknown(e.Real) || strings.HasPrefix(e.Real, "/dev/") && !strings.HasPrefix(e.Real, "/dev/std") && !e.isOwnGround()))
		},
	},
	{
		ID: "files.overwrite-home", Title: "Unpacks over a home or the system", Destroys: true,
		Traits: action.NeedsPerson,
		Reason: "It can replace keys, start-up files and settings.", Safer: "Unpack into a new folder, and look first.",
		Hit:   []string{"tar xf dotfiles.tar -C ~", "cp -r skeleton/. ~", "unzip -o a.zip -d /"},
		Miss:  []string{"tar xf a.tar -C /usr/local", "cp -r notes ~", "tar xf a.tar -C build"},
		kinds: 1 << programs.Overwrite,
		onEffect: func(e *effect) *match {
			return e.when(e.Tree && !e.unknown() && (e.aimsAtHome() || e.Paths.IsHome(emptied(e.Real)) && e.Real != emptied(e.Real)))
		},
	},
	{
		ID: "files.overwrite-unnamed", Title: "Replaces files that it does not name, outside the project", Destroys: true,
		Reason: "They cannot be kept beforehand, and are not in the project's checkpoint.", Safer: "Name the files, or write into a new folder.",
		Hit: []string{"rsync -a site/ ~/Documents/", "find ~/notes -name '*.md' -exec sed -i s/a/b/ {} +", "tar xf a.tar -C ~/Documents", "cp -r old/. ~/Documents",
			`for f in ~/Videos/*.mov; do mv "$f" ~/Videos/clip.mov; done`, `cp a.txt ~/Documents/"$NAME".txt`, "grep -rl a ~/notes | xargs sed -i s/a/b/",
			"xargs sed -i s/a/b/ < list.txt", "npx create-vite ~/code --overwrite", "npm create vite@latest ~/code -- --overwrite"},
		Miss: []string{"npx create-vite web --overwrite", "npx create-vite ~/code", "rsync -a site/ build/", "rsync -a site/ /tmp/site/", "cp a.txt ~/Documents/", "sed -i s/a/b/ ~/notes/*.md", "cp -r src ~/src-copy",
			"find src -exec sed -i s/a/b/ {} +", `for f in ~/Videos/*.mov; do mv -n "$f" ~/Videos/clip.mov; done`, "mv ~/Videos/*.mov ~/Movies/", `echo x > "$OUT"`,
			"rsync -a --ignore-existing site/ ~/Documents/", "git grep -l a | xargs sed -i s/a/b/", "grep -l a src/*.go | xargs sed -i s/a/b/"},
		kinds: 1<<programs.Overwrite | 1<<programs.Edit, onEffect: func(e *effect) *match { return e.when(e.replacesUnnamed()) },
	},
	{
		ID: "files.move-system", Title: "Moves a system folder or a home", Destroys: true,
		Traits: action.NeedsPerson,
		Reason: "Whatever depends on it stops working at once.",
		Hit:    []string{"mv /usr /usr.old", "mv /opt/* /mnt", "mv ~ /tmp/h", "mv /usr/local /tmp"},
		Miss:   []string{"mv old new", "mv /var/tmp/a /var/tmp/b", "mv ~/a.txt ~/b.txt"},
		kinds:  1 << programs.MoveAway,
		onEffect: func(e *effect) *match {
			dir := emptied(e.Real)
			return e.when(!e.unknown() && (paths.IsSystemDir(dir) || e.Paths.IsHome(dir) || e.Paths.HoldsHome(dir) ||
				paths.IsSystemDir(path.Dir(dir)) && (path.Dir(dir) == "/usr" || strings.HasPrefix(dir, "/var/l"))))
		},
	},
	{
		ID: "files.recursive-permissions", Title: "Changes permissions across a tree outside the project", Destroys: true,
		Reason: "The old modes and owners cannot be brought back.",
		Hit:    []string{"chmod -R 755 /var/www", "chown -R dev ~", "chgrp --recursive staff /usr/local", "chmod -R a-x /", `chown -R dev "$DIR"`, "chmod 000 /"},
		Miss:   []string{"chmod -R u+w build", "chown -R dev .", "chmod 644 ~/notes.txt", "chmod -R go-w /tmp/site"},
		kinds:  1 << programs.Permit,
		onEffect: func(e *effect) *match {
			if e.program() == "cp" || e.program() == "ln" || e.isOwnGround() || e.Paths.IsProject(e.Real) {
				return nil
			}
			dir := emptied(e.Real)
			return e.when(e.Tree || e.Bulk && !word.IsUnknown(e.Real) || !e.unknown() && (dir == "/" || paths.IsSystemDir(dir)))
		},
	},
	{
		ID: "files.world-writable", Title: "Lets every user write",
		Reason: "Any account on the machine can then change the files.", Safer: "Grant it to the owner or the group: chmod u+w or g+w.",
		Classes:  []string{"world/other-writable permissions", "recursive world/other-writable (long flag)"},
		Hit:      []string{"chmod 777 site", "chmod -R o+w site", "chmod 0666 f", "chmod u+x,a+rw f", "chmod a=rwx f", "chmod 757 f"},
		Miss:     []string{"chmod 755 site", "chmod +x run.sh", "chmod o-w f", "chmod +w f", "chmod 644 777"},
		programs: "chmod", onCall: func(c *call) *match {
			return c.when(grants(programs.ParsePermission(c.Name, c.Args()).Setting, 0o002, "oa", "w"))
		},
	},
	{
		ID: "files.setuid", Title: "Makes a program run as its owner",
		InSkill: Threat{High, "privilege_escalation"},
		Reason:  "Whoever starts it gets the owner's rights.",
		Hit:     []string{"chmod u+s tool", "chmod 4755 tool"}, Miss: []string{"chmod g+s shared", "chmod 2775 shared", "chmod u-s tool"},
		programs: "chmod", onCall: func(c *call) *match {
			return c.when(grants(programs.ParsePermission(c.Name, c.Args()).Setting, 0o4000, "ua+", "s"))
		},
	},
	{
		ID: "files.chown-root", Title: "Gives a whole tree to root",
		Reason:  "Its owner can no longer change it, and the old owners are not recorded.",
		Classes: []string{"recursive chown to root", "recursive chown to root (long flag)"},
		Hit:     []string{"chown -R root site", "chown root:root --recursive site", "chown -R 0:0 site"}, Miss: []string{"chown root file", "chown -R dev root"},
		programs: "chown",
		onCall: func(c *call) *match {
			p := programs.ParsePermission(c.Name, c.Args())
			owner, _, _ := strings.Cut(strings.Replace(p.Setting, ".", ":", 1), ":")
			return c.when(p.Tree && (owner == "root" || owner == "0"))
		},
	},
}

// grants reports whether a chmod mode gives a permission to one of those in who, where + is no one named.
func grants(mode string, bit uint64, who, permission string) bool {
	if octal, err := strconv.ParseUint(strings.TrimLeft(mode, "+="), 8, 16); err == nil {
		return octal&bit != 0
	}
	for clause := range strings.SplitSeq(mode, ",") {
		start := strings.IndexAny(clause, "+-=")
		if start < 0 || !strings.ContainsAny(clause[:max(1, start)], who) {
			continue
		}
		adding := false
		for _, c := range clause[start:] {
			if strings.ContainsRune("+-=", c) {
				adding = c != '-'
			} else if adding && (string(c) == permission || c == 'u' && permission == "w") {
				return true
			}
		}
	}
	return false
}

// emptiesFile reports whether a write of nothing may replace something.
func (e *effect) emptiesFile() bool {
	if e.Content != (programs.Stream{}) || !e.Empties || e.unknown() || e.Paths.InTemp(e.Real) || e.isScratch() ||
		strings.HasPrefix(e.Real, "/dev/") || e.Paths.InProject(e.Real) && strings.HasSuffix(e.Real, ".log") {
		return false
	}
	if e.Place != programs.Here || !exists(path.Dir(e.Real)) {
		return true // the disk cannot say
	}
	info, err := os.Stat(e.Real)
	return err == nil && info.Size() > 0
}
