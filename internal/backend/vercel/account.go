package vercel

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"github.com/herma-guard/herma/internal/backend/cloud"
	"github.com/herma-guard/herma/internal/setting"
)

const sandboxesURL = "https://vercel.com/api/v2/sandboxes"

// account is a project, and the token for it.
type account struct {
	cloud.API
	base, team, project string
}

func readAccount(env setting.Env) (account, error) {
	a := account{
		API:  cloud.API{Service: "Vercel", Token: env.Get("VERCEL_TOKEN"), Setting: "VERCEL_TOKEN, VERCEL_TEAM_ID and VERCEL_PROJECT_ID"},
		base: sandboxesURL, team: env.Get("VERCEL_TEAM_ID"), project: env.Get("VERCEL_PROJECT_ID"),
	}
	if token := env.Get("VERCEL_OIDC_TOKEN"); a.Token == "" && token != "" {
		var claims struct {
			Team    string `json:"owner_id"`
			Project string `json:"project_id"`
		}
		payload, err := base64.RawURLEncoding.DecodeString(strings.Split(token+".", ".")[1])
		if err != nil || json.Unmarshal(payload, &claims) != nil {
			return account{}, errors.New("VERCEL_OIDC_TOKEN is not a token: get a new one with `vercel env pull`")
		}
		a.Token, a.Setting = token, "VERCEL_OIDC_TOKEN, which `vercel env pull` renews"
		a.team, a.project = cmp.Or(claims.Team, a.team), cmp.Or(claims.Project, a.project)
	}
	if a.Token == "" || a.team == "" || a.project == "" {
		return account{}, errors.New("the vercel_sandbox backend needs VERCEL_TOKEN, VERCEL_TEAM_ID and VERCEL_PROJECT_ID, or VERCEL_OIDC_TOKEN: store them with `herma config set`")
	}
	return a, nil
}

// request addresses a call. The query is names and values in turn.
func (a account) request(method, path string, query ...string) cloud.Request {
	values := url.Values{"teamId": {a.team}}
	for i := 0; i < len(query); i += 2 {
		values.Set(query[i], query[i+1])
	}
	return cloud.Request{Method: method, URL: a.base + path + "?" + values.Encode()}
}
