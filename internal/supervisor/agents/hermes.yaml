programs: [hermes]
state: ["${HERMES_HOME}/memories"]
home:
  variable: HERMES_HOME
  for: "${HERMES_HOME}"
  at: profiles/wrapped # anywhere else, it would leave for the active profile
  shared: [memories]
  copied: [SOUL.md]
  login: [auth.json, .anthropic_oauth.json]
protect: [skills/, plugins/]
hosts: [portal.nousresearch.com, inference-api.nousresearch.com, openrouter.ai, models.dev, api.anthropic.com, platform.claude.com, auth.openai.com, chatgpt.com]
dotenv: true
keys:
  - {names: [OPENROUTER_API_KEY], host: openrouter.ai, base_url: OPENROUTER_BASE_URL}
  - {names: [OPENAI_API_KEY], host: api.openai.com, base_url: OPENAI_BASE_URL}
  - {names: [ANTHROPIC_API_KEY, ANTHROPIC_TOKEN], host: api.anthropic.com, base_url: ANTHROPIC_BASE_URL}
  - {names: [GOOGLE_API_KEY, GEMINI_API_KEY], host: generativelanguage.googleapis.com, base_url: GEMINI_BASE_URL}
  - {names: [NOUS_API_KEY], host: inference-api.nousresearch.com, base_url: NOUS_INFERENCE_BASE_URL}
  - {names: [GLM_API_KEY], host: api.z.ai, base_url: GLM_BASE_URL}
  - {names: [KIMI_API_KEY], host: api.moonshot.ai, base_url: KIMI_BASE_URL}
  - {names: [MINIMAX_API_KEY], host: api.minimax.io, base_url: MINIMAX_BASE_URL}
providers: config.yaml
env: [HERMES_ACCEPT_HOOKS=1, HERMES_SAFE_MODE=]
