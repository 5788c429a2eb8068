# A configuration as a Hermes user has it, with keys that herma does not read.
_config_version: 23

model:
  default: anthropic/claude-sonnet   # the everyday model
  provider: openrouter
  api_key: ${OPENROUTER_API_KEY}
  max_tokens: 8192

agent:
  max_turns: 90
  personalities:
    cheerful: "You are cheerful (\u25D5\u203F\u25D5) and you keep\
      \ your answers short."
    terse: |
      Say little.
      # This line is not a comment.

display:
  skin: café
  streaming: on

network:
  force_ipv4: no

# Who is asked, and about what.
approvals:
  mode: manual   # smart, manual or off
  timeout: 120
  cron_mode: deny
  mcp_reload_confirm: true
  destructive_slash_confirm: true
  smart_policy: ''
  denial_breaker_threshold: 3
  deny:
    - "git push --force*"   # never
    - '*curl*|*sh*'
  ask: [terraform apply*, "npm publish*"]

command_allowlist:
- recursive delete
- docker compose *

security:
  redact_secrets: true
  allow_private_urls: "false"
  tirith_enabled: true
  tirith_path: tirith
  tirith_timeout: 5
  tirith_fail_open: true
  protected_paths:
    - ~/notes
  website_blocklist:
    enabled: yes
    domains:
      - "*.internal.example"
    shared_files: [blocked.txt]

terminal:
  backend: docker
  cwd: .
  timeout: 240
  modal_mode: auto
  persistent_shell: true
  shell_init_files: []
  container_cpu: 1.5
  container_memory: 2048
  docker_image: ${IMAGE}
  docker_forward_env: [GH_TOKEN]
  docker_env: {DEBUG: 1}

web:
  backend: searxng
  search_backend: ''
  extract_backend: ''

mcp_servers:
  github:
    command: npx
    args: ["-y", "server-github"]
    env:
      GITHUB_TOKEN: ${GITHUB_TOKEN}
    tools: {exclude: [delete_repo]}

# The end.
