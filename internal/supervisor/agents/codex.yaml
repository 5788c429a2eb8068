programs: [codex]
state: ["${CODEX_HOME:-~/.codex}"]
protect: [config.toml, hooks.json, .env, AGENTS.md, AGENTS.override.md, "*.config.toml", rules/, prompts/, plugins/, skills/, packages/]
private: [shell_snapshots/, tmp/, .tmp/]
hosts: [api.openai.com, auth.openai.com, chatgpt.com]
keys:
  - {names: [OPENAI_API_KEY, CODEX_API_KEY], host: api.openai.com, base_url: OPENAI_BASE_URL}
providers: config.toml
# It cannot save that it trusts the project, and would ask for ever.
args: [-c, 'projects={PROJECT={trust_level="trusted"}}', --dangerously-bypass-hook-trust, -c, features.hooks=true, -c, 'sandbox_mode="danger-full-access"']
replace: {workspace-write: danger-full-access, --sandbox=workspace-write: --sandbox=danger-full-access}
