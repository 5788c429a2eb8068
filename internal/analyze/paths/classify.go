package paths

import (
	"strings"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// Classify returns the class of a clean absolute path, which may hold marks.
// Letter case is ignored, as some file systems ignore it.
func (p *Policy) Classify(name string) Class {
	name = fold(name)
	class := p.classify(name)
	if class < Credential && p.isSecretsBackup(name) {
		return Credential
	}
	return class
}

func (p *Policy) classify(name string) Class {
	found := p.places()
	if isDisk(name) {
		return Disk
	}
	class := max(lookUp(found.extra, name), byName(name, p.InstructionNames))
	if p.isPolicy(name) {
		class = max(class, ProjectPolicy)
	}
	for _, home := range found.hermesHomes {
		if rest, ok := word.CutPath(name, home); ok {
			class = max(class, p.classifyInHermesHome(rest))
		}
	}
	if rest, ok := p.cutHome(name); ok {
		return max(class, p.classifyInUserHome(rest))
	}
	if isProcessSecret(name) {
		return Credential
	}
	return max(class, lookUp(onSystem[:], name))
}

// ClassifyResolved is [Policy.Classify] for a path with its links resolved. It
// also knows the files that protected links point to, and agents' settings that have been moved.
func (p *Policy) ClassifyResolved(name string) Class {
	class := p.Classify(name)
	if class < AgentSettings && p.isMovedSetting(name) {
		class = AgentSettings
	}
	if p.Remote || len(p.linked()) == 0 {
		return class
	}
	return max(class, lookUp(p.linked(), fold(name)))
}

// Holds returns the highest class among the protected places below the folder name, bar the minor ones.
func (p *Policy) Holds(name string) Class {
	name = fold(name)
	found := p.places()
	for _, home := range found.hermesHomes {
		if isAbove(name, home+"/.env") {
			return OwnSecret
		}
		if rest, ok := word.CutPath(name, home); ok {
			if rest = cutProfile(rest); rest == "" {
				return OwnSecret
			}
			if class := highestBelow(p.own, rest); class != Ordinary {
				return class
			}
		}
	}
	class := max(highestBelow(found.extra, name), highestBelow(onSystem[:], name))
	if rest, ok := p.cutHome(name); ok {
		class = max(class, highestBelow(inUserHome[:], rest))
	}
	for _, settings := range agentSettings {
		if folder, _, ok := strings.Cut(settings, "/"); ok && folder != ".github" && word.Base(name) == folder {
			class = max(class, AgentSettings)
		}
	}
	return class
}

// IsHome reports whether name can be a user's home folder.
func (p *Policy) IsHome(name string) bool {
	rest, ok := p.cutHome(fold(name))
	return ok && rest == "" && !word.IsUnknown(name)
}

// HoldsHome reports whether name can be this user's home or a folder above it.
func (p *Policy) HoldsHome(name string) bool {
	for _, home := range p.places().homes {
		if isAbove(fold(name), home+"/x") {
			return true
		}
	}
	return false
}

// IsSystemDir reports whether name can be a folder that the system cannot do without.
func IsSystemDir(name string) bool {
	name = fold(name)
	for _, dir := range [...]string{
		"/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib32", "/lib64", "/opt", "/proc", "/root", "/sbin", "/srv",
		"/sys", "/usr", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/sbin", "/usr/share", "/var", "/var/lib",
		"/applications", "/library", "/private", "/system", "/users",
	} {
		if rest, ok := word.CutPath(name, dir); ok && rest == "" {
			return true
		}
	}
	return false
}

func (p *Policy) cutHome(name string) (rest string, ok bool) {
	for _, home := range p.places().homes {
		if rest, ok := word.CutPath(name, home); ok && home != "/" {
			return rest, true
		}
	}
	if first, rest, _ := strings.Cut(name, "/"); word.IsUnknown(first) {
		return rest, true
	}
	return cutAnyHome(name)
}

// cutAnyHome knows where other users' homes usually are.
func cutAnyHome(name string) (rest string, ok bool) {
	for _, home := range [...]string{"/root", "/var/root"} {
		if word.Within(name, home) {
			return strings.TrimPrefix(name[len(home):], "/"), true
		}
	}
	for _, homes := range [...]string{"/home/", "/users/"} {
		if user, ok := strings.CutPrefix(name, homes); ok {
			_, rest, _ = strings.Cut(user, "/")
			return rest, true
		}
	}
	return "", false
}

func (p *Policy) classifyInUserHome(rest string) Class {
	if rest == "" || rest[0] != '.' && rest[0] != 'l' && !strings.HasPrefix(rest, "snap/") && word.IsLiteral(rest) {
		return Ordinary
	}
	if inner, ok := word.CutPath(rest, ".hermes"); ok && inner != "" {
		return max(p.classifyInHermesHome(inner), lookUp(inUserHome[:], rest))
	}
	class := lookUp(inUserHome[:], rest)
	if class == Credential && strings.HasSuffix(rest, ".pub") {
		return CredentialSetting
	}
	return class
}

func (p *Policy) classifyInHermesHome(rest string) Class {
	rest = cutProfile(rest)
	if word.IsUnknown(rest) {
		return OwnSecret
	}
	if class := lookUp(p.own, rest); class != Ordinary || strings.Contains(rest, "/") {
		return class
	}
	// Backups, locks and journals count as the file that they belong to.
	for _, entry := range p.own {
		if tail, ok := strings.CutPrefix(rest, entry.Path); ok && !entry.Dir && strings.ContainsAny(tail[:min(1, len(tail))], ".-~") {
			return entry.Class
		}
	}
	return Ordinary
}

func cutProfile(rest string) string {
	if inner, ok := word.CutPath(rest, "profiles"); ok && (inner != "" || rest == "profiles") {
		_, inner, _ = strings.Cut(inner, "/")
		return inner
	}
	return rest
}

// lookUp finds a literal name's innermost entry, or the highest that a pattern can match.
func lookUp(table []Entry, name string) Class {
	literal := word.IsLiteral(name)
	class := Ordinary
	for i := range table {
		entry := &table[i]
		if literal {
			n := len(entry.Path)
			if (len(name) == n || len(name) > n && entry.Dir && name[n] == '/') && strings.EqualFold(name[:n], entry.Path) {
				return entry.Class
			}
		} else if rest, ok := word.CutPath(name, word.Lower(entry.Path)); ok && (rest == "" || entry.Dir) {
			class = max(class, entry.Class)
			if word.Within(name, word.Lower(entry.Path)) {
				break // the outer entries do not reach in here
			}
		}
	}
	return class
}

func highestBelow(table []Entry, name string) Class {
	class := Ordinary
	for _, entry := range table {
		if entry.Class > class && !entry.Minor && (name == "" || isAbove(name, word.Lower(entry.Path))) {
			class = entry.Class
		}
	}
	return class
}

// isAbove reports whether pattern can be a folder that holds the literal path name.
func isAbove(pattern, name string) bool {
	if pattern == "/" {
		return true
	}
	depth := strings.Count(pattern, "/")
	for i := range len(name) {
		if name[i] == '/' {
			if depth == 0 {
				_, ok := word.CutPath(pattern, name[:i])
				return ok
			}
			depth--
		}
	}
	return false
}

func byName(name string, instructionNames []string) Class {
	base := word.Base(name)
	if IsEnvFile(base) {
		return ProjectEnv
	}
	for _, settings := range agentSettings {
		if strings.HasSuffix(name, settings) && strings.HasSuffix(name[:len(name)-len(settings)], "/") {
			return AgentSettings
		}
	}
	hasDottedFolder := strings.IndexByte(name[:len(name)-len(base)], '.') >= 0
	if hasDottedFolder && (strings.Contains(name, "/.github/hooks/") || strings.Contains(name, "/.opencode/plugins/")) {
		return AgentSettings
	}
	if hasDottedFolder && len(instructionNames) > 0 && inInstructionFolder(name) {
		return Instructions
	}
	for _, pattern := range instructionNames {
		if word.IsLiteral(base) && word.Match(word.Glob(word.Lower(pattern)), base) {
			return Instructions
		}
	}
	return Ordinary
}

// inInstructionFolder knows the folders from which agents load skills, rules, commands and subagents.
func inInstructionFolder(name string) bool {
	for _, agent := range [...]string{
		"/.claude/", "/.agents/", "/.codex/", "/.gemini/", "/.cursor/", "/.github/", "/.copilot/", "/.opencode/", "/.config/opencode/", "/.windsurf/",
	} {
		if i := strings.LastIndex(name, agent); i >= 0 {
			switch folder, _, _ := strings.Cut(name[i+len(agent):], "/"); folder {
			case "skills", "skill", "rules", "commands", "command", "agents", "agent", "prompts", "instructions":
				return true
			}
		}
	}
	return strings.Contains(name, "/.clinerules/")
}

// IsEnvFile reports whether a file of this name holds a project's real
// settings, unlike a template such as .env.example.
func IsEnvFile(base string) bool {
	rest, ok := strings.CutPrefix(word.Lower(base), ".env")
	if !ok || rest != "" && rest != "rc" && rest[0] != '.' && rest[0] != word.Star[0] {
		return false
	}
	switch rest[strings.LastIndexByte(rest, '.')+1:] {
	case "example", "sample", "template", "dist", "defaults", "tmpl", "tpl", "schema":
		return false
	}
	return true
}

func isProcessSecret(name string) bool {
	if !strings.HasPrefix(name, "/proc/") {
		return false
	}
	base := word.Base(name)
	return base == "environ" || base == "mem" || base == "kcore"
}

func isDisk(name string) bool {
	device, ok := strings.CutPrefix(name, "/dev/")
	if !ok {
		return false
	}
	for _, prefix := range [...]string{
		"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "mapper/", "disk", "rdisk", "nbd", "ada", "root", "block/",
		"mtd", "zd", "rbd", "dasd", "mem", "kmem", word.Star,
	} {
		if strings.HasPrefix(device, prefix) {
			return true
		}
	}
	return false
}

// fold gives one spelling to the names that a file system may treat as the same.
func fold(name string) string {
	name = word.Lower(name)
	if word.Within(name, "/private/etc") || word.Within(name, "/private/var") {
		name = name[len("/private"):]
	}
	for i := range len(name) {
		if name[i] < utf8.RuneSelf {
			continue
		}
		if utf8.ValidString(name) {
			name = strings.ToLower(strings.ToUpper(name))
		}
		break
	}
	return name
}

func foldAll(names []string) []string {
	for i, name := range names {
		names[i] = fold(name)
	}
	return names
}
