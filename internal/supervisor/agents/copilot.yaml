programs: [copilot]
state: ["${COPILOT_HOME:-~/.copilot}"]
# It replaces config.json at each start.
home: {variable: COPILOT_HOME, for: "${COPILOT_HOME:-~/.copilot}", shared: [session-state], copied: [config.json]}
protect: [config.json, settings.json, mcp-config.json, lsp-config.json, copilot-instructions.md, hooks/, agents/, skills/, extensions/, installed-plugins/, pkg/]
hosts: ["*.githubcopilot.com", api.github.com]
keys:
  - {names: [COPILOT_GITHUB_TOKEN], host: "*.githubcopilot.com"}
  - {names: [COPILOT_GITHUB_TOKEN], host: api.github.com}
  - {names: [COPILOT_PROVIDER_API_KEY], base_url: COPILOT_PROVIDER_BASE_URL}
env: [COPILOT_AUTO_UPDATE=false]
