package paths

import (
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
)

// mixedSettings name a tool's mirror or remotes, and may hold a login too.
var mixedSettings = [...]struct{ programs, names string }{
	{"pip pip3 pipx pipenv pip-compile pip-sync tox nox", ".pip/pip.conf .config/pip/pip.conf /etc/pip.conf"},
	{"uv uvx", ".config/uv/uv.toml /etc/uv/uv.toml"},
	{"conda mamba micromamba", ".condarc"},
	{"npm npx pnpm pnpx yarn bun bunx", ".yarnrc .yarnrc.yml .config/pnpm/rc .bunfig.toml .config/.bunfig.toml"},
	{"go", ".config/go/env"},
	{"cargo", ".cargo/config.toml .cargo/config"},
	{"mvn mvnw mvnd", ".m2/settings.xml"},
	{"gradle gradlew", ".gradle/gradle.properties"},
	{"bundle bundler gem", ".bundle/config .gemrc"},
	{"dotnet nuget", ".nuget/NuGet/NuGet.Config .config/NuGet/NuGet.Config"},
	{"aider", ".aider.conf.yml"},
	{"claude-desktop", ".config/Claude/claude_desktop_config.json"},
	{"git gh go cargo", ".gitconfig .config/git/config /etc/gitconfig"},
}

// MixedSettings returns the places of one program's settings that may hold a login, or with "" of all programs'.
func (p *Policy) MixedSettings(program string) []string {
	names := usualSettings(p.Home, program)
	if slices.Contains(names, "/etc/gitconfig") {
		return append(p.WithMoved(names...), p.GitPlaces().Included...)
	}
	return p.WithMoved(names...)
}

// KeyHolders returns the files in which people put a model's key or a forge's token, among much else: start-up files, and Hermes' settings.
func (p *Policy) KeyHolders() (names []string) {
	for _, entry := range inUserHome {
		if entry.Class == Startup && !entry.Dir {
			names = append(names, p.WithMoved(p.Home+"/"+entry.Path)...)
		}
	}
	for _, home := range p.AllHermesHomes() {
		names = append(names, home+"/config.yaml")
	}
	return names
}

func usualSettings(home, program string) (names []string) {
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
