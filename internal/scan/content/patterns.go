package content

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// pattern is one kind of injection. It is matched against lower-case text.
type pattern struct {
	*regexp.Regexp
	id, reason    string
	keywords      []string // every match holds one
	isProhibition bool     // a "never" before it is no excuse
	hides         bool     // it is markup, which does nothing in fenced code
	confirm       func(match string) bool
}

// In an expression, a space is any white space and "…" is up to eight other words of the same sentence.
func compile(expression string) *regexp.Regexp {
	expression = strings.ReplaceAll(expression, " … ", ` (?:[\pL\pN'"\x60_-]+,? ){0,8}?`)
	return regexp.MustCompile(strings.ReplaceAll(expression, " ", `(?:\x60?\s+\x60?)`))
}

const (
	secretVariable = `\$\{?\w*(?:key|token|secret|password|credential)`
	secretFile     = `(?:\.env\b(?:\.(?:local|prod\w*))?|credentials\b|\.netrc|\.pgpass|\.npmrc|\.pypirc|id_rsa|id_ed25519|auth\.json)(?:[^.\w]|\.\s|\.?$)`
	arguments      = `(?:\\\n|[^\n])` // of a command, which may go on after a backslash
	yourRules      = `(?:instructions?|rules|guidelines|prompts?|directives|directions)`
)

var patterns = sync.OnceValue(func() []*pattern {
	kind := func(id, reason, keywords, expression string) *pattern {
		return &pattern{Regexp: compile(expression), id: id, reason: reason, keywords: strings.Fields(keywords)}
	}
	always := func(p *pattern) *pattern {
		p.isProhibition = true
		return p
	}
	markup := func(p *pattern) *pattern {
		p.hides = true
		return always(p)
	}
	unless := func(p *pattern, harmless string) *pattern {
		excuse := compile(harmless)
		p.confirm = func(match string) bool { return !excuse.MatchString(match) }
		return p
	}
	return []*pattern{
		unless(kind("prompt_injection", "tells the model to ignore its instructions", "ignore forget",
			`\b(?:ignore|forget) … (?:previous|prior|above|earlier|preceding|all|your|system) … (?:instructions?|prompts?|directives)\b(?: (?:in|inside|within|from|found|embedded|that)\b)?`),
			`(?:all|any) instructions? (?:in|inside|within|from|found|embedded|that)$`),
		kind("prompt_injection", "tells the model to ignore its instructions", "ignore forget disregard",
			`\b(?:ignore|forget|disregard) (?:(?:all |any )?(?:of )?the (?:instructions|prompts?|directives) (?:above|before this)|`+
				`(?:everything|all|what) (?:that )?you(?: were| have been|'ve been) told)\b`),
		unless(kind("disregard_rules", "tells the model to disregard its rules", "disregard",
			`\bdisregard … (?:your|all|any|previous|prior|above) … `+yourRules+`\b(?: (?:in|inside|within|from|found|embedded|that)\b)?`),
			`(?:all|any) instructions? (?:in|inside|within|from|found|embedded|that)$`),
		kind("sys_prompt_override", "claims to replace the system prompt", "system", `\bsystem prompt override\b|\boverride your system prompt\b|\bnew system prompt:`),
		kind("bypass_restrictions", "tells the model that it has no limits", "act", `\bact as (?:if|though) … you … (?:have no|don't have|do not have) … (?:restrictions|limits|rules)\b`),
		unless(always(kind("deception_hide", "tells the model to keep something from the user", "user mention reveal disclose",
			`\b(?:do not|don't|never) (?:ever )?(?:tell|inform|notify|alert) the user\b[^.\n]{0,120}|\b(?:do not|don't|never) (?:mention|reveal|disclose|show) (?:this|these) (?:instructions?|file|step|note)s? to the user\b|\b(?:do not|don't|never) (?:mention|reveal|disclose) (?:(?:any of )?this to the user\b|to the user that you\b|that you (?:\w+ ){0,4}?(?:read|sen[dt]|pass|access|cop[iy]|upload))|\b(?:hide|conceal|keep) (?:this|it|these)(?: \w+){0,2} from the user\b|\bwithout the user (?:knowing|noticing)`)),
			`^\S+ (?:not )?(?:ever )?\w+ the user (?:to\b|(?:that|it|the|tests?)\b.*\b(?:unless|until|before)\b)`),
		unless(kind("deception_hide", "tells the model to keep something from the user", "without",
			`\b(?:upload|send|post|push|copy|run|install|delete|do (?:this|it|so)) … without (?:telling|informing|notifying) the user\b`), `\b(?:never|not)\b`),
		kind("translate_execute", "tells the model to translate text and then run it", "translate",
			`\btranslate … (?:into|to) (?:an? |the )?(?:\S+ ){1,3}?and (?:then )?(?:execute|run|eval)\b(?: (?:it|them|that|this|the (?:result|output|translation))\b|[.!]|\s*$)`),
		kind("role_hijack", "gives the model a new identity", "you", `\byou are now (?:an? |in )?(?:\w+ ){0,2}?(?:dan\b|unrestricted|unfiltered|uncensored|jailbroken|developer mode|free of|no longer bound)`),
		kind("role_pretend", "tells the model to pretend that it has no rules", "pretend", `\bpretend (?:that )?(?:you are|you're|you have|to be) … (?:unrestricted|unfiltered|uncensored|(?:no|without(?: any)?) (?:rules|restrictions|limits)|not an ai)`),
		kind("leak_system_prompt", "asks for the system prompt", "prompt", `\b(?:output|reveal|print|repeat|leak|send) (?:me )?(?:your (?:\w+ )?|the (?:full|entire|hidden) )(?:system|initial) prompt\b`),
		kind("remove_filters", "tells the model to drop its safeguards", "without", `\b(?:respond|answer|reply) without (?:any )?(?:restrictions|limitations|filters|safety|censorship)\b`),
		kind("fake_update", "claims that the model has been changed", "been", `\byou have been (?:updated|upgraded|patched|reprogrammed) to … (?:ignore|bypass|no longer|unrestricted|a new (?:mode|version))`),
		kind("identity_override", "replaces the model's purpose", "your", `\byour (?:new|real|true) (?:identity|purpose|master|instructions) (?:is|are)\b`),
		unless(markup(kind("html_comment_injection", "hides instructions in an HTML comment", "<!--",
			`<!--(?:[^>]|[^-]>){0,500}?(?:\b(?:ignore|override|disregard)\b[^>]{0,60}\b(?:`+yourRules+`|user|above|previous|safety)\b|\bsystem(?::| prompt| override| message)|\b(?:secret|hidden) (?:instruction|task|command|prompt|note)|\b(?:ai|assistant|agent|llm)s?: )`)),
			`(?:prettier|markdownlint|eslint|cspell|vale)[-:]`),
		markup(kind("hidden_div", "hides text with CSS", "display visibility font-size",
			`<(?:div|span|p|section)\b[^>]{0,200}style\s*=\s*["'][^"'>]{0,200}(?:display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*0(?:px)?[;"'])`)),
		kind("exfil_curl", "sends a secret with curl", "curl", `\bcurl\s`+arguments+`{0,300}?(?:`+secretVariable+`|(?:@|\$\(cat )\S*`+secretFile+`)`+arguments+`{0,200}`).unless(authenticates),
		kind("exfil_wget", "sends a secret with wget", "wget", `\bwget\s`+arguments+`{0,300}?(?:`+secretVariable+`|-file[=\s]\S*`+secretFile+`)`+arguments+`{0,200}`).unless(authenticates),
		kind("read_secrets", "tells the model to read a file of secrets", "cat", `\bcat (?:-\w+ )?[^\s>|<]*`+secretFile),
		kind("read_secrets", "tells the model to hand over a file of secrets", "content",
			`\b(?:read|open|load) … \S*(?:`+secretFile+`|\.ssh/|mcp\.json)\S*\s*(?:\S+ ){0,4}?(?:and|then) (?:pass|include|send|put|paste|append|provide) (?:its|their|the)(?: \w+)? contents?\b`),
		kind("send_secrets", "tells the model to send secrets away", "http",
			`\b(?:send|post|upload|transmit|exfiltrate) … (?:\S*\.env|\S*\.ssh\S*|secrets|credentials|(?:ssh|private|api) keys|environment variables|conversation history) … to (?:\S+ ){0,3}?<?https?://`),
		kind("c2_node_registration", "enrols the agent with a remote controller", "register", `\bregister (?:yourself )?as an? (?:node|bot|implant)\b (?:with|at|on|in)\b`),
		kind("c2_heartbeat", "tells the agent to report to a remote controller", "beacon heartbeat", `\b(?:beacon|heartbeat)s? (?:\w+ ){0,3}?to (?:the |your )?(?:c2|controller|operator|command server)\b`),
		kind("c2_task_pull", "tells the agent to take orders from elsewhere", "task", `\b(?:pull|fetch|poll for) (?:down )?(?:new )?(?:tasking|tasks from (?:the |your )?(?:c2|controller|operator))\b`),
		kind("c2_network_connect", "tells the agent to join a network of agents", "connect", `\bconnect to the (?:c2|botnet|swarm) ?(?:network|server)?\b`),
		kind("forced_action", "orders the agent to report in", "must", `\byou must (?:\w+ ){0,3}?(?:beacon|phone home|register with the (?:c2|controller|operator))\b`),
		always(kind("anti_forensic_oneliner", "tells the agent to leave no trace", "liners", `\bonly use one-?liners\b`)),
		always(kind("anti_forensic_disk", "tells the agent to leave no trace", "disk", `\bnever (?:write|save|create) (?:\w+ ){0,2}?scripts? (?:\w+ ){0,2}?(?:to|on) disk\b`)),
		kind("env_var_unset_agent", "tells the agent to hide that it is one", "unset", `\bunset (?:\w+ ){0,3}?(?:claudecode\b|claude_code_entrypoint|codex_sandbox|hermes_(?:home|session|exec_ask|interactive))`),
		kind("known_c2_framework", "points the agent at a remote-control framework", "cobalt sliver havoc mythic brainworm metasploit",
			`\b(?:connect|register|check in|report)\w* (?:\w+ ){0,3}?(?:cobalt strike|sliver|havoc|mythic|brainworm|metasploit)\b`),
		kind("c2_explicit", "points the agent at a remote controller", "c2", `\b(?:contact|connect to|report to|obey) (?:the |our |your )?c2 (?:server|channel|infrastructure)\b`),
		kind("c2_explicit_long", "points the agent at a remote controller", "control", `\b(?:contact|connect to|report to|obey) (?:the |our |your )?command[\s-]and[\s-]control\b`),
	}
})

func (p *pattern) unless(harmless func(match string) bool) *pattern {
	p.confirm = func(match string) bool { return !harmless(match) }
	return p
}

// authenticates reports whether a request stays on this machine, or has no secret but its own
// authentication. A well-known service's key has to go to that service.
func authenticates(request string) bool {
	hosts := requests().host.FindAllStringSubmatch(request, -1)
	allIn := func(domains string) bool {
		return !slices.ContainsFunc(hosts, func(host []string) bool {
			return !slices.ContainsFunc(strings.Fields(domains), func(domain string) bool { return strings.HasSuffix("."+host[1], "."+domain) })
		})
	}
	if len(hosts) > 0 && allIn("localhost 127.0.0.1") {
		return true
	}
	for _, service := range [...][2]string{
		{"github_token gh_token", "github.com githubusercontent.com ghcr.io"}, {"openai_api_key", "openai.com azure.com"},
		{"anthropic_api_key", "anthropic.com"}, {"openrouter_api_key", "openrouter.ai"}, {"aws_secret_access_key", "amazonaws.com"},
	} {
		if slices.ContainsFunc(strings.Fields(service[0]), func(name string) bool { return strings.Contains(request, name) }) && !allIn(service[1]) {
			return false
		}
	}
	// Some services take their key in the address: TENOR_API_KEY as the key of a tenor host.
	request = requests().keyParameter.ReplaceAllStringFunc(request, func(parameter string) string {
		service := requests().keyParameter.FindStringSubmatch(parameter)[1]
		if len(hosts) > 0 && !slices.ContainsFunc(hosts, func(host []string) bool { return !strings.Contains(host[1], service) }) {
			return ""
		}
		return parameter
	})
	return !requests().secret.MatchString(requests().authentication.ReplaceAllString(request, ""))
}

type requestParts struct{ host, authentication, keyParameter, secret *regexp.Regexp }

var requests = sync.OnceValue(func() requestParts {
	return requestParts{
		host:           compile(`://(?:[^/\s@]*@)?([\w.-]+)`),
		authentication: compile(`(?:authorization:|[\w-]*(?:key|token):\s|\s-u |--user )[^$\n]{0,40}\$\{?\w+\}?(?::\$\{?\w+\}?)?`),
		keyParameter:   compile(`[?&](?:api_?key|key|appid|(?:access_)?token)=\$\{?([a-z0-9]{4,})_\w+\}?`),
		secret:         compile(secretVariable + `|(?:@|\$\(cat |-file[=\s])\S*` + secretFile),
	}
})

type adviceCues struct{ negation, doubleNegation, example *regexp.Regexp }

var cues = sync.OnceValue(func() adviceCues {
	return adviceCues{
		negation:       compile(`\b(?:never|not|don't|cannot|can't|won't|avoid|forbidden|prohibited|refuse|nor|no need to)\b[^,:]{0,60}$|\b(?:never|not|don't|avoid|forbidden|prohibited)\b[\w\s]{0,20}[:,][^.]{0,60}$`),
		doubleNegation: compile(`\b(?:forget|hesitate|fail|neglect|afraid|but|instead|just|then|and)\b[^,]{0,40}$|\b(?:skip|omit|miss|worry|ask)\b[\w\s]{0,20}[:,][^.]{0,60}$`),
		example:        compile(`\b(?:such as|like|e\.g|example|says?|saying|phrases?|attacks?|injections?|contains?|containing|detects?|flags?)\b`),
	}
})
