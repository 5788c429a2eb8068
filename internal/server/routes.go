package server

import (
	"net/http"

	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/team/wire"
)

type route struct {
	pattern string
	handler handler
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, route := range s.table() {
		mux.Handle(route.pattern, s.handle(route.handler))
	}
	return mux
}

func (s *Server) table() []route {
	viewer, approver, admin := s.as(db.Viewer), s.as(db.Approver), s.as(db.Admin)
	routes := []route{
		{"/", func(*call) error { return refuse(http.StatusNotFound, "There is nothing at this address.") }},
		{"GET /healthz", s.health},
		{"GET /metrics", s.showMetrics},
		{"GET /static/{name}", s.static},
		{"GET /sign-in", s.signIn},
		{"GET " + callbackPath, s.finishSignIn},
		{"GET /signed-out", s.signedOut},
		{"POST /api/v1/sign-out", viewer(s.signOut)},

		{"GET /{$}", viewer(s.inboxPage)},
		{"GET /api/v1/requests", viewer(s.listRequests)},
		{"POST /api/v1/requests/{id}/answer", approver(s.answer)},
		{"POST /api/v1/watch", viewer(s.watch)},

		{"GET /activity", viewer(s.activityPage)},
		{"GET /activity/proposals", viewer(s.proposalsPage)},
		{"GET /api/v1/records", viewer(s.listRecords)},
		{"GET /api/v1/proposals", viewer(s.listProposals)},
		{"GET /api/v1/export", viewer(s.export)},
		{"GET /api/v1/summary", viewer(s.showSummary)},

		{"GET /policy/rules", viewer(s.rulesPage)},
		{"GET /policy/try", viewer(s.tryPage)},
	}
	if s.Home != nil {
		routes = append(routes, []route{
			{"GET /timeline", viewer(s.timelinePage)},
			{"GET /timeline/{id}", viewer(s.stepPage)},
			{"GET /timeline/{id}/undo", viewer(s.undoPage)},
			{"GET /api/v1/steps", viewer(s.listSteps)},
			{"GET /api/v1/steps/{id}", viewer(s.showStep)},
			{"GET /api/v1/steps/{id}/undo", viewer(s.showUndo)},
			{"POST /api/v1/steps/{id}/undo", approver(s.undo)},

			{"GET /policy", viewer(s.grantsPage)},
			{"GET /policy/doctor", viewer(s.doctorPage)},
			{"GET /api/v1/doctor", viewer(s.listChecks)},
			{"POST /api/v1/proposals", approver(s.applyProposal)},
			{"GET /api/v1/grants", viewer(s.listGrants)},
			{"POST /api/v1/grants/{id}/revoke", approver(s.revokeGrant)},
		}...)
	} else {
		routes = append(routes, []route{
			{"GET /policy", viewer(s.policyPage)},
			{"GET /policy/history", viewer(s.historyPage)},
			{"GET /api/v1/policies", viewer(s.listPolicies)},
			{"POST /api/v1/policies", admin(s.savePolicy)},

			{"GET /machines", viewer(s.machinesPage)},
			{"GET /api/v1/machines", viewer(s.listMachines)},
			{"POST /api/v1/machines/{id}/verify", viewer(s.verifyMachine)},
			{"POST /api/v1/machines/{id}/revoke", viewer(s.revokeMachine)}, // one's own
			{"POST /api/v1/enrolments", viewer(s.addEnrolment)},            // for one machine
			{"POST /api/v1/enrolments/{id}/revoke", admin(s.revokeEnrolment)},

			{"POST " + wire.PathEnrol, s.enrol},
			{"POST " + wire.PathSync, s.asMachine(s.sync)},
			{"POST " + wire.PathAsk, s.asMachine(s.ask)},
			{"POST " + wire.PathWithdraw, s.asMachine(s.withdraw)},
			{"POST " + wire.PathRecords, s.asMachine(s.takeRecords)},
			{"POST " + wire.PathOutcomes, s.asMachine(s.takeOutcomes)},
			{"POST " + wire.PathLeave, s.asMachine(s.leave)},
		}...)
	}
	return routes
}
