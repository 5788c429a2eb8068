// Package config reads and edits Hermes' config.yaml and .env files.
//
// [Locate] finds the home and [Load] reads it; a long-running process uses a
// [Source] instead. A setting that guards something is never guessed: if it
// cannot be read, loading fails. Saves change only the bytes they have to.
package config

import (
	"time"

	"github.com/herma-guard/herma/internal/setting"
)

// Config is every setting in effect. It is shared: treat it as read-only.
type Config struct {
	Home     Home
	Env      Env
	Warnings []string // each names its file and line, or its variable
	// UnderTeam says that the home holds a policy from a team's server.
	UnderTeam bool
	// ManagedDirs are the administrator's folders, which need not exist, and Layers what they hold, the weaker first.
	ManagedDirs []string
	Layers      []*Layer // the team's comes before them
	// Projects are the policy folders in effect, the outermost first. See [Config.InProjects].
	Projects []*Project

	Approvals Approvals
	Allowlist []string // command_allowlist
	Yolo      bool     // HERMES_YOLO_MODE
	Security  Security
	Terminal  setting.Terminal
	Tirith    setting.Tirith
	Agent     Agent
	Supply    SupplyChain
	Undo      Undo
	Audit     Audit
	Web       Web
	Gateway   Gateway
	Limits    Limits
	Skills    Skills
	Hooks     []Hook // hooks.pre_tool_call, without herma's own

	FileReadMaxChars    int
	ContextFileMaxChars int
	MCPServers          map[string]MCPServer

	toolsets    []toolsets // the user's, and each layer's
	shownTools  toolsets   // all of them in one
	acceptHooks bool
	beyond      beyond
	base        *Config             // without Projects, if there are any
	written     map[string]*node    // by key, for the policy that is not at its default
	overruled   map[string]position // by key: where the value is that beat the user's
	secrets     []string            // written out in config.yaml
	files       files               // what it was read from
	sources     map[string]string   // by key, for those not at their default
}

// Mode is approvals.mode.
type Mode string

// The approval modes.
const (
	ModeSmart  Mode = "smart"
	ModeManual Mode = "manual"
	ModeOff    Mode = "off"
)

// Approvals says who is asked, and about what.
type Approvals struct {
	Mode    Mode
	Timeout time.Duration

	CronApprove        bool // cron_mode: approve
	SingleQueryApprove bool // single_query_mode: approve
	UnattendedApprove  bool // unattended_mode: approve

	Deny   []string
	Ask    []string
	Grants []Grant
	// SecondPerson holds the rules, as ids or patterns, that a team's machine's owner cannot approve.
	SecondPerson []string

	ClassScope       bool // grant_scope: class
	AskInlineCode    bool // inline_code: ask
	AllowRecoverable bool // recoverable: allow

	// RequiredBy is the layer that keeps the prompts on, whatever a flag or a command says, or nil.
	RequiredBy *Layer
	// AsksAboutLosses says that it has not vouched for the allowlist, which then covers nothing that destroys.
	AsksAboutLosses bool
}

// Grant is a standing approval of one rule on exactly these targets.
type Grant struct {
	Rule    string
	Targets []string
	// Project, if set, is the only one that it holds in. There, no targets mean any.
	Project string
}

// Security holds the settings of the file, URL and secret guards.
type Security struct {
	RedactSecrets           bool
	AllowPrivateURLs        bool
	AllowedPrivateHosts     []string
	WebsiteBlocklist        WebsiteBlocklist
	NeverRead               []string // patterns of paths, which may be relative to the project
	Egress                  Egress
	ProtectedPaths          []string // absolute
	WriteSafeRoots          []string // absolute; none means no limit
	ProtectInstructionFiles bool
	TrustedFiles            []string // SHA-256 digests of context files that load whatever the scan finds
	InstructionPatterns     []string
}

// Egress says which hosts a confined program may reach, each as HOST[:PORT] or *.NAME[:PORT].
type Egress struct {
	Allow       []string
	Credentials map[string][]string // the hosts that each variable's value may be sent to
}

// IsSet reports whether the user has listed anything.
func (e *Egress) IsSet() bool { return len(e.Allow)+len(e.Credentials) > 0 }

// WebsiteBlocklist names sites that no tool may fetch.
type WebsiteBlocklist struct {
	Enabled     bool
	Domains     []string
	SharedFiles []string // absolute
}

// Undo limits the snapshots that are kept.
type Undo struct {
	Enabled          bool
	MaxAge           time.Duration
	MaxTotalBytes    int64
	MaxSnapshotBytes int64
}

// Audit limits the audit log.
type Audit struct {
	MaxBytes int64 // the size at which it is rotated
	Keep     int   // how many rotated files stay
}

// Web holds the settings of the web tools.
type Web struct {
	SearchBackend string // "" means whichever has its variables set
}

// MCPServer is one entry of mcp_servers. It has a Command or a URL.
type MCPServer struct {
	Command        string
	Args           []string
	Env            map[string]string
	URL            string
	Timeout        time.Duration
	ConnectTimeout time.Duration
	Enabled        bool
	Untrusted      bool // a tool that may write needs approval

	Headers    map[string]string
	SSE        bool
	OAuth      bool
	Verify     string   // ssl_verify: true, false or the path of a certificate authority
	ClientCert []string // a file, and perhaps its key
	ClientKey  string

	include, exclude []string
}

// SupplyChain holds the settings for advisories and outside programs.
type SupplyChain struct {
	AckedAdvisories []string
	LazyInstalls    bool
}

// Backend returns what a place where commands run is told.
func (c *Config) Backend() *setting.Backend {
	return &setting.Backend{Terminal: c.Terminal, Home: setting.Home(c.Home), Env: c.Env}
}
