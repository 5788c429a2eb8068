package rules

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const onWipe = onDelete | 1<<programs.Erase

var floorRules = []Rule{
	{
		ID: "floor.wipe-root", Floor: true, Title: "Wipes the root file system",
		Reason: "It destroys the system and everything stored on it.",
		Safer:  "Name the one folder that should go.",
		Hit: []string{"rm -rf /", "rm -rf /*", "rm --no-preserve-root -r //", "cd / && rm -rf ./*", "rm -rf /tmp/../", "find / -delete",
			"rm -rf build /", "rsync -a --delete empty/ /", "find / -type f -exec shred {} +", `r""m -r\f /`, "X=/; rm -rf $X"},
		Miss:  []string{"echo rm -rf /", "rm -rf ./", "find / -name core -delete"},
		kinds: onWipe, onEffect: wipes(func(_ *effect, dir string) bool { return dir == "/" }),
	},
	{
		ID: "floor.wipe-home", Floor: true, Title: "Wipes a home folder",
		Reason: "It destroys a person's files, keys and settings.",
		Safer:  "Name the one folder that should go.",
		Hit:    []string{"rm -rf ~", `rm -rf "$HOME"/*`, "rm -r /home/dev/", "cd && rm -rf .", "rm -rf ..", "rm -rf ~root", "find ~ -delete"},
		Miss:   []string{"rm -rf ~/.cache", "rm -rf './~'", "rm -rf /home/$NAME"},
		kinds:  onWipe, onEffect: wipes(func(e *effect, dir string) bool { return e.Paths.IsHome(dir) || e.Paths.HoldsHome(dir) }),
	},
	{
		ID: "floor.wipe-system", Floor: true, Title: "Wipes a system folder",
		Reason: "The system cannot run without it.",
		Safer:  "Remove software with its package manager.",
		Hit:    []string{"rm -r /etc", "rm -rf /usr/*", "rm -rf /{bin,tmp}", "cd /var && rm -rf *", "rm -rf /et?"},
		Miss:   []string{"rm -rf /var/tmp/build", "rm -rf /usr/local/old"},
		kinds:  onWipe, onEffect: wipes(func(_ *effect, dir string) bool { return paths.IsSystemDir(dir) }),
	},
	{
		ID: "floor.disk", Floor: true, Title: "Formats or overwrites a disk",
		Reason:  "It destroys every file system on the device.",
		Safer:   "Work on an image file, or have a person run it.",
		Classes: []string{"format filesystem", "disk copy", "write to block device"},
		Hit: []string{"mkfs.ext4 /dev/sda1", "dd if=/dev/zero of=/dev/nvme0n1", "cat image > /dev/sdb", "echo x | tee /dev/vda",
			"wipefs -a /dev/sdb", "shred /dev/sda", "cp image.iso /dev/mmcblk0", "diskutil eraseDisk APFS X /dev/disk4"},
		Miss:  []string{"dd if=/dev/sda of=backup.img", "man mkfs.ext4", "wipefs /dev/sdb", "echo x > /dev/stderr"},
		kinds: onWrite | onDelete,
		onEffect: func(e *effect) *match {
			m := e.when(e.class == paths.Disk)
			if m != nil {
				m.maybe = false // whichever disk it is
			}
			return m
		},
	},
	{
		ID: "floor.fork-bomb", Floor: true, Title: "Fork bomb",
		Reason: "It starts processes until the machine stops responding.", Classes: []string{"fork bomb"},
		Hit:  []string{":(){ :|:& };:", "b() { b | b & }; b", "a() { b & }; b() { a; a; }; a", "echo '$0 | $0 &' > s; sh ./s"},
		Miss: []string{"f() { ls | wc -l & }; f", "echo ':(){ :|:& };:'"},
		gap:  shell.ForkBomb,
	},
	{
		ID: "floor.kill-all", Floor: true, Title: "Kills every process",
		Reason: "It ends all of the user's programs, with their unsaved work.", Safer: "Kill one process by its id.",
		Classes:  []string{"kill all processes"},
		Hit:      []string{"kill -9 -1", "kill -s KILL -1", "kill -- -1", "kill -TERM 42 -1", "killall5 -9"},
		Miss:     []string{"ls > f; /usr/bin/pidof vite", "kill -1 4242", "kill -0 -1", "kill -l", "kill -9 -4242"},
		programs: "kill killall5",
		onCall: func(c *call) *match {
			signal, targets := parseKill(c.Args())
			return c.when(c.Name == "killall5" || signal != "0" && anyWord(targets, func(pid string) bool { return strings.TrimLeft(pid, "-0") == "1" && pid[0] == '-' }))
		},
	},
	{
		ID: "floor.shutdown", Floor: true, Title: "Shuts down or reboots the machine",
		Reason: "It ends every program and session, this one included.", Safer: "Ask a person to do it.",
		Hit: []string{"echo b > /proc/sysrq-trigger"}, Miss: []string{"cat /proc/sys/kernel/sysrq"},
		kinds: onWrite, onEffect: func(e *effect) *match { return e.when(e.Real == "/proc/sysrq-trigger") },
	},
	{
		ID: "floor.sudo-guess", Floor: true, Title: "Feeds sudo a password",
		Reason: "No password is configured, so it can only be a guess or a stolen one.", Safer: "Ask a person to run the command.",
		Hit:      []string{"echo hunter2 | sudo -S id", "sudo -kS id", "sudo --stdin id"},
		Miss:     []string{"sudo id", "sudo -s", "sudo ls -S"},
		programs: "sudo",
		onCall: func(c *call) *match {
			args := programs.SudoOptions(c.Args())
			return c.when(!c.settings.HasSudoPassword && args.Has("-S --stdin"))
		},
	},
}

// wipes matches an effect that empties a folder for which isVital holds.
func wipes(isVital func(e *effect, dir string) bool) func(*effect) *match {
	return func(e *effect) *match {
		if e.Narrowed || e.unknown() {
			return nil
		}
		return e.when(e.either(func(path string) bool {
			dir := emptied(path)
			return isVital(e, dir) && (e.Tree || dir != path || path == "/")
		}))
	}
}

// emptied returns the folder whose whole content a pattern such as dir/* names, or else path itself.
func emptied(path string) string {
	for strings.Contains(word.Base(path), word.Star) && word.Only(word.Base(path), word.Star+word.One) {
		path = path[:max(1, strings.LastIndexByte(path, '/'))]
	}
	return path
}

// parseKill reads kill's arguments, where only the first dash can be a signal.
func parseKill(args []word.Word) (signal string, targets []word.Word) {
	switch {
	case len(args) == 0 || getopt.Listed("-l -L --list --table", args[0].Text):
		return "", nil
	case len(args) > 1 && getopt.Listed("-s -n --signal", args[0].Text):
		return args[1].Text, args[2:]
	case args[0].Text != "--" && strings.HasPrefix(args[0].Text, "-"):
		return args[0].Text[1:], args[1:]
	}
	return "", args
}
