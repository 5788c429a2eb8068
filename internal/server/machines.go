package server

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/herma-guard/herma/internal/server/db"
)

type machinesView struct {
	Machines   []db.Machine
	Window     window
	Enrolments []db.Enrolment
	URL        string
	Only       db.Concern
	Tabs       []machinesTab
}

type machinesTab struct {
	Concern db.Concern
	Title   string
	Count   int
}

func (s *Server) machines(c *call) (view machinesView, err error) {
	view = machinesView{URL: s.origin.String(), Only: db.Concern(c.query("concern"))}
	if view.Window, err = c.window(); err != nil {
		return view, err
	}
	n, err := s.db.CountMachines(c.Context())
	if _, known := n[view.Only]; err != nil {
		return view, err
	} else if !known {
		return view, refuse(http.StatusBadRequest, "concern has to be broken, unhooked, outdated or silent.")
	}
	view.Tabs = []machinesTab{{"", "All", n[""]}, {db.BrokenLog, "Broken log", n[db.BrokenLog]}, {db.Unhooked, "Unguarded agent", n[db.Unhooked]},
		{db.Outdated, "Old policy", n[db.Outdated]}, {db.Silent, "Silent", n[db.Silent]}}
	view.Window = view.Window.of(c, n[view.Only])
	view.Machines, err = s.db.Machines(c.Context(), view.Only, view.Window.Offset, view.Window.Limit)
	return view, err
}

func (s *Server) machinesPage(c *call) error {
	view, err := s.machines(c)
	if err == nil {
		view.Enrolments, err = s.db.Enrolments(c.Context())
	}
	if err != nil {
		return err
	}
	return render(s, c, "machines", view)
}

func (s *Server) listMachines(c *call) error {
	view, err := s.machines(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, view.Machines)
}

func (c *call) id() int64 {
	id, _ := strconv.ParseInt(c.PathValue("id"), 10, 64) // nothing is found by 0
	return id
}

func (s *Server) namedMachine(c *call) (db.Machine, error) {
	machine, err := s.db.Machine(c.Context(), c.id())
	if errors.Is(err, db.ErrNotFound) {
		err = refuse(http.StatusNotFound, "There is no such machine.")
	}
	return machine, err
}

func (s *Server) revokeMachine(c *call) error {
	machine, err := s.namedMachine(c)
	if err != nil {
		return err
	} else if c.person.Role < db.Admin && machine.Owner != c.person.Subject {
		return refuse(http.StatusForbidden, "Only an admin or its owner can revoke a machine.")
	}
	if err := s.db.Revoke(c.Context(), machine.ID); err != nil {
		return err
	}
	return s.did(c, "Revoked "+machine.Name+".", "revoked a machine", "machine", machine.ID)
}

func (s *Server) verifyMachine(c *call) error {
	machine, err := s.namedMachine(c)
	if err != nil {
		return err
	}
	damage, err := s.db.Verify(c.Context(), machine.ID)
	if err != nil {
		return err
	}
	message := "The records of " + machine.Name + " are intact."
	if damage != "" {
		message = "The chain of " + machine.Name + " is broken: " + damage + "."
	}
	return reply(c, http.StatusOK, struct {
		Intact bool `json:"intact"`
		done
	}{damage == "", done{message}})
}

type enrolmentBody struct {
	Name     string `json:"name"`
	Reusable bool   `json:"reusable"`
}

func (s *Server) addEnrolment(c *call) error {
	body, err := decode[enrolmentBody](c)
	if err != nil {
		return err
	}
	lifetime := time.Hour
	if body.Reusable {
		if lifetime = 365 * 24 * time.Hour; c.person.Role < db.Admin {
			return refuse(http.StatusForbidden, "Only an admin can make a token for more than one machine.")
		}
	}
	token, err := s.db.AddEnrolment(c.Context(), c.person, body.Name, body.Reusable, lifetime)
	if err != nil {
		return err
	}
	s.Log.Info("made an enrolment token", "reusable", body.Reusable, "person", c.person.Name)
	return reply(c, http.StatusOK, struct {
		Token string `json:"token"`
	}{token})
}

func (s *Server) revokeEnrolment(c *call) error {
	if err := s.db.RevokeEnrolment(c.Context(), c.id()); errors.Is(err, db.ErrNotFound) {
		return refuse(http.StatusNotFound, "There is no such token.")
	} else if err != nil {
		return err
	}
	return s.did(c, "Revoked the token, and the machines that joined by it.", "revoked an enrolment token", "enrolment", c.id())
}
