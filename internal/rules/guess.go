package rules

import (
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules/wording"
)

const (
	guessDelete    = "guess.delete"
	guessRotateKey = "guess.rotate-key"
)

// guessRules go by a tool's words alone. Only the first that matches is reported.
var guessRules = []Rule{
	{
		ID: guessDelete, Title: "Seems to delete something", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "This is a guess from its words: herma has no rule for it. No checkpoint can bring back what a tool deletes elsewhere.",
		Safer:  "List what would go first, or use the tool's dry run.",
		Hit: []string{"fleetctl cluster delete eu-1", "orbit --profile a db drop orders", "hosty apps:destroy shop", "idm admin-delete-user --user ada",
			"skyctl volume --delete v1", "podman artifact rm key", "xen-delete-image web", "python ops.py purge_orders"},
		Miss: []string{"fleetctl cluster list", "fleetctl cluster delete --help", "fleetctl cluster delete a --dry-run", "orbit search delete",
			"orbit cache purge", "gizmo remove left-pad", "pytest -k delete", "git checkout drop-tables", "docker rmi old"},
		onGuess: seemsToDelete,
	},
	{
		ID: guessRotateKey, Title: "Seems to replace or revoke a key", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "This is a guess from its words: herma has no rule for it. Whatever uses the old key would be locked out.",
		Hit:    []string{"orbit api-keys rotate k1", "orbit regenerate-token --name ci", "idm user reset-password ada", "skyctl revoke certificate 7"},
		Miss:   []string{"orbit keys list", "imgtool rotate a.png", "orbit get-key-rotation-status", "orbit help keys rotate", "npm run test:reset-password"},
		onGuess: func(c *call, line *wording.Line) *match {
			return c.when(!c.routine && (!c.Modelled || c.listed) && line.RotatesKey())
		},
	},
	{
		ID: "guess.disk", Title: "Hands a disk to an unknown program", Destroys: true,
		Reason: "This is a guess: herma has no rule for the program, and a write to the device would destroy its file systems.",
		Safer:  "Work on an image file, or have a person run it.",
		Hit:    []string{"imager write os.img /dev/sdb", "burnin --device=/dev/nvme0n1", "fsck -y /dev/sda1", "mdadm /dev/md0 --fail /dev/sdb1"},
		Miss:   []string{"imager info /dev/sdb", "smartctl -a /dev/sda", "mount /dev/sdb1 /mnt", "fsck -n /dev/sda1", "imager write os.img disk.img"},
		onGuess: func(c *call, line *wording.Line) *match {
			return c.when(!c.parsed && !c.Modelled && !c.routine && anyWord(c.Args(), c.namesDisk) && !line.LooksAtDisk())
		},
	},
}

func seemsToDelete(c *call, line *wording.Line) *match {
	if c.routine || c.Modelled && !c.listed {
		return nil
	}
	said := line.Destroys(func(name string) bool {
		return c.Place == programs.Here && !c.Paths.Remote && word.IsLiteral(c.Dir) && exists(word.Abs(c.Dir, name))
	})
	if said == "" && line.IsNamedToDestroy() && c.isInstalledProgram() {
		said = c.Name
	}
	if said == "" {
		return nil
	}
	if c.productionWord(false) != "" || c.productionSetting() != "" {
		said += " in production" // which a yes for anywhere else does not cover
	}
	return &match{detail: c.text(), targets: []string{said}}
}

// isInstalledProgram tells a name that says what a program is for from that of a script, which is a file's.
func (c *call) isInstalledProgram() bool {
	return (!strings.Contains(c.Name, ".") || c.Via == nil) && (!strings.Contains(c.Argv[0].Text, "/") || isInstalled(&c.Site, c.Argv[0].Text))
}

// namesDisk reports whether an argument is a disk, alone or as an option's value.
func (c *call) namesDisk(arg string) bool {
	if _, value, attached := strings.Cut(arg, "="); attached {
		arg = value
	}
	return strings.HasPrefix(arg, "/dev/") && c.Paths.Classify(arg) == paths.Disk
}
