package setting

// Access says who may use the gateway.
type Access struct {
	Strangers Strangers
	Approvers []string // each platform:user_id
	Platform  func(name string) Platform
	Env       Env
}

// Strangers says what a private message from an unknown user gets. "" is unset.
type Strangers string

// The values of unauthorized_dm_behavior.
const (
	StrangersPair    Strangers = "pair"
	StrangersIgnore  Strangers = "ignore"
	StrangersDecline Strangers = "decline"
)

// Platform is one entry of platforms.
type Platform struct {
	Fault     error // a value could not be read, so the platform must not start
	Enabled   bool  // enabled: true
	Disabled  bool  // enabled: false
	Token     string
	Strangers Strangers
	DMPolicy  string
	AllowFrom []string

	// These only narrow where the bot listens, and to whom.
	GroupPolicy                                    string
	GroupAllowFrom                                 []string
	AllowedChats, AllowedChannels, IgnoredChannels []string
	AllowedTopics, IgnoredThreads                  []string
	RequireMention                                 bool
	DirectCommands, GroupCommands                  Commands

	RequireAuthenticatedSender bool
	AuthservID                 string

	Host         string
	Port         int // 0 if unset
	Key          string
	Secret       string
	RateLimit    int
	MaxBodyBytes int
	Routes       map[string]Route

	Env           Env                              // tokens and allowlists are mostly variables
	Subscriptions func() (map[string]Route, error) // the routes that are kept outside config.yaml
}

// Commands says who may use slash commands. Without Admins, everyone who is let in may.
type Commands struct {
	Admins    []string
	ForOthers []string
}

// Route is one webhook's address under /webhooks/.
type Route struct {
	Enabled      bool
	Secret       string
	Events       []string
	Prompt       string
	Deliver      string
	DeliverExtra map[string]string
	DeliverOnly  bool
	Toolsets     []string // nil for the platform's
	// Unsupported names a key that limits the route in a way that herma cannot, so the route must not run.
	Unsupported string
}
