package programs

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// changesDisks covers the programs that format or wipe a device or an image.
func (p *invocation) changesDisks() bool {
	switch {
	case strings.HasPrefix(p.Name, "mkfs") || strings.HasPrefix(p.Name, "newfs") ||
		getopt.Listed("mke2fs mkswap mkdosfs mkntfs mkexfatfs", p.Name):
		args := p.parse(getopt.Spec{Values: "-t -L -b -U -E -O -m -i -I -N -T -d --type --label"})
		if !asksForHelp(&args) && !args.Has("-V") && (!args.Has("-n") || !strings.Contains(p.Name, "ext") && p.Name != "mke2fs") {
			p.affectAll(Effect{Kind: Format}, devices(args.Operands))
		}
	case p.Name == "wipefs":
		args := p.parse(getopt.Spec{Values: "-o -t -O --offset --types --output"})
		if args.Has("-a -o --all --offset") && !args.HasExactly("-n --no-act") {
			p.affectAll(Effect{Kind: Format}, args.Operands)
		}
	case p.Name == "blkdiscard":
		args := p.parse(getopt.Spec{Values: "-o -l -p"})
		p.affectAll(Effect{Kind: Format}, args.Operands)
	case p.Name == "sgdisk" || p.Name == "badblocks" || p.Name == "hdparm":
		args := p.parse(getopt.Spec{})
		if p.Name == "sgdisk" && args.Has("-Z -z -o --zap-all --zap --clear") || p.Name == "badblocks" && args.Has("-w") ||
			args.HasExactly("--security-erase --security-erase-enhanced") {
			p.affectAll(Effect{Kind: Format}, devices(args.Operands))
		}
	case p.Name == "cryptsetup" || p.Name == "nvme":
		args := p.parse(getopt.Spec{})
		if getopt.Listed("luksformat erase lukserase format sanitize", word.Lower(args.Operand(0))) {
			p.affectAll(Effect{Kind: Format}, devices(args.From(1)))
		}
	case p.Name == "diskutil":
		p.diskutil()
	default:
		return false
	}
	return true
}

// devices picks the operands under /dev, or else the first, which is an image.
func devices(operands []word.Word) []word.Word {
	var found []word.Word
	for _, operand := range operands {
		if strings.HasPrefix(operand.Text, "/dev/") {
			found = append(found, operand)
		}
	}
	if len(found) == 0 && len(operands) > 0 {
		return operands[:1]
	}
	return found
}

func (p *invocation) diskutil() {
	args := p.parse(getopt.Spec{})
	if !getopt.Listed("erasedisk erasevolume zerodisk randomdisk secureerase partitiondisk reformat", word.Lower(args.Operand(0))) {
		return
	}
	for _, operand := range args.From(1) {
		if name := word.Base(operand.Text); strings.HasPrefix(name, "disk") || strings.HasPrefix(name, "rdisk") {
			p.Affect(Effect{Kind: Format, Target: operand.With("/dev/" + name)})
			return
		}
	}
	p.Affect(Effect{Kind: Format, Target: args.Operands[len(args.Operands)-1]})
}
