package secrets

import (
	"strings"
	"testing"
)

func TestInScriptLeavesTheSyntax(t *testing.T) {
	for script, want := range map[string]string{
		"export A=1 DB_PASSWORD=hunter22; echo hunter22":                    "export A=1 DB_PASSWORD=; echo hunter22",
		"[ -n \"$PS1\" ] && export MAIL_SECRET='a b$c d' # work\r\n":        "[ -n \"$PS1\" ] && export MAIL_SECRET='' # work\r\n",
		`alias db="SSHPASS=abc sshpass -e ssh db"`:                          `alias db="SSHPASS= sshpass -e ssh db"`,
		`export DATABASE_URL="postgres://ann:hunter22@db/shop"`:             `export DATABASE_URL="postgres://ann:@db/shop"`,
		"set -gx CHAT_TOKEN 'hunter22'\nsetenv MAIL_TOKEN hunter23":         "set -gx CHAT_TOKEN ''\nsetenv MAIL_TOKEN ",
		"SETUVAR --export CHAT_TOKEN:hunter22":                              "SETUVAR --export CHAT_TOKEN:",
		"# was ghp_" + strings.Repeat("5b1e07c9D4f2", 3):                    "# was ",
		`export API_KEY=$(pass show key) A_TOKEN="$B" PASSWORD_DIR=~/pass`:  "",
		`A_TOKEN="a8X\"4N\$p6" B_TOKEN=a8X\&6Rt9z; true`:                    `A_TOKEN="" B_TOKEN=; true`,
		`alias a='export A_TOKEN=hunter22' b="export b_token=\"hunter23\""`: `alias a='export A_TOKEN=' b="export b_token="`,
		`TF_VAR_db_password=hunter22; : "${A_TOKEN:=hunter23}"`:             `TF_VAR_db_password=; : "${A_TOKEN:=}"`,
		`grep "^GITHUB_TOKEN=" .env | cut -d= -f2 | tr -d "x"`:              "",
		"local token=previous; case $API_KEY in a) ;; esac; A_TOKEN=":       "",
		"PATH=$PATH:/nix/store/5b1e07c9d4f2a8366e0b5b1e07c9d4f2-go/bin":     "",
	} {
		got := script
		for _, value := range InScript(script) {
			got = strings.ReplaceAll(got, value.Lead+value.Text, value.Lead)
		}
		if got != want && (want != "" || got != script) {
			t.Errorf("%q became %q", script, got)
		}
	}
}
