package secrets

import (
	"strings"
	"testing"
)

func TestFilter(t *testing.T) {
	const all = "PATH XDG_DATA_HOME VIRTUAL_ENV SSH_AUTH_SOCK AWS_SECRET_ACCESS_KEY USER_TOKEN GH_TOKEN OPENAI_API_KEY TELEGRAM_BOT_TOKEN AUXILIARY_X_API_KEY BUZZ_KEY"
	for _, c := range []struct {
		child             Child
		extra, pass, want string
	}{
		{Terminal, "", "", "PATH XDG_DATA_HOME VIRTUAL_ENV SSH_AUTH_SOCK AWS_SECRET_ACCESS_KEY USER_TOKEN"},
		{Terminal, "BUZZ_MANAGED_AGENT", "GH_TOKEN OPENAI_API_KEY", "PATH XDG_DATA_HOME VIRTUAL_ENV SSH_AUTH_SOCK AWS_SECRET_ACCESS_KEY USER_TOKEN GH_TOKEN BUZZ_KEY BUZZ_MANAGED_AGENT"},
		{Code, "BUZZ_MANAGED_AGENT", "", "PATH XDG_DATA_HOME VIRTUAL_ENV"},
		{Code, "", "USER_TOKEN TELEGRAM_BOT_TOKEN", "PATH XDG_DATA_HOME VIRTUAL_ENV USER_TOKEN"},
		{MCPServer, "", "", "PATH XDG_DATA_HOME"},
		{Container, "", "GH_TOKEN OPENAI_API_KEY BUZZ_KEY", "GH_TOKEN"},
	} {
		var environ []string
		for name := range strings.FieldsSeq(all + " " + c.extra) {
			environ = append(environ, name+"=1")
		}
		if got := strings.ReplaceAll(strings.Join(Filter(environ, c.child, strings.Fields(c.pass)), " "), "=1", ""); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
