package config

import (
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/setting"
)

const (
	defaultImage   = "nikolaik/python-nodejs:python3.11-nodejs20"
	modeKey        = "approvals.mode"
	allowlistKey   = "command_allowlist"
	yoloKey        = "HERMES_YOLO_MODE"
	grantsKey      = "approvals.grants"
	protectedKey   = "security.protected_paths"
	credentialsKey = "security.egress.credentials"
	neverReadKey   = "security.never_read"
	day            = 24 * time.Hour
)

type trait byte

const (
	// lenient keys fall back to their default, with a warning, when their value
	// is wrong. That is only for keys whose default cannot be the weaker choice.
	lenient      trait = 1 << iota
	variableWins       // the variable beats config.yaml
	unexpanded         // ${VAR} in the value is only text
	agentOnly          // the hook has no use for it
)

// key is one setting. Its name is dotted, or a variable's if it is only that.
type key struct {
	name     string
	variable string
	preset   string // the default, as it would be written
	value    value
	traits   trait
}

func (k key) inFile() bool { return k.name != k.variable }

// olderName is where Hermes also looks for the setting.
func (k key) olderName() string {
	switch k.name {
	case "security.allow_private_urls":
		return "browser.allow_private_urls"
	case "web.search_backend":
		return "web.backend"
	case "max_concurrent_sessions":
		return "gateway.max_concurrent_sessions"
	}
	return ""
}

// section is the top-level key that holds a dotted one.
func section(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

// keys is the one table of settings, bound to c's fields. It drives loading,
// defaults, Settings and the warnings about misspelt keys.
func (c *Config) keys() []key {
	a, s, t := &c.Approvals, &c.Security, &c.Terminal
	return slices.Concat([]key{
		{modeKey, "", "smart", modeValue{&a.Mode}, lenient},
		{"approvals.timeout", "", "300", seconds(&a.Timeout), lenient},
		{"approvals.cron_mode", "", "deny", either{&a.CronApprove, "deny", "approve"}, lenient},
		{"approvals.single_query_mode", "", "deny", either{&a.SingleQueryApprove, "deny", "approve"}, lenient},
		{"approvals.unattended_mode", "", "deny", either{&a.UnattendedApprove, "deny", "approve"}, lenient},
		{"approvals.deny", "", "", texts{&a.Deny, pattern}, 0},
		{"approvals.ask", "", "", texts{&a.Ask, pattern}, 0},
		{"approvals.second_person", "", "", texts{&a.SecondPerson, pattern}, 0},
		{grantsKey, "", "", grantsValue{&a.Grants}, lenient | unexpanded},
		{"approvals.grant_scope", "", "target", either{&a.ClassScope, "target", "class"}, lenient},
		{"approvals.inline_code", "", "read", either{&a.AskInlineCode, "read", "ask"}, 0},
		{"approvals.recoverable", "", "ask", either{&a.AllowRecoverable, "ask", "allow"}, lenient},
		{allowlistKey, "", "", allowlistValue{&c.Allowlist}, lenient},
		{yoloKey, yoloKey, "false", flag{&c.Yolo}, lenient},

		{"security.redact_secrets", "HERMES_REDACT_SECRETS", "true", flag{&s.RedactSecrets}, variableWins},
		{"security.allow_private_urls", "HERMES_ALLOW_PRIVATE_URLS", "false", flag{&s.AllowPrivateURLs}, variableWins},
		{"security.allowed_private_hosts", "", "", texts{&s.AllowedPrivateHosts, pattern}, 0},
		{"security.website_blocklist.enabled", "", "false", flag{&s.WebsiteBlocklist.Enabled}, 0},
		{"security.website_blocklist.domains", "", "", texts{&s.WebsiteBlocklist.Domains, pattern}, 0},
		{"security.website_blocklist.shared_files", "", "", texts{&s.WebsiteBlocklist.SharedFiles, c.Home.within}, 0},
		{neverReadKey, "", "", texts{&s.NeverRead, pattern}, 0},
		{"security.egress.allow", "", "", texts{&s.Egress.Allow, pattern}, 0},
		{credentialsKey, "", "", hostsByName{&s.Egress.Credentials}, 0},
		{protectedKey, "", "", texts{&s.ProtectedPaths, c.Home.anchored}, 0},
		{"security.protected_instruction_files", "", "true", flag{&s.ProtectInstructionFiles}, 0},
		{"security.protected_instruction_extra_patterns", "", "", texts{&s.InstructionPatterns, pattern}, 0},
		{"security.trusted_files", "", "", texts{&s.TrustedFiles, pattern}, lenient},
		{"HERMES_WRITE_SAFE_ROOT", "HERMES_WRITE_SAFE_ROOT", "", pathList{texts{&s.WriteSafeRoots, c.Home.absolute}}, 0},

		{"terminal.backend", "TERMINAL_ENV", setting.BackendLocal, oneOf(&t.Backend,
			setting.BackendLocal, setting.BackendDocker, setting.BackendSSH, setting.BackendSingularity, setting.BackendModal, setting.BackendDaytona, setting.BackendVercel), 0},
		{"terminal.cwd", "TERMINAL_CWD", "", text{&t.Cwd, workingDir}, 0},
		{"terminal.timeout", "TERMINAL_TIMEOUT", "180", seconds(&t.Timeout), lenient},
		{"terminal.max_foreground_timeout", "TERMINAL_MAX_FOREGROUND_TIMEOUT", "600", seconds(&t.MaxForegroundTimeout), lenient},
		{"terminal.lifetime_seconds", "TERMINAL_LIFETIME_SECONDS", "300", seconds(&t.Lifetime), lenient},
		{"terminal.sandbox", "TERMINAL_SANDBOX", "protect", oneOf(&t.Sandbox, setting.SandboxProtect, setting.SandboxWorkspace, setting.SandboxOff), 0},
		{"terminal.network", "TERMINAL_NETWORK", "true", flag{&t.Network}, 0},
		{"terminal.sandbox_dir", "TERMINAL_SANDBOX_DIR", "sandboxes", text{&t.SandboxDir, c.Home.within}, 0},
		{"terminal.env_passthrough", "", "", texts{&t.EnvPassthrough, pattern}, 0},
		{"terminal.credential_files", "", "", texts{&t.CredentialFiles, nil}, 0},
		{"terminal.container_cpu", "TERMINAL_CONTAINER_CPU", "1", amount[float64]{&t.Container.CPU, 1, 0, 1e6}, 0},
		{"terminal.container_memory", "TERMINAL_CONTAINER_MEMORY", "5120", count(&t.Container.MemoryMB, 0), 0},
		{"terminal.container_disk", "TERMINAL_CONTAINER_DISK", "51200", count(&t.Container.DiskMB, 0), 0},
		{"terminal.container_persistent", "TERMINAL_CONTAINER_PERSISTENT", "true", flag{&t.Container.Persistent}, 0},
		{"terminal.docker_image", "TERMINAL_DOCKER_IMAGE", defaultImage, text{&t.Docker.Image, nil}, 0},
		{"terminal.docker_forward_env", "TERMINAL_DOCKER_FORWARD_ENV", "", texts{&t.Docker.ForwardEnv, pattern}, 0},
		{"terminal.docker_env", "TERMINAL_DOCKER_ENV", "", textMap{&t.Docker.Env}, 0},
		{"terminal.docker_volumes", "TERMINAL_DOCKER_VOLUMES", "", texts{&t.Docker.Volumes, pattern}, 0},
		{"terminal.docker_extra_args", "TERMINAL_DOCKER_EXTRA_ARGS", "", texts{&t.Docker.ExtraArgs, nil}, 0},
		{"terminal.docker_mount_cwd_to_workspace", "TERMINAL_DOCKER_MOUNT_CWD_TO_WORKSPACE", "false", flag{&t.Docker.MountCwd}, 0},
		{"terminal.docker_network", "TERMINAL_DOCKER_NETWORK", "true", flag{&t.Docker.Network}, 0},
		{"terminal.docker_shm_size", "TERMINAL_DOCKER_SHM_SIZE", "1g", text{&t.Docker.ShmSize, nil}, 0},
		{"terminal.docker_run_as_host_user", "TERMINAL_DOCKER_RUN_AS_HOST_USER", "false", flag{&t.Docker.RunAsHostUser}, 0},
		{"terminal.docker_persist_across_processes", "TERMINAL_DOCKER_PERSIST_ACROSS_PROCESSES", "true", flag{&t.Docker.PersistAcrossProcesses}, 0},
		{"terminal.docker_orphan_reaper", "TERMINAL_DOCKER_ORPHAN_REAPER", "true", flag{&t.Docker.OrphanReaper}, 0},
		{"terminal.ssh_host", "TERMINAL_SSH_HOST", "", text{&t.SSH.Host, nil}, 0},
		{"terminal.ssh_user", "TERMINAL_SSH_USER", "", text{&t.SSH.User, nil}, 0},
		{"terminal.ssh_port", "TERMINAL_SSH_PORT", "22", amount[int]{&t.SSH.Port, 1, 1, 65535}, 0},
		{"terminal.ssh_key", "TERMINAL_SSH_KEY", "", text{&t.SSH.Key, c.Home.absolute}, 0},
		{"terminal.singularity_image", "TERMINAL_SINGULARITY_IMAGE", "docker://" + defaultImage, text{&t.Singularity.Image, nil}, 0},
		{"terminal.scratch_dir", "TERMINAL_SCRATCH_DIR", "", text{&t.Singularity.ScratchDir, c.Home.within}, 0},
		{"terminal.modal_image", "TERMINAL_MODAL_IMAGE", defaultImage, text{&t.Modal.Image, nil}, 0},
		{"terminal.daytona_image", "TERMINAL_DAYTONA_IMAGE", defaultImage, text{&t.Daytona.Image, nil}, 0},
		{"terminal.vercel_runtime", "TERMINAL_VERCEL_RUNTIME", "node24", text{&t.Vercel.Runtime, nil}, 0},

		{"model", "", "", sectionValue{&c.Agent.model, true}, lenient | agentOnly},
		{"provider", "", "", text{&c.Agent.provider, nil}, lenient | agentOnly},
		{"base_url", "", "", text{&c.Agent.baseURL, nil}, lenient | agentOnly},
		{"providers", "", "", sectionValue{field: &c.Agent.providers}, lenient | agentOnly},
		{"custom_providers", "", "", providersValue{&c.Agent.customProviders}, lenient | agentOnly},
		{"provider_routing", "", "", sectionValue{field: &c.Agent.routing}, agentOnly},
		{"auxiliary.approval", "", "", sectionValue{field: &c.Agent.judge}, lenient | agentOnly},
		{"agent.max_turns", "", "90", count(&c.Agent.MaxSteps, 1), lenient | agentOnly},
		{"agent.run_budget_seconds", "", "", amount[time.Duration]{&c.Limits.TurnTime, time.Second, 0, 1e9}, agentOnly},
		{"tool_loop_guardrails.loop_caps.max_web_searches", "", "50", count(&c.Limits.Searches, 0), agentOnly},
		{"tool_loop_guardrails.hard_stop_enabled", "", "false", flag{&c.Limits.stopsLoops}, agentOnly},
		{"tool_loop_guardrails.hard_stop_after.exact_failure", "", "5", count(&c.Limits.SameFailures, 0), agentOnly},
		{"tool_loop_guardrails.hard_stop_after.idempotent_no_progress", "", "5", count(&c.Limits.SameResults, 0), agentOnly},
		{"tool_loop_guardrails.hard_stop_after.same_tool_failure", "", "8", count(&c.Limits.ToolFailures, 0), agentOnly},
		{"tool_loop_guardrails.non_interactive_hard_stop_enabled", "", "true", flag{&c.Limits.stopsUnwatched}, agentOnly},
		{"agent.api_max_retries", "", "4", count(&c.Limits.retries, 0), lenient | agentOnly},
		{"code_execution.timeout", "", "300", seconds(&c.Limits.CodeTime), lenient | agentOnly},
		{"tool_output.max_bytes", "", "50000", count(&c.Limits.OutputBytes, 1), lenient | agentOnly},
		{"tool_output.max_lines", "", "2000", count(&c.Limits.Lines, 1), lenient | agentOnly},
		{"tool_output.max_line_length", "", "", count(&c.Limits.LineLength, 0), lenient | agentOnly},
		{"tool_budget.mcp_result_size_chars", "", "", count(&c.Limits.MCPResult, 0), lenient | agentOnly},
		{"privacy.redact_pii", "", "false", flag{&c.Gateway.HidesIDs}, agentOnly},
		{"terminal.home_mode", "TERMINAL_HOME_MODE", "auto", text{&c.beyond.homeMode, lowerCase}, agentOnly},
		{"worktree", "", "false", flag{&c.beyond.worktree}, agentOnly},
		{"plugins.enabled", "", "", names(&c.beyond.enabled), agentOnly},
		{"plugins.disabled", "", "", names(&c.beyond.disabled), agentOnly},
		{"plugins.hermes_only", "", "", names(&c.beyond.hermesOnly), agentOnly},
		{"skills.disabled", "", "", names(&c.Skills.disabled), agentOnly},
		{"skills.platform_disabled", "", "", listMap{&c.Skills.platformDisabled}, agentOnly},
		{"skills.external_dirs", "", "", commaList{texts{&c.Skills.ExternalDirs, c.Home.within}}, lenient | agentOnly},
		{"skills.write_approval", "", "false", flag{&c.Skills.WriteApproval}, 0},
		{hooksKey, "", "", hooksValue{c}, 0},
		{"hooks_auto_accept", "", "false", flag{&c.acceptHooks}, agentOnly},
		{"display.file_mutation_verifier", "", "true", flag{&c.Agent.ReportWrites}, lenient | agentOnly},
		{"timezone", "HERMES_TIMEZONE", "", text{&c.Agent.Timezone, nil}, lenient | variableWins | agentOnly},
		{"approvals.smart_policy", "", "", text{&c.Agent.SmartPolicy, nil}, lenient | agentOnly},
		{"approvals.denial_breaker_threshold", "", "3", count(&c.Agent.RefusalLimit, 0), lenient | agentOnly},
		{KeyConfirmSlash, "", "true", flag{&c.Agent.ConfirmSlash}, lenient | agentOnly},
		{KeyConfirmMCPReload, "", "true", flag{&c.Agent.ConfirmMCPReload}, lenient | agentOnly},
		{"approvals.notify", "", "", text{&c.Agent.Notify, nil}, lenient | agentOnly},

		{"security.acked_advisories", "", "", texts{&c.Supply.AckedAdvisories, pattern}, lenient},
		{"security.allow_lazy_installs", "", "true", flag{&c.Supply.LazyInstalls}, 0},
		{"security.tirith_enabled", "TIRITH_ENABLED", "true", flag{&c.Tirith.Enabled}, variableWins},
		{"security.tirith_path", "TIRITH_BIN", "tirith", text{&c.Tirith.Path, nil}, variableWins},
		{"security.tirith_timeout", "TIRITH_TIMEOUT", "5", seconds(&c.Tirith.Timeout), lenient | variableWins},
		{"security.tirith_fail_open", "TIRITH_FAIL_OPEN", "true", flag{&c.Tirith.FailOpen}, variableWins},

		{"undo.enabled", "", "true", flag{&c.Undo.Enabled}, 0},
		{"undo.max_age_days", "", "7", amount[time.Duration]{&c.Undo.MaxAge, day, 0.001, 100_000}, 0},
		{"undo.max_total_mb", "", "5120", megabytes(&c.Undo.MaxTotalBytes), 0},
		{"undo.max_snapshot_mb", "", "1024", megabytes(&c.Undo.MaxSnapshotBytes), 0},
		{"audit.max_size_mb", "", "10", megabytes(&c.Audit.MaxBytes), 0},
		{"audit.keep", "", "5", count(&c.Audit.Keep, 0), 0},
		{"web.search_backend", "", "", text{&c.Web.SearchBackend, lowerCase}, lenient | agentOnly},
		{"file_read_max_chars", "", "100000", count(&c.FileReadMaxChars, 1), lenient | agentOnly},
		{"context_file_max_chars", "", "20000", count(&c.ContextFileMaxChars, 1), lenient | agentOnly},
		{"mcp_servers", "", "", serversValue{&c.MCPServers}, lenient | agentOnly},

		{"unauthorized_dm_behavior", "", "", strangersValue{&c.Gateway.Strangers}, lenient | agentOnly},
		{"telegram.unauthorized_dm_behavior", "", "", strangersValue{&c.Gateway.short.telegram}, lenient | agentOnly},
		{"discord.unauthorized_dm_behavior", "", "", strangersValue{&c.Gateway.short.discord}, lenient | agentOnly},
		{"slack.unauthorized_dm_behavior", "", "", strangersValue{&c.Gateway.short.slack}, lenient | agentOnly},
		{"whatsapp.unauthorized_dm_behavior", "", "", strangersValue{&c.Gateway.short.whatsapp}, lenient | agentOnly},
		{"email.unauthorized_dm_behavior", "", "", strangersValue{&c.Gateway.short.email}, lenient | agentOnly},
		{"group_sessions_per_user", "", "true", flag{&c.Gateway.GroupSessionsPerUser}, lenient | agentOnly},
		{"thread_sessions_per_user", "", "false", flag{&c.Gateway.ThreadSessionsPerUser}, lenient | agentOnly},
		{"approvals.approvers", "", "", texts{&c.Gateway.Approvers, approver}, lenient | agentOnly},
		{"max_concurrent_sessions", "", "", count(&c.Gateway.MaxSessions, 0), agentOnly},
		{"gateway.health_address", "", "127.0.0.1:0", text{&c.Gateway.HealthAddress, nil}, lenient | agentOnly},
		{"platforms", "", "", platformsValue{&c.Gateway.platforms}, lenient | agentOnly},
	}, c.shownTools.keys())
}

// keys is the table for one entry of mcp_servers.
func (s *MCPServer) keys() []key {
	return []key{
		{name: "command", value: text{&s.Command, nil}},
		{name: "args", value: texts{&s.Args, nil}},
		{name: "env", value: textMap{&s.Env}},
		{name: "url", value: text{&s.URL, nil}},
		{name: "timeout", preset: "120", value: seconds(&s.Timeout)},
		{name: "connect_timeout", preset: "60", value: seconds(&s.ConnectTimeout)},
		{name: "enabled", preset: "true", value: flag{&s.Enabled}},
		{name: "trust", value: trustValue{either{&s.Untrusted, "full", "untrusted"}}},
		{name: "tools.include", value: names(&s.include)},
		{name: "tools.exclude", value: names(&s.exclude)},
		{name: "headers", value: textMap{&s.Headers}},
		{name: "transport", value: marker{&s.SSE, "sse"}},
		{name: "auth", value: marker{&s.OAuth, "oauth"}},
		{name: "ssl_verify", value: text{&s.Verify, nil}},
		{name: "client_cert", value: names(&s.ClientCert)},
		{name: "client_key", value: text{&s.ClientKey, nil}},
	}
}
