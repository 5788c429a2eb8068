package doctor

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/approval/suggest"
	"github.com/herma-guard/herma/internal/assistant/gateway"
	"github.com/herma-guard/herma/internal/assistant/gateway/access"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/store/pairing"
)

func (d *Doctor) checkSettings() {
	cfg := d.config
	for _, warning := range cfg.Warnings {
		d.add("config", Problem, warning, "herma config edit")
	}
	for _, warning := range d.Gate.DeadEntries() {
		d.add("config", Problem, warning, "mend or remove that entry")
	}
	for _, warning := range cfg.Unenforced() {
		d.add("config", Note, warning, "")
	}
	if _, err := d.Gate.URLs(); err != nil {
		d.add("config", Problem, "every URL is refused: "+err.Error(), "mend security.website_blocklist or security.allowed_private_hosts")
	}
	if _, err := d.Gate.AllRules(); err != nil {
		d.add("config", Problem, "every command is refused: "+err.Error(), "mend the pack, then run herma rules test")
	}
	d.otherwise("config", "the settings in "+cfg.Home.Dir+" load")

	if cfg.Yolo {
		d.add("approvals", Problem, "HERMES_YOLO_MODE is set, so nothing asks", "unset it, and take it out of "+cfg.Home.EnvFile())
	}
	if cfg.Approvals.Mode == config.ModeOff {
		d.add("approvals", Problem, "approvals.mode is off, so nothing asks", "herma config set approvals.mode manual")
	}
	for i, approves := range []bool{cfg.Approvals.CronApprove, cfg.Approvals.SingleQueryApprove, cfg.Approvals.UnattendedApprove} {
		if key := []string{"approvals.cron_mode", "approvals.single_query_mode", "approvals.unattended_mode"}[i]; approves && !backend.Isolated(cfg.Backend()) {
			d.add("approvals", Problem, key+" approves dangerous commands with nobody watching", "herma config set "+key+" deny")
		}
	}
	if !cfg.Security.RedactSecrets {
		d.add("approvals", Problem, "secrets are not masked in what models and chats see", "herma config set security.redact_secrets true")
	}
	if cfg.Security.AllowPrivateURLs {
		d.add("approvals", Problem, "security.allow_private_urls opens the whole private network", "set it to false, and name what you need in security.allowed_private_hosts")
	}
	d.otherwise("approvals", "dangerous commands ask (mode "+string(cfg.Approvals.Mode)+")")
}

func (d *Doctor) checkManaged() {
	for _, layer := range d.config.Layers {
		d.add("managed", OK, layer.String()+" sets "+cmp.Or(strings.Join(layer.Keys(), ", "), "none of herma's keys"), "")
	}
	if keys := d.config.Overruled(); len(keys) > 0 {
		d.add("managed", Note, "a managed policy overrules your value of "+strings.Join(keys, ", "), "")
	}
}

func (d *Doctor) checkProject() {
	for _, note := range d.config.ProjectNotes() {
		d.add("project", Note, note, "")
	}
	for _, project := range d.config.Projects {
		d.otherwise("project", "the policy in "+project.Dir+" is in effect")
	}
}

func (d *Doctor) checkAllowlist() {
	if a := &d.config.Approvals; a.AsksAboutLosses {
		d.add("allowlist", OK, "under "+a.RequiredBy.String()+", the allowlist covers nothing that destroys", "")
		return
	}
	for _, entry := range d.config.WithoutProjects().Allowlist {
		fix := "herma approvals revoke " + programs.Quote(entry)
		if example := suggest.DestructiveUse(entry); example == entry && entry != "" {
			d.add("allowlist", Problem, fmt.Sprintf("the allowlist entry %q lets a destructive command through, in any folder", entry), fix)
		} else if example != "" {
			d.add("allowlist", Problem, fmt.Sprintf("the allowlist entry %q is broad: it covers %s", entry, example), fix)
		}
	}
	d.otherwise("allowlist", "no allowlist entry covers a destructive command")
}

func (d *Doctor) checkGateway() {
	cfg := d.config
	platforms, warnings := gateway.Survey(cfg)
	d.gateway = len(platforms) > 0
	for _, variable := range cfg.Env.All() {
		name, value, _ := strings.Cut(variable, "=")
		allowsAll := strings.HasSuffix(name, "_ALLOW_ALL_USERS") && slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
		if allowsAll && !slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, name) }) {
			warnings = append(warnings, name+" lets anyone use the agent")
		}
	}
	paired, err := pairing.New(cfg.Home, cfg.Env.All(), time.Now).List()
	if len(paired.Approved) > 0 {
		warnings = slices.DeleteFunc(warnings, func(warning string) bool { return warning == access.NoAllowlist })
	}
	for _, warning := range warnings {
		d.add("gateway", Problem, warning, "list who may talk to the agent in <PLATFORM>_ALLOWED_USERS or pair them (herma pairing), and set no *_ALLOW_ALL_USERS")
	}
	if err != nil {
		d.add("gateway", Problem, "the pairing files cannot be read: "+err.Error(), "mend their owner or their content")
	}
	if !d.gateway {
		d.otherwise("gateway", "no platform is configured")
		return
	}
	if cfg.Terminal.Cwd == "" && cfg.Terminal.Backend == setting.BackendLocal {
		d.add("gateway", Problem, "terminal.cwd is not set, so the agent works wherever the gateway starts", "herma config set terminal.cwd DIR")
	}
	if !backend.Isolated(cfg.Backend()) {
		d.add("gateway", Note, "commands from chats do not run in an isolated container", "herma config set terminal.backend docker")
	}
	d.otherwise("gateway", "only known users can reach it on "+strings.Join(platforms, ", "))
}

func (d *Doctor) checkUser(uid int) {
	if uid == 0 {
		d.add("user", Problem, "herma is running as root, and so would every command", "run it, and above all the gateway, as an ordinary user")
	}
	d.otherwise("user", "not running as root")
}

func (d *Doctor) checkModes() {
	home := d.config.Home.Dir
	for _, name := range []string{".env", ".op.env", "auth.json", "herma.db", "pairing", "platforms/pairing", "mcp-tokens"} {
		_ = filepath.WalkDir(filepath.Join(home, name), func(path string, _ fs.DirEntry, _ error) error { // what is missing has no mode
			d.checkMode(path, 0o077, "others can read or change")
			return nil
		})
	}
	if len(d.config.Secrets()) > 0 {
		d.checkMode(d.config.Home.ConfigFile(), 0o077, "others can read the keys in")
	} else {
		d.checkMode(d.config.Home.ConfigFile(), 0o002, "anyone can change")
	}
	if info, err := os.Stat(home); err == nil && info.Mode()&0o002 != 0 && runtime.GOOS != "windows" {
		d.add("files", Problem, "anyone can replace the files in "+home, "chmod 700 "+programs.Quote(home))
	}
	for _, path := range sandbox.HardLinked(d.Gate.Paths) {
		d.add("files", Note, path+" has a second name, which the sandbox does not protect", "find it with find / -xdev -samefile "+programs.Quote(path))
	}
	d.otherwise("files", "secrets and pairing files are private")
}

func (d *Doctor) checkMode(path string, loose fs.FileMode, what string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&loose != 0 && info.Size() > 0 && runtime.GOOS != "windows" {
		d.add("files", Problem, fmt.Sprintf("%s %s (mode %04o)", what, path, info.Mode().Perm()), "chmod 600 "+programs.Quote(path))
	}
}

func (d *Doctor) checkUndo() {
	used, limit := keep.Open(d.config).Usage(), d.config.Undo.MaxTotalBytes
	space := "checkpoints take " + preview.Size(used) + " of " + preview.Size(limit)
	switch {
	case !d.config.Undo.Enabled:
		d.add("undo", Note, "undo is switched off, so what an agent destroys unasked is gone; "+space, "herma config set undo.enabled true")
	case used > limit:
		d.add("undo", Note, space, "herma undo clear, or raise undo.max_total_mb")
	default:
		d.add("undo", OK, space, "")
	}
}
