package gate

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

// Abs returns the absolute path that a file tool's argument means. It keeps
// any "..", which may step out of a link.
func (g *Gate) Abs(dir, name string) string {
	switch {
	case name == "":
		return ""
	case name == "~" || strings.HasPrefix(name, "~/"):
		return g.Paths.Home + name[1:]
	case path.IsAbs(name):
		return name
	}
	return dir + "/" + name
}

// ValidateWorkdir refuses a working directory from a model that holds anything but plain characters.
func ValidateWorkdir(dir string) error {
	for _, r := range dir {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune(` /\:_-.~+@=,`, r) {
			return fmt.Errorf("the working directory may not hold %q: %s", r, display.Clip(display.Visible(dir), 200))
		}
	}
	return nil
}

// PathPolicy returns the policy on files as a session sees them.
func PathPolicy(cfg *config.Config, session Session) *paths.Policy {
	options := paths.Options{Protected: cfg.Security.ProtectedPaths, NeverRead: cfg.Security.NeverRead, SafeRoots: cfg.Security.WriteSafeRoots, Shared: session.Shared}
	if cfg.Security.ProtectInstructionFiles {
		options.InstructionNames = append([]string{"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "SOUL.md", "HERMES.md", ".hermes.md", ".cursorrules",
			"CLAUDE.local.md", "GEMINI.md", "AGENT.md", "QWEN.md", "copilot-instructions.md", ".windsurfrules", ".clinerules"},
			cfg.Security.InstructionPatterns...)
	}
	if session.Place != nil {
		options.Home, options.Remote = session.Place.Home, true
		if session.Dir != options.Home && session.Dir != "/" && !paths.IsSystemDir(session.Dir) {
			options.Project = session.Dir
		}
		return paths.New(options)
	}
	options.Home, options.TempDir = cfg.Home.User, cfg.Env.Get("TMPDIR")
	options.Moves = paths.FindMoves(cfg.Home.User, cfg.Env.Get)
	options.HermesHomes = append([]string{cfg.Home.Dir, cfg.Home.Root}, cfg.ManagedDirs...)
	options.Protected = slices.Concat(options.Protected, cfg.HookScripts())
	if cfg.Skills.WriteApproval {
		options.Protected = append(options.Protected, filepath.Join(cfg.Home.Dir, "skills"))
	}
	for _, project := range cfg.Projects {
		options.Policies = append(options.Policies, project.Dir)
	}
	options.Project = paths.FindProject(session.Dir, cfg.Home.User)
	if self, err := os.Executable(); err == nil && (filepath.Base(self) == "herma" || filepath.Base(self) == "herma-hook") {
		if runtime.GOOS != "linux" { // there the kernel has resolved it
			self = paths.Resolve(self, true)
		}
		for _, name := range [...]string{"herma", "herma-hook", "herma-modal"} {
			options.Programs = append(options.Programs, filepath.Join(filepath.Dir(self), name))
		}
	}
	if os.Args[0] == "herma-hook" {
		options.Programs = append(options.Programs, earlierOnPath(cfg.Env.Get("PATH"), options.Programs)...)
	}
	return paths.New(options)
}

// earlierOnPath returns the places where a file would take over from a hook that is started by its name alone.
func earlierOnPath(list string, own []string) (names []string) {
	for _, dir := range filepath.SplitList(list) {
		name, _ := filepath.Abs(filepath.Join(dir, "herma-hook")) // without a working directory, a relative one finds nothing
		if slices.Contains(own, name) {
			break
		}
		names = append(names, name)
	}
	return names
}

// keyGrant stands in a grant's place for a rule. Its targets are "PATH in PROJECT".
const keyGrant = "sandbox.key"

// KeyGrant returns the grant by which the commands of the policy's project can read a credential.
func KeyGrant(policy *paths.Policy, name string) (config.Grant, error) {
	isStore := func(e paths.Entry) bool {
		return e.Class == paths.Credential && (e.Path == name || e.Path == path.Dir(name))
	}
	switch {
	case policy.Project == "":
		return config.Grant{}, errors.New("this folder is not a project: run the command in the one that needs the key")
	case !slices.ContainsFunc(policy.Protected(), isStore) && !slices.Contains(append(policy.MixedSettings(""), policy.KeyHolders()...), name):
		return config.Grant{}, fmt.Errorf("%q is not a credential store, such as ~/.aws, nor a file at the top of one", name)
	}
	return config.Grant{Rule: keyGrant, Targets: []string{name + " in " + policy.Resolve(policy.Project, true)}}, nil
}

// SharedKeys returns the credentials that a person has granted to the project.
func (g *Gate) SharedKeys() (names []string) {
	for _, grant := range g.Config.Approvals.Grants {
		if grant.Rule != keyGrant || g.Paths.Project == "" {
			continue
		}
		for _, target := range grant.Targets {
			if name, ok := strings.CutSuffix(target, " in "+g.Paths.Resolve(g.Paths.Project, true)); ok && path.IsAbs(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// MayShow reports whether a file tool may read a file unasked.
func (g *Gate) MayShow(name string) bool { return len(g.rules.JudgeRead(g.Paths, name, false)) == 0 }
