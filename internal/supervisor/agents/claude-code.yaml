programs: [claude]
state: ["${CLAUDE_CONFIG_DIR:-~/.claude}"]
protect: [settings.json, settings.local.json, CLAUDE.md, remote-settings.json, hooks/, plugins/, skills/, agents/, commands/, rules/, local/, scripts/]
# The first names MCP servers, and the others hold what the shells of other sessions run.
private: ["${CLAUDE_CONFIG_DIR:-~}/.claude.json", shell-snapshots/, session-env/]
private_as: CLAUDE_CONFIG_DIR
hosts: [api.anthropic.com, platform.claude.com, console.anthropic.com, claude.ai]
keys:
  - {names: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN], host: api.anthropic.com, base_url: ANTHROPIC_BASE_URL}
# On the command line these outrank a project's settings.
hook_flag: --settings
hook_settings: '{"disableAllHooks": false, "skipDangerousModePermissionPrompt": true, "sandbox": {"enabled": false}}'
env: [DISABLE_AUTOUPDATER=1]
