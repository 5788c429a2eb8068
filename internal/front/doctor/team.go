package doctor

import (
	"errors"
	"fmt"
	"time"

	"github.com/herma-guard/herma/internal/team"
)

// checkTeam goes by the last contact, and makes none.
func (d *Doctor) checkTeam() {
	m, err := team.Open(d.config.Home)
	switch {
	case errors.Is(err, team.ErrNotJoined) && len(d.config.Approvals.SecondPerson) > 0:
		d.add("team", Problem, "approvals.second_person is set, so its rules are refused until this machine joins a team", "herma join URL")
	case errors.Is(err, team.ErrNotJoined):
	case err != nil:
		d.add("team", Problem, err.Error(), "remove that file, and join again")
	case m.PolicyVersion() < 0:
		d.add("team", Problem, "the copy of the team's policy is missing or has been edited", "herma sync")
	case m.State().Problem != "":
		d.add("team", Problem, "records are waiting: "+m.State().Problem, "herma sync; if the machine has been revoked, herma leave")
	default:
		d.add("team", OK, fmt.Sprintf("version %d of the policy of %s holds; the last contact was at %s", m.PolicyVersion(), m.URL, m.State().Contact.Local().Format(time.DateTime)), "")
	}
}
