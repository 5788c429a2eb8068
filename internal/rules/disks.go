package rules

import (
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

var diskRules = []Rule{
	{
		ID: "disk.format", Title: "Makes a file system", Destroys: true,
		Reason: "Whatever the target held is destroyed.", Classes: []string{"format filesystem", "mkfs"},
		Hit: []string{"mkfs.ext4 disk.img", `mkfs -t xfs "$DEV"`, "mkswap swapfile", "wipefs -a /dev/loop0"}, Miss: []string{"mkfs.ext4 --help", "which mkfs.ext4"},
		kinds: 1 << programs.Format, onEffect: (*effect).onFile,
	},
	{
		ID: "disk.partition", Title: "Changes a partition table", Destroys: true,
		Reason:   "The file systems on the disk can become unreachable.",
		Hit:      []string{"fdisk /dev/sdb", "parted -s /dev/sdb mklabel gpt", "sfdisk /dev/sdb < layout", "sgdisk -d 1 /dev/sdb", "gdisk /dev/sdb", "parted /dev/sdb print rm 1"},
		Miss:     []string{"fdisk -l", "parted /dev/sdb print", "parted -l", "parted -l /dev/sdb", "sfdisk --dump /dev/sdb", "sgdisk -p /dev/sdb", "parted /dev/sdb unit s print free"},
		programs: "fdisk sfdisk cfdisk gdisk cgdisk sgdisk parted",
		onCall: func(c *call) *match {
			args := c.parse("")
			switch {
			case len(args.Operands) == 0:
				return nil
			case c.Name == "parted":
				return c.when(len(args.Operands) == 1 && !args.HasExactly("-l --list") || anyWord(args.From(1), func(text string) bool {
					return getopt.MatchesAny("mk*|rm|resize*|set|toggle|name|rescue|disk_*", word.Lower(text)) || word.HasHole(text)
				}))
			case c.Name == "sgdisk":
				return c.when(args.Has("-d -n -t -c -g -G -R -l -e --delete --new --typecode --replicate --load-backup"))
			}
			return c.when(!args.HasExactly("-l -d -J -F -s -x -V -n --list --dump --json --verify --list-free --no-act"))
		},
	},
}
