package urls

// Reason says why a URL was refused.
type Reason string

// The reasons for a refusal.
const (
	Malformed     Reason = "malformed"
	Scheme        Reason = "scheme" // neither http nor https
	LookalikeHost Reason = "lookalike-host"
	Blocklisted   Reason = "blocklisted"
	Metadata      Reason = "metadata"
	Private       Reason = "private"  // loopback and private ranges
	Reserved      Reason = "reserved" // multicast, documentation and unassigned ranges
	Unresolved    Reason = "unresolved"
)

// severity ranks the reasons that one host's addresses can give. Private is
// lowest, since a person may be asked about it.
func (r Reason) severity() int {
	switch r {
	case Private:
		return 1
	case Reserved:
		return 2
	case Metadata:
		return 3
	}
	return 0
}

// Refusal is a URL that may not be fetched.
type Refusal struct {
	Reason Reason
	Host   string // as Host returns it; "" if there is none
	Detail string // a whole message that repeats no path, query or password
}

func (r *Refusal) Error() string { return r.Detail }
