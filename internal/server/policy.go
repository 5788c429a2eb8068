package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/server/markup"
)

// anyHome stands for the home on a team's machine. Nothing is read from it.
var anyHome = config.Home{User: "/home/user", Root: "/home/user/.hermes", Dir: "/home/user/.hermes"}

// parsedPolicy saves reading the same version for each answer.
type parsedPolicy struct {
	text     string
	settings *config.Config
}

// settings are this home's, or those of a machine that has only the team's policy.
func (s *Server) settings(ctx context.Context) (*config.Config, error) {
	if s.Home != nil {
		return s.Home.Config()
	}
	policy, err := s.db.Policy(ctx)
	if err != nil {
		return nil, err
	} else if parsed := s.policy.Load(); parsed != nil && parsed.text == policy.Text {
		return parsed.settings, nil
	}
	settings, err := config.UnderPolicy(anyHome, []byte(policy.Text))
	if err == nil {
		s.policy.Store(&parsedPolicy{policy.Text, settings})
	}
	return settings, err
}

// secondPerson returns whether the team's policy keeps a machine's owner from allowing some findings.
func (s *Server) secondPerson(ctx context.Context) (func([]action.Finding) bool, error) {
	settings, err := s.settings(ctx)
	return func(findings []action.Finding) bool {
		return s.Home == nil && slices.ContainsFunc(findings, func(f action.Finding) bool {
			return f.Traits.Has(action.NeedsSecondPerson) || settings.Approvals.NeedsSecondPerson(f.Rule)
		})
	}, err
}

type policyBody struct {
	Replaces int64  `json:"replaces"` // the version that was edited
	Text     string `json:"text"`
	Note     string `json:"note"`
}

func (s *Server) savePolicy(c *call) error {
	body, err := decode[policyBody](c)
	if err != nil {
		return err
	}
	text := strings.ReplaceAll(strings.TrimPrefix(body.Text, "\ufeff"), "\r\n", "\n")
	if err := checkPolicy(text); err != nil {
		return explained(http.StatusBadRequest, err)
	}
	policy := db.Policy{Version: body.Replaces + 1, Text: text, Author: c.person.Name, Note: body.Note}
	if err := s.db.AddPolicy(c.Context(), policy); errors.Is(err, db.ErrConflict) {
		return refuse(http.StatusConflict, "Version %d is not the current one, so nothing was saved. The history shows what someone else has changed.", body.Replaces)
	} else if err != nil {
		return err
	}
	return s.did(c, fmt.Sprintf("Saved as version %d.", policy.Version), "changed the policy", "version", policy.Version)
}

type policyView struct {
	db.Policy
	Unknown []string // the entries of second_person that match no built-in rule: a slip, or a rule in a machine's pack
}

func (s *Server) policyPage(c *call) error {
	policy, errPolicy := s.db.Policy(c.Context())
	settings, err := s.settings(c.Context())
	if err = errors.Join(errPolicy, err); err != nil {
		return err
	}
	view := policyView{Policy: policy}
	for _, entry := range settings.Approvals.SecondPerson {
		alone, known := config.Approvals{SecondPerson: []string{entry}}, false
		for _, rule := range gate.Rules() {
			known = known || alone.NeedsSecondPerson(rule.ID)
		}
		if !known {
			view.Unknown = append(view.Unknown, entry)
		}
	}
	return render(s, c, "policy", view)
}

func checkPolicy(text string) error {
	const name = "policy"
	if len(text) > maxPolicy {
		return fmt.Errorf("a policy may have %d bytes", maxPolicy)
	}
	for i, line := range strings.Split(text, "\n") {
		if shown := markup.Reveal(line); shown != line {
			return fmt.Errorf("%s:%d: it has a hidden character: %s", name, i+1, shown)
		}
	}
	if err := config.CheckPolicy(name, []byte(text)); err != nil {
		return err
	}
	_, err := config.UnderPolicy(anyHome, []byte(text))
	return err
}
