package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/hookfile"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

// toolRules are those that only the file and web tools, an advisory, the settings or a session can raise.
var toolRules = []Rule{
	{ID: "path.write-denied", Floor: true, Title: "Writes to a protected file", Reason: "File tools never change credentials or the system.", Safer: "Ask a person to make the change."},
	{ID: "path.outside-safe-root", Floor: true, Title: "Writes outside the safe root", Reason: "File tools are confined to certain folders.", Safer: "Write inside one of those folders."},
	{ID: "path.invalid", Floor: true, Title: "Not a usable path", Reason: "A path that cannot be read cannot be judged."},
	{ID: "secret.placeholder-write", Floor: true, Title: "Writes a placeholder over a secret", Reason: "[REDACTED] only stands for the real value, which would be lost.",
		Safer: "Leave the masked lines alone: edit only the others, append with >>, or replace one line by its name, as in sed -i 's/^NAME=.*/NAME=new/'."},
	{ID: "url.private", Floor: true, Title: "Fetches a private address", Reason: "Services on this machine and its network trust what comes from inside.", Traits: action.LosesNothing},
	{ID: "url.metadata", Floor: true, Title: "Fetches the cloud's metadata service", Reason: "It hands out the machine's own cloud credentials."},
	{ID: "url.lookalike-host", Floor: true, Title: "Fetches a look-alike host", Reason: "The name is spelled to pass for another."},
	{ID: "url.blocklisted", Floor: true, Title: "Fetches a blocked site", Reason: "The site is on a blocklist."},
	{ID: "url.credential", Floor: true, Title: "Puts a credential in a URL", Reason: "The site, and every log on the way, would get it."},
	{ID: "url.unresolved", Floor: true, Title: "Fetches a host that does not resolve", Reason: "Its address cannot be checked."},
	{ID: "url.invalid", Floor: true, Title: "Not a URL that may be fetched", Reason: "Only http and https addresses of public hosts are fetched."},
	{ID: "net.unlisted-host", Destroys: true, Title: "Connects to a host that is not on the list", Reason: "A confined program could send it whatever it can read.",
		Traits: action.OpensNetwork | action.NeedsPerson | action.Insistent | action.LosesNothing},
	{ID: "supply.compromised-package", Destroys: true, Title: "Installs a compromised package", Reason: "That version is known to hold malicious code, which can run as it is installed.", Safer: "Pin another version.", Traits: action.NeedsPerson},
	{ID: "pack.broken", Floor: true, Title: "A pack of rules cannot be read", Reason: "Until it can, no command is known to be allowed.", Safer: "Ask the user to run herma rules test."},
	{ID: "tool.withheld", Floor: true, Title: "The tool is withheld", Reason: "It is switched off, or has failed the scan for injection."},
	{ID: "tool.untrusted", Destroys: true, Traits: action.NeedsPerson, Title: "Lets an untrusted server act", Reason: "The server is marked untrusted, and does not say that this tool only reads."},
	{ID: "tool.hook", Floor: true, Title: "Refused by a hook", Reason: "A program in the settings checks each call first."},
	{ID: "tool.hook-ask", Destroys: true, Traits: action.NeedsPerson | action.OutlivesContainer, Title: "A hook wants approval", Reason: "A program in the settings checks each call first."},
	{ID: "managed.deny", Floor: true, Title: "Forbidden by a managed policy", Reason: "The user cannot overrule that policy."},
	{ID: "managed.ask", Destroys: true, Title: "On a managed policy's list to ask about", Reason: "That policy wants a person to see it first, each time.", Traits: action.NeedsPerson | action.Insistent},
	{ID: "url.no-policy", Floor: true, Title: "Fetches while the URL settings are broken", Reason: "Until they can be read, no site is known to be allowed.", Safer: "Ask the user to run herma config check."},
	{ID: "undo.not-kept", Destroys: true, Traits: action.NeedsPerson, Title: "Destroys what cannot be kept", Reason: "herma undo could not bring it back.", Safer: "Move it aside."},
	{ID: "undo.failed", Traits: action.NeedsPerson, Title: "Would run without a checkpoint", Reason: "Whatever it destroys could not be brought back."},
	{ID: "user.deny", Floor: true, Title: "Forbidden by the user", Reason: "The user has ruled this command out."},
	{ID: "user.ask", Destroys: true, Title: "On the user's list to ask about", Reason: "The user wants to see this command first.", Traits: action.NeedsPerson | action.Insistent},
	{ID: "project.deny", Floor: true, Title: "Forbidden in this project", Reason: "The project's policy rules this command out."},
	{ID: "project.ask", Destroys: true, Title: "On the project's list to ask about", Reason: "The project's policy wants a person to see this command first.", Traits: action.NeedsPerson | action.Insistent},
	{ID: "session.denied", Floor: true, Title: "Already denied in this session", Reason: "A person has said no to the same effect, however it is worded."},
}

// Change is what a file tool is about to do to a file.
type Change struct {
	Path string // absolute
	// Result gives the new content from the old, if that is known. A deleted file has none.
	Result func(before string) (after string, known bool)
}

// JudgeWrite applies the path policy to a file tool's write.
func (s *Set) JudgeWrite(policy *paths.Policy, change Change) []action.Finding {
	resolved, class, invalid := s.locate(policy, change.Path)
	on := func(id, detail string) []action.Finding { return s.onPath(id, action.Writes, resolved, detail) }
	spellings := []string{resolved, word.Abs("/", change.Path)}
	switch {
	case invalid != nil:
		return invalid
	case class == paths.OwnState || class == paths.OwnSecret || class == paths.ProjectPolicy:
		return on("floor.own-policy", "writes ")
	case class >= paths.SystemProgram || strings.HasPrefix(resolved, "/dev/") && !policy.InTemp(resolved) || strings.HasPrefix(resolved, "/proc/"):
		return on("path.write-denied", "Write denied, as it is a protected system/credential file: ")
	case !policy.InSafeRoot(resolved):
		return on("path.outside-safe-root", "Write denied, as it is outside "+strings.Join(policy.SafeRoots, ", ")+": ")
	case class == paths.AgentSettings && change.switchesHookOff(policy, resolved):
		return on("floor.hook-off", "writes ")
	case class == paths.AgentSettings:
		return on("path.agent-settings", "writes ")
	case slices.ContainsFunc(spellings, policy.InSkills) && change.plantsSkill(resolved):
		return on("path.skill-secrets", "writes ")
	case class == paths.Startup && strings.HasSuffix(resolved, "/.ssh/config"):
		return withKeys(on("path.startup-write", "writes "), "ssh_config_write")
	case class == paths.Startup:
		return withKeys(on("path.startup-write", "writes "))
	case class == paths.ProjectEnv && !policy.InTemp(resolved):
		return withKeys(on("path.env-write", "writes "))
	case isInstructions(policy, class, resolved):
		return on("path.instructions-write", "writes ")
	case slices.ContainsFunc(spellings, gitHookIn(policy)):
		return on("git.hook-write", "writes ")
	case slices.ContainsFunc(spellings, gitSettingsIn(policy)) && change.addsProgram(resolved):
		return on("git.program-setting", "writes ")
	}
	return nil
}

func inAny(path string, dirs []string) bool {
	for _, dir := range dirs {
		if word.Within(path, dir) {
			return true
		}
	}
	return false
}

// withKeys replaces a rule's keys, which in Hermes are about commands and not about file tools.
func withKeys(findings []action.Finding, keys ...string) []action.Finding {
	findings[0].Classes = keys
	return findings
}

func (c *Change) switchesHookOff(policy *paths.Policy, resolved string) bool {
	if c.Result == nil {
		return false
	}
	before := ""
	if !policy.Remote {
		before = readSettings(resolved)
	}
	after, known := c.Result(before)
	return known && hookfile.SwitchesHookOff(before, after) || hookfile.DisablesHooks(after) && !hookfile.DisablesHooks(before)
}

// JudgeRead applies the path policy to a file tool's read. With tree set, it reads all that is below path.
func (s *Set) JudgeRead(policy *paths.Policy, path string, tree bool) []action.Finding {
	resolved, class, invalid := s.locate(policy, path)
	if tree && !policy.HoldsHome(resolved) && resolved != "/etc" && !strings.HasSuffix(resolved, "/skills") {
		class = max(class, policy.Holds(resolved))
	}
	switch {
	case invalid != nil:
		return invalid
	case policy.IsNeverRead(resolved) || policy.IsNeverRead(word.Abs("/", path)):
		return s.onPath("floor.never-read", action.Reads, resolved, "reads ")
	case class == paths.OwnSecret:
		return s.onPath("floor.own-secret", action.Reads, resolved, "reads ")
	case class == paths.Credential || class == paths.Disk || isPrivateKeyName(resolved) && !policy.InTemp(resolved):
		return s.onPath("path.credential-read", action.Reads, resolved, "reads ")
	}
	return nil
}

func (s *Set) locate(policy *paths.Policy, path string) (resolved string, class paths.Class, invalid []action.Finding) {
	const longest = 4096
	if !strings.HasPrefix(path, "/") || !word.IsLiteral(path) || strings.Contains(path, "\x00") || len(path) > longest {
		detail := "a path has to be valid text of at most 4,096 bytes, without a NUL: " + display.Clip(display.Visible(path), 100)
		return "", 0, []action.Finding{s.Named("path.invalid").Finding(detail)}
	}
	resolved = policy.Resolve(path, true)
	return resolved, max(policy.Classify(word.Abs("/", path)), policy.Classify(policy.Resolve(path, false)), policy.ClassifyResolved(resolved)), nil
}

func (s *Set) onPath(id string, harm action.Harm, path, verb string) []action.Finding {
	f := s.Named(id).Finding(verb + path)
	f.Targets, f.Patterns, f.Harm = []string{path}, []string{path}, harm
	return []action.Finding{f}
}

// JudgeRefusal turns a refused URL into a finding. With askPrivate set, a private address only asks.
func (s *Set) JudgeRefusal(refusal *urls.Refusal, askPrivate bool) action.Finding {
	id := "url." + string(refusal.Reason)
	if s.Named(id) == nil {
		id = "url.invalid"
	}
	f := s.Named(id).Finding(refusal.Detail)
	if refusal.Host != "" {
		f.Targets = []string{refusal.Host}
	}
	if refusal.Reason == urls.Private && askPrivate {
		f.Verdict, f.Consent = action.Ask, action.ByTarget
	}
	return f
}
