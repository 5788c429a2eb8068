package secrets

import (
	"strings"
	"testing"
)

// settingsWithLogins have what is to go between « and ».
var settingsWithLogins = map[string]string{
	"pip":    "[global]\nindex-url = https://«ann:p%40ss@»m.test/simple\nextra-index-url =\n  https://«tok:@»a.test/\n  https://b.test/?token=«abc»&a=1\nkeyring-provider = import\n",
	"uv":     "[[index]]\nurl = \"https://«__token__:password@»m.test\"\nauthenticate = \"always\"\npublish-password = '''«a b»'''\n",
	"yarn 1": "registry \"https://m.test/\"\n\"//m.test/:_authToken\" \"«abc»\"\n_auth «YTpi»\nalways-auth true\n",
	"yarn":   "npmAlwaysAuth: true\r\nnpmAuthToken: «abc»\r\nnpmScopes:\n  a:\n    npmAuthIdent: \"«ann:pw»\"\n    npmAuthToken: \"${NPM_TOKEN:-}\"\n",
	"pnpm":   "//m.test/:_authToken=«abc»\n//a.test/:_password=«/w==»\n//b.test/:_authToken=${NPM_TOKEN}\n# _auth=«old»\n",
	"bun":    "registry = { url = \"https://m.test\", token = \"«a\\\"b»\" }\na = { password = \"$npm_password\", url = \"https://ann:$NPM_PASS@a.test\" }\n",
	"go":     "GOPROXY=https://a.test,https://«ann:pw@»m.test,direct\nGOAUTH=netrc\n",
	"cargo":  "[registries.a]\nindex = \"sparse+https://m.test/\"\ntoken = \"«Bearer abc»\"\ncredential-provider = \"cargo:token\"\n",
	"maven": "<server><username>ann</username><password>«\n a b\n»</password><passphrase>«<![CDATA[a]]>»</passphrase><privateKey>${user.home}/.ssh/a</privateKey>\n" +
		"<password>${env.REPO_PASS}</password><name>Private-Token</name>\n <value>«abc»</value><name>Accept</name><value>a</value></server>",
	"gradle":  "org.gradle.jvmargs=-Xmx2g\nmavenPassword=«a b;c»\nsigning.password : «$ecret»\ngpr.key=«abc»\nossrhKey=«a1b2c3d4e5»\nsystemProp.http.proxyPassword=«admin»\n",
	"bundler": "BUNDLE_GEM__FURY__IO: \"«abc»\"\nBUNDLE_HTTPS://M__TEST/: \"«ann:pw»\"\nBUNDLE_GEM__TEST: \"rspec\"\nBUNDLE_MIRROR__HTTPS://A__ORG/: \"https://m.test\"\n",
	"nuget":   `<packageSourceCredentials><a><add key="Username" value="ann" /><add key="ClearTextPassword" value="«abc»" /><add key="Password" value="%FEED%" /></a></packageSourceCredentials>`,
	"git": "[url \"https://«a1b2c3d4e5f6@»m.test/\"]\n\tinsteadOf = ssh://git@m.test/\n[http]\n\textraHeader = «Authorization: Basic YTpi»\n\tsslKey = ~/a.key\n" +
		"[credential \"https://org@m.test\"]\n\thelper = \"!f() { echo password=«abc»; }; f\"\n[user]\n\tsigningkey = 3AA5C34371567BD2\n[core]\n\taskPass = ask\n[sendemail]\n\tsmtpPass = «abc»\n",
	"git's helpers": `helper = "!f() { test \"$1\" = get && echo \"password=«a b»\"; echo password=\"«c d»\"; echo password=«e»; }; f"` + "\n" +
		`helper = "!f() { echo \"password=$GH_TOKEN\"; }; f"` + "\n",
	"several lines": "signingKey=«" + strings.Repeat("lQdGBF4bCDkBEAC7\\\r\n", 5) + "=a»\r\na=1\nnpmAuthToken: «>-\n  abc\n\n  def»\n\ncredentials:\n  user: ann\npassword =«\n  abc»\nb = 2\n",
	"by form":       "# «ghp_" + strings.Repeat("a1B2c3", 6) + "»\n",
}

func TestWithoutLogins(t *testing.T) {
	for tool, marked := range settingsWithLogins {
		want := ""
		for part := range strings.SplitSeq(marked, "»") {
			before, _, _ := strings.Cut(part, "«")
			want += before
		}
		for _, text := range []string{strings.NewReplacer("«", "", "»", "").Replace(marked), want} {
			if got := WithoutLogins(text); got != want {
				t.Errorf("%s: got\n%s\nwant\n%s", tool, got, want)
			}
		}
	}
}

func FuzzWithoutLogins(f *testing.F) {
	for _, text := range settingsWithLogins {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := WithoutLogins(text); len(got) > len(text) {
			t.Errorf("%q has grown to %q", text, got)
		}
	})
}

func TestHoldsLogin(t *testing.T) {
	for want, names := range map[bool]string{
		true: "SSHPASS BW_SESSION OP_SESSION_my DOCKER_AUTH_CONFIG BUNDLE_GITHUB__COM BUNDLE_GEM__FURY__IO SLACK_WEBHOOK_URL SENTRY_DSN TF_TOKEN_app_terraform_io",
		false: "DESKTOP_SESSION DOCKER_CONFIG BUNDLE_PATH BUNDLE_PATH__SYSTEM BUNDLE_BUILD__PG BUNDLE_GEM__TEST BUNDLE_MIRROR__ALL BUNDLE_GITHUB__HTTPS " +
			"WEBHOOK_PORT NEXT_PUBLIC_SENTRY_DSN",
	} {
		for name := range strings.FieldsSeq(names) {
			if HoldsLogin(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}
