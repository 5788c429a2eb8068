package paths

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
)

// mixedSettings name a tool's mirror or remotes, and may hold a login too. Variables are those that move a tool's files.
var mixedSettings = [...]struct{ programs, names, variables string }{
	{"pip pip3 pipx pipenv pip-compile pip-sync tox nox", ".pip/pip.conf .config/pip/pip.conf /etc/pip.conf", "$PIP_CONFIG_FILE"},
	{"uv uvx", ".config/uv/uv.toml /etc/uv/uv.toml", "$UV_CONFIG_FILE"},
	{"conda mamba micromamba", ".condarc", ""},
	{"npm npx pnpm pnpx yarn bun bunx", ".yarnrc .yarnrc.yml .config/pnpm/rc .bunfig.toml .config/.bunfig.toml", "$NPM_CONFIG_USERCONFIG $npm_config_userconfig"},
	{"go", ".config/go/env", "$GOENV"},
	{"cargo", ".cargo/config.toml .cargo/config", "$CARGO_HOME/config.toml"},
	{"mvn mvnw mvnd", ".m2/settings.xml", ""},
	{"gradle gradlew", ".gradle/gradle.properties", "$GRADLE_USER_HOME/gradle.properties"},
	{"bundle bundler gem", ".bundle/config .gemrc", ""},
	{"dotnet nuget", ".nuget/NuGet/NuGet.Config .config/NuGet/NuGet.Config", ""},
	{"git gh go cargo", ".gitconfig .config/git/config /etc/gitconfig", "$GIT_CONFIG_GLOBAL"},
}

// MixedSettings returns the usual places of one program's settings that may hold a login, or with "" of all programs'.
func MixedSettings(home, program string) (names []string) {
	for _, tool := range mixedSettings {
		if program == "" || getopt.Listed(tool.programs, program) {
			for name := range strings.FieldsSeq(tool.names) {
				if !path.IsAbs(name) {
					name = home + "/" + name
				}
				names = append(names, name)
			}
		}
	}
	return names
}

// MovedSettings returns those that variables have put elsewhere.
func MovedSettings(getenv func(string) string) (names []string) {
	add := func(variable, rest string) {
		if name := getenv(variable); path.IsAbs(name) {
			names = append(names, path.Join(name, rest))
		}
	}
	for _, tool := range mixedSettings {
		for name := range strings.FieldsSeq(tool.names) {
			if rest, ok := strings.CutPrefix(name, ".config/"); ok {
				add("XDG_CONFIG_HOME", rest)
			}
		}
		for name := range strings.FieldsSeq(tool.variables) {
			variable, rest, _ := strings.Cut(name[1:], "/")
			add(variable, rest)
		}
	}
	return names
}
