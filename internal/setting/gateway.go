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

// Route is one webhook's address under /webhooks/.
type Route struct {
	Enabled      bool
	Secret       string
	Events       []string
	Prompt       string
	Deliver      string
	DeliverExtra map[string]string `json:"deliver_extra"`
	DeliverOnly  bool              `json:"deliver_only"`
}
