package desk

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/display"
)

const (
	staleButton = "That button belongs to no waiting request. It did nothing."
	usage       = "That was not understood, and approved nothing. Write /approve [ID] [session|always], or /deny [ID|all] [reason]."
)

// buttons leaves out "always" where there is room for only three.
func (q *open) buttons(room int) []platform.Button {
	button := func(label string, choice approval.Choice) platform.Button {
		return platform.Button{Label: label, Data: q.token + ":" + choice.String()}
	}
	once, deny := button("Allow once", approval.Once), button("Deny", approval.Deny)
	switch session := button("This session", approval.Session); {
	case room < 2:
		return nil
	case room > 2 && q.Confirms:
		return []platform.Button{once, button("Always", approval.Always), deny}
	case room == 2 || !q.Lasting:
		return []platform.Button{once, deny}
	case room == 3:
		return []platform.Button{once, session, deny}
	default:
		return []platform.Button{once, session, button("Always", approval.Always), deny}
	}
}

func (q *open) howToAnswer(buttons int) string {
	words, verb := "yes or no", "Press a button, or reply"
	if q.Lasting {
		words = "yes, session, always or no"
	} else if q.Confirms {
		words = "yes, always or no"
	}
	if buttons == 0 {
		verb = "Reply"
	}
	return fmt.Sprintf("Request %s. %s %s.", q.ID, verb, words)
}

func (q *open) decidedBy(d decision) string {
	verb := [...]string{"Denied", "Allowed once", "Allowed for this session", "Always allowed"}[d.Choice]
	who := display.Visible(d.person.ID)
	if name := d.person.Name; name != "" && name != d.person.ID {
		who += " (" + display.Visible(display.Clip(name, 40)) + ")" // The id is first, since people choose their names.
	}
	return fmt.Sprintf("%s by %s: request %s.", verb, who, q.ID)
}

func (q *open) closedBy(cause error) string {
	why := cause.Error()
	if errors.Is(cause, context.DeadlineExceeded) {
		why = "nobody answered in time"
	}
	if q.Asker == "" {
		return fmt.Sprintf("Request %s is closed here: %s.", q.ID, why)
	}
	return fmt.Sprintf("Request %s is closed, and was not carried out: %s.", q.ID, why)
}

func (q *open) afterRestart() string {
	if q.Asker == "" {
		return q.closedBy(errors.New("the gateway restarted, and shows it again if it still waits"))
	}
	return q.closedBy(errors.New("the gateway restarted"))
}

func (q *open) notYours() string {
	if q.Asker == "" {
		return "Only an approver can answer request " + q.ID + " in a group."
	}
	return "Only the person who asked, or an approver, can answer request " + q.ID + "."
}

func (q *open) tooEarly() string {
	return "That answer came before request " + q.ID + " was shown whole, so it did not count. Read it, and answer again."
}

func nothingWaits(id string) string {
	if id == "" {
		return "No request is waiting here."
	}
	return "Request " + id + " is not waiting here."
}

func askWhich(all []*open) string {
	return "Which request do you mean? Nothing was decided.\n" + list(all) + "\nPress its button, or add its id, as in: yes " + all[0].ID
}

func list(all []*open) string {
	const most = 20
	var lines []string
	for _, q := range all[:min(most, len(all))] {
		lines = append(lines, q.ID+"  "+display.Visible(display.Clip(q.Summary, 80)))
	}
	if len(all) > most {
		lines = append(lines, fmt.Sprintf("… and %d more", len(all)-most))
	}
	return strings.Join(lines, "\n")
}
