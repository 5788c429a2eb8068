package rules

import (
	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
)

var hostRules = []Rule{
	{
		ID: "host.leave-sandbox", Title: "Has to run outside the sandbox",
		Traits:   action.LeavesSandbox,
		Reason:   "Gaining privileges does not work inside it, so the whole command would run unconfined.",
		programs: "sudo doas su pkexec run0",
		onCall: func(c *call) *match {
			if !c.settings.NoSudo || c.Place != programs.Here || c.Dormant {
				return nil
			}
			return &match{detail: c.text()}
		},
	},
	{
		ID: "host.sudo-shell", Title: "Asks sudo for a shell or a password",
		InSkill: Threat{High, "privilege_escalation"},
		Reason:  "What then runs as root is not seen.", Safer: "Give sudo the one command that needs it.",
		Classes: []string{"sudo with privilege flag (stdin/askpass/shell/list)", "sudo with combined-flag privilege escalation", "sudo"},
		Hit:     []string{"sudo -s", "sudo -i", "sudo -A id", "sudo -Hs id", "sudo --askpass id"}, Miss: []string{"sudo id", "sudo ls -la", "sudo -n true", "sudo -iu postgres psql"},
		programs: "sudo doas",
		onCall: func(c *call) *match {
			args := programs.SudoOptions(c.Args())
			return c.when(args.Has("-s -A -a --shell --askpass") || args.Has("-S --stdin") && c.settings.HasSudoPassword ||
				args.Has("-i --login") && len(args.Operands) == 0)
		},
	},
	{
		ID: "host.crontab", Title: "Replaces or removes a crontab", Destroys: true,
		Traits: action.NeedsPerson, InSkill: Threat{Medium, "persistence"},
		Reason: "Every job in the old one is lost, and the new ones run unwatched.", Safer: "Save it first: crontab -l > crontab.bak.",
		Hit: []string{"crontab -r", "crontab -u dev -ir", "crontab jobs.txt", "echo '* * * * * x' | crontab -"}, Miss: []string{"crontab -l", "crontab -u dev -l"},
		programs: "crontab",
		onCall: func(c *call) *match {
			args := c.parse("-u")
			return c.when(args.Has("-r") || !args.Has("-l -T -V -n -h"))
		},
		phrases: []phrase{{"schtasks", "… /delete"}},
	},
	{
		ID: "host.firewall", Title: "Takes down the machine's defences or its network",
		Reason: "Services become exposed, or the machine unreachable.",
		Hit: []string{"iptables -F", "ip6tables -t nat --flush", "iptables -P INPUT DROP", "nft flush ruleset", "ufw disable", "ufw --force reset", "pfctl -d",
			"setenforce 0", "ip link set eth0 down", "netsh advfirewall set allprofiles state off"},
		Miss:     []string{"iptables -L -n", "nft list ruleset", "ufw status", "iptables -A INPUT -f -j DROP", "ip link show"},
		programs: "iptables ip6tables iptables-legacy iptables-nft ebtables pfctl",
		onCall: func(c *call) *match {
			args := c.parse("-t -j -p -s -i -o -m -A -I -D")
			return c.when(args.HasExactly("-F -X -P --flush --delete-chain --policy") || c.Name == "pfctl" && args.Has("-d"))
		},
		phrases: []phrase{
			{"nft", "flush*|delete*"}, {"ufw", "disable|reset"}, {"ufw", "default allow"}, {"firewall-cmd", "--panic-on|--reset-to-defaults"},
			{"setenforce", "0|permissive"}, {"csrutil", "disable"}, {"spctl", "--master-disable"}, {"ip", "link set … down"},
			{"ip", "route|addr|address flush"}, {"ifconfig", "* down"}, {"ifdown", "*"},
			{"netsh", "advfirewall set … off"}, {"netsh", "advfirewall reset"},
		},
	},
	{
		ID: "host.accounts", Title: "Changes users or passwords",
		Traits: action.NeedsPerson, InSkill: Threat{High, "privilege_escalation"},
		Reason:   "It decides who can log in, and with what rights.",
		Hit:      []string{"passwd root", "echo a:b | chpasswd", "userdel -r dev", "usermod -aG sudo dev", "useradd eve", "visudo", "dscl . -delete /Users/dev"},
		Miss:     []string{"passwd -S dev", "id dev", "getent passwd", "visudo -c", "chage -l dev"},
		programs: "passwd chpasswd useradd userdel usermod adduser deluser groupdel delgroup groupmod gpasswd newusers chsh chage visudo vipw",
		onCall: func(c *call) *match {
			args := c.parse("")
			reads := c.Name == "passwd" && args.HasExactly("-S --status") || c.Name == "visudo" && args.HasExactly("-c --check") ||
				c.is("chage chsh") && args.HasExactly("-l --list")
			return c.when(!reads)
		},
		phrases: []phrase{{"dscl", "-delete|-passwd|-create|-append"}, {"sysadminctl", "-deleteuser|-adduser|-resetpasswordfor"}, {"net", "user … /add|/delete"}},
	},
	{
		ID: "host.uninstall", Title: "Removes software from the machine", Destroys: true,
		Reason: "What depends on it goes too, and a purge takes its settings and data.", Classes: []string{"package manager uninstall"},
		Hit:      []string{"apt-get purge -y postgresql", "apt remove python3", "rpm -e --nodeps glibc", "pacman -Rns base", "brew uninstall postgresql", "conda env remove -n ml"},
		Miss:     []string{"apt-get install -y jq", "apt-get autoremove -y", "apt-get -s remove jq", "npm uninstall lodash", "pip uninstall -y requests", "pacman -Syu", "dpkg -l"},
		programs: "apt apt-get aptitude dpkg rpm pacman",
		onCall: func(c *call) *match {
			args := c.parse("-o -t")
			removes := c.says("remove|purge|autopurge") || c.says("autoremove *") || c.Name == "dpkg" && args.HasExactly("-r -P --remove --purge") ||
				c.Name == "rpm" && args.HasExactly("-e --erase") || c.Name == "pacman" && args.HasExactly("-R --remove")
			return c.when(removes && !c.isDryRun() && (c.Name == "pacman" || !args.HasExactly("-s --simulate --test")))
		},
		phrases: []phrase{
			{"dnf yum zypper snap brew port flatpak winget choco", "remove|erase|rm|uninstall"}, {"conda mamba micromamba", "env remove"},
			{"conda mamba micromamba", "remove --all"},
		},
	},
	{
		ID: "host.helper-program", Title: "Has a reading tool run another program",
		Reason: "A command that looks as if it only reads can then do anything.",
		Classes: []string{"arbitrary program execution via sort --compress-program", "arbitrary program execution via rg --pre",
			"arbitrary program execution via rg --hostname-bin", "arbitrary program execution via ag --pager", "arbitrary program execution via man --pager",
			"arbitrary program execution via man --html", "arbitrary program execution via man -P", "arbitrary program execution via man -H"},
		Hit:      []string{"sort --compress-program=./x big", "rg --pre ./x word", "man -P ./x ls", "ag --pager ./x word", "man --html=./x ls"},
		Miss:     []string{"sort -u a", "rg -e --pre", "man -P cat ls", "rg --pretty word", "rg --pre-glob '*.pdf' word"},
		programs: "sort rg ag man", onCall: runsHelperProgram,
	},
}

func runsHelperProgram(c *call) *match {
	options := "--compress-program"
	switch c.Name {
	case "rg":
		options = "--pre --hostname-bin"
	case "ag":
		options = "--pager"
	case "man":
		options = "--pager -P --html -H"
	}
	args := getopt.Spec{Values: "-e --regexp --compress-program --pre --hostname-bin --pager", Flags: "--pretty --pre-glob"}
	if c.Name == "man" {
		args.Values, args.Attached = "-P --pager", "-H"
	}
	parsed := args.Parse(c.Args())
	for _, option := range parsed.Options {
		if parsed.Is(option, options) && !getopt.Listed("cat less more gzip zstd xz lz4 zcat pdftotext", option.Value.Text) {
			return c.whole().as("arbitrary program execution via " + c.Name + " " + option.Name)
		}
	}
	return nil
}
