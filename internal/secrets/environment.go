package secrets

import (
	"slices"
	"strings"
)

// Child is a kind of program that an agent starts. Each gets its own part of the environment.
type Child uint8

// The kinds of child.
const (
	Container Child = iota // gets only what is passed through; so does a remote host
	MCPServer              // gets a few basic variables
	Code                   // execute_code: gets ordinary variables that are not named like secrets
	Terminal               // gets everything but the agent's own credentials
)

// Filter returns the NAME=value pairs that a child may have. Names in
// passthrough are kept too, unless they are the agent's own credentials.
func Filter(environ []string, child Child, passthrough []string) []string {
	buzz := slices.ContainsFunc(environ, func(v string) bool { return strings.HasPrefix(v, "BUZZ_MANAGED_AGENT=") && !strings.HasSuffix(v, "=") })
	kept := []string{}
	for _, variable := range environ {
		name, _, _ := strings.Cut(variable, "=")
		if child == Terminal && buzz && strings.HasPrefix(name, "BUZZ_") ||
			!IsOwn(name) && (slices.Contains(passthrough, name) || child.inherits(name)) {
			kept = append(kept, variable)
		}
	}
	return kept
}

func (c Child) inherits(name string) bool {
	switch c {
	case Terminal:
		return !NeedsUserConsent(name)
	case Code:
		return !containsAny(strings.ToUpper(name), "KEY TOKEN SECRET PASSWORD CREDENTIAL PASSWD AUTH DSN WEBHOOK CREDS BEARER") &&
			(startsWithAny(name, "PATH HOME USER LANG LC_ TERM TMP TEMP SHELL LOGNAME XDG_ PYTHONPATH VIRTUAL_ENV CONDA") ||
				isAny(name, "HERMES_HOME HERMES_PROFILE HERMES_CONFIG HERMES_ENV"))
	case MCPServer:
		return isAny(name, "PATH HOME USER LANG LC_ALL TERM SHELL TMPDIR") || strings.HasPrefix(name, "XDG_")
	}
	return false
}

// NeedsUserConsent reports whether a variable is withheld unless the user's
// own settings pass it through. A skill cannot ask for it.
func NeedsUserConsent(name string) bool {
	return isAny(name, "GH_TOKEN GITHUB_TOKEN GITHUB_APP_ID GITHUB_APP_PRIVATE_KEY_PATH GITHUB_APP_INSTALLATION_ID "+
		"GOOGLE_APPLICATION_CREDENTIALS HF_TOKEN HASS_TOKEN HASS_URL")
}

// IsOwn reports whether a variable belongs to the agent itself: a model
// provider's key or address, a bot's token, a backend's credential, or a
// switch that would loosen a guard started beneath this one.
func IsOwn(name string) bool {
	name = strings.ToUpper(name)
	if provider, ok := cutAnySuffix(name, "_API_KEY _BASE_URL _API_BASE _API_URL"); ok && (strings.HasPrefix(provider, "AUXILIARY_") || isAny(provider,
		"OPENAI OPENROUTER ANTHROPIC GOOGLE GEMINI NOUS GLM KIMI KIMI_CN MINIMAX MINIMAX_CN LM DEEPSEEK MISTRAL GROQ TOGETHER PERPLEXITY COHERE "+
			"FIREWORKS XAI HELICONE PARALLEL FIRECRAWL QWEN DASHSCOPE NVIDIA OLLAMA XIAOMI ZAI Z_AI TAVILY EXA BRAVE DAYTONA BROWSERBASE ELEVENLABS "+
			"CEREBRAS MOONSHOT AZURE_OPENAI AI_GATEWAY HONCHO")) {
		return true
	}
	return isAny(name, "ANTHROPIC_TOKEN ANTHROPIC_AUTH_TOKEN OPENAI_ORG_ID OPENAI_ORGANIZATION LLM_MODEL VERTEX_CREDENTIALS_PATH AWS_BEARER_TOKEN_BEDROCK "+
		"SUDO_PASSWORD HERMES_DASHBOARD_SESSION_TOKEN HERMES_YOLO_MODE MODAL_TOKEN_ID MODAL_TOKEN_SECRET VERCEL_TOKEN VERCEL_OIDC_TOKEN "+
		"VERCEL_PROJECT_ID VERCEL_TEAM_ID FAL_KEY VOICE_TOOLS_OPENAI_KEY EMAIL_ADDRESS EMAIL_PASSWORD EMAIL_IMAP_HOST EMAIL_SMTP_HOST "+
		"EMAIL_HOME_ADDRESS WEBHOOK_SECRET SLACK_APP_TOKEN SLACK_SIGNING_SECRET TELEGRAM_WEBHOOK_SECRET MATRIX_ACCESS_TOKEN MATTERMOST_TOKEN") ||
		startsWithAny(name, "_HERMES_FORCE_ GATEWAY_RELAY_ WHATSAPP_ API_SERVER_ BUZZ_") ||
		hasAnySuffix(name, "_BOT_TOKEN _ALLOWED_USERS _ALLOW_ALL_USERS _HOME_CHANNEL _HOME_CHANNEL_NAME")
}

// HoldsLogin reports whether a variable is a login whatever its value looks like, though [NamesSecret] does not know its name.
func HoldsLogin(name string) bool {
	return isAny(name, "SSHPASS BW_SESSION DOCKER_AUTH_CONFIG SENTRY_DSN YARN_NPM_AUTH_IDENT") || startsWithAny(name, "OP_SESSION_ TF_TOKEN_") ||
		strings.HasSuffix(name, "WEBHOOK_URL") || isBundlerLogin(name)
}

// isBundlerLogin tells a host, as in BUNDLE_GEM__FURY__IO, from a setting such as BUNDLE_GEM__TEST.
func isBundlerLogin(name string) bool {
	rest, ok := strings.CutPrefix(name, "BUNDLE_")
	first, others, hasDot := strings.Cut(rest, "__")
	return ok && hasDot && !isAny(first, "BUILD LOCAL MIRROR PATH") && (first != "GEM" || strings.Contains(others, "__")) && rest != "GITHUB__HTTPS"
}

// Confidential returns the values under secret-like names, and those whose form shows a secret under any name.
// A proxy's address is left out: a command without it would go round the proxy.
func Confidential(environ []string) []string {
	var values []string
	byForm := New().In(Source)
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if len(value) >= shortestValue && IsSecretName(name) && !isPath(value) ||
			byForm.Redact(value) != value && !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			values = append(values, value)
		}
	}
	return values
}

func anyOf(list string, test func(string) bool) bool {
	for item := range strings.FieldsSeq(list) {
		if test(item) {
			return true
		}
	}
	return false
}

func isAny(name, list string) bool {
	return anyOf(list, func(item string) bool { return item == name })
}

func containsAny(name, list string) bool {
	return anyOf(list, func(item string) bool { return strings.Contains(name, item) })
}

func startsWithAny(name, list string) bool {
	return anyOf(list, func(item string) bool { return strings.HasPrefix(name, item) })
}

func hasAnySuffix(name, list string) bool {
	_, ok := cutAnySuffix(name, list)
	return ok
}

func cutAnySuffix(name, list string) (stem string, ok bool) {
	for suffix := range strings.FieldsSeq(list) {
		if stem, ok = strings.CutSuffix(name, suffix); ok {
			break
		}
	}
	return stem, ok
}
