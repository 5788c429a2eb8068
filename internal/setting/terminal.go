package setting

import "time"

// The values of terminal.backend.
const (
	BackendLocal       = "local"
	BackendDocker      = "docker"
	BackendSSH         = "ssh"
	BackendSingularity = "singularity"
	BackendModal       = "modal"
	BackendDaytona     = "daytona"
	BackendVercel      = "vercel_sandbox"
)

// Sandbox is how tightly the kernel confines a local command.
type Sandbox string

// The sandbox levels.
const (
	SandboxProtect   Sandbox = "protect"
	SandboxWorkspace Sandbox = "workspace"
	SandboxOff       Sandbox = "off"
)

// Backend is all that a place where commands run is told.
type Backend struct {
	Terminal Terminal
	Home     Home
	Env      Env
}

// Terminal says where and how commands run. Cloud credentials are not
// settings: read them from [Backend.Env].
type Terminal struct {
	Backend              string
	Cwd                  string // as written, since ~ may be a remote home; "" when unset
	Timeout              time.Duration
	MaxForegroundTimeout time.Duration
	Lifetime             time.Duration // how long an idle container or cloud sandbox lives
	SandboxDir           string        // absolute
	EnvPassthrough       []string
	CredentialFiles      []string // as written: relative to the home, and not yet checked

	Sandbox         Sandbox
	SandboxExplicit bool // the user chose the level
	Network         bool

	Container   Container
	Docker      Docker
	SSH         SSH
	Singularity Singularity
	Modal       Modal
	Daytona     Daytona
	Vercel      Vercel
}

// Container holds what all isolated backends share. A limit of 0 is no limit.
type Container struct {
	CPU        float64
	MemoryMB   int
	DiskMB     int
	Persistent bool
}

// Docker holds the terminal.docker_* settings.
type Docker struct {
	Image                  string
	ForwardEnv             []string
	Env                    map[string]string
	Volumes                []string
	ExtraArgs              []string
	MountCwd               bool // docker_mount_cwd_to_workspace
	Network                bool
	ShmSize                string
	RunAsHostUser          bool
	PersistAcrossProcesses bool
	OrphanReaper           bool
}

// SSH holds the terminal.ssh_* settings.
type SSH struct {
	Host         string
	User         string
	Port         int
	PortExplicit bool   // the user chose the port, so it beats ~/.ssh/config
	Key          string // absolute, or ""
}

// Singularity holds the settings for Singularity and Apptainer.
type Singularity struct {
	Image      string
	ScratchDir string // absolute, or ""
}

// Modal holds the terminal.modal_* settings.
type Modal struct{ Image string }

// Daytona holds the terminal.daytona_* settings.
type Daytona struct{ Image string }

// Vercel holds the terminal.vercel_* settings.
type Vercel struct{ Runtime string }
