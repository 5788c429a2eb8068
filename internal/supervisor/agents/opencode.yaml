programs: [opencode]
# Its settings and plugins are in ~/.config, which stays read-only.
state: ["${XDG_DATA_HOME:-~/.local/share}/opencode", "${XDG_STATE_HOME:-~/.local/state}/opencode"]
private: [bin/, "${XDG_CONFIG_HOME:-~/.config}/opencode/.gitignore"]
hosts: [opencode.ai, models.dev, api.anthropic.com, api.openai.com]
keys:
  - {names: [OPENCODE_API_KEY], host: opencode.ai}
  - {names: [ANTHROPIC_API_KEY], host: api.anthropic.com, base_url: ANTHROPIC_BASE_URL}
  - {names: [OPENAI_API_KEY], host: api.openai.com, base_url: OPENAI_BASE_URL}
  - {names: [OPENROUTER_API_KEY], host: openrouter.ai}
env: [OPENCODE_DISABLE_AUTOUPDATE=1]
