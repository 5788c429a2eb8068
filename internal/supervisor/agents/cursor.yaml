programs: [cursor-agent]
state: ["${HOME:-~}/.cursor", "${XDG_CONFIG_HOME:-~/.config}/cursor"]
home: {variable: CURSOR_CONFIG_DIR, for: "${HOME:-~}/.cursor", shared: [chats], copied: [cli-config.json]}
protect: [hooks.json, mcp.json, cli-config.json, argv.json, sandbox.json, hooks/, rules/, commands/, skills/, agents/, plugins/, extensions/]
hosts: ["*.cursor.sh"]
keys:
  - {names: [CURSOR_API_KEY], host: "*.cursor.sh"}
args: [--sandbox=disabled]
