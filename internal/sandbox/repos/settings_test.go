package repos

import (
	"strings"
	"testing"
)

func TestPlainSettings(t *testing.T) {
	for setting, want := range map[string]bool{
		"user.name=A": true, "branch.a.b/c.merge=refs/heads/c": true, "branch.a.remote=origin": true, "branch.a.remote=.": true, "color.diff.meta=blue": true,
		"remote.a.url=https://a.example/a": true, "remote.a.url=git@a.example:a/b.git": true, "submodule.a.url=ssh://a.example/a": true,

		"core.fsmonitor=a": false, "core.hookspath=a": false, "core.worktree=/": false, "core.a.bare=true": false, "alias.st=status": false,
		"include.path=a": false, "includeif.gitdir:/.path=a": false, "filter.a.clean=a": false, "diff.a.textconv=a": false, "merge.a.driver=a": false,
		"submodule.a.update=!a": false, "remote.a.uploadpack=a": false, "remote.a.vcs=a": false, "url.a.insteadof=b": false, "credential.helper=a": false,
		"remote.a.url=ext::a": false, "remote.a.url=helper://a": false, "remote.a.pushurl=/tmp/a": false, "remote.a.url=file:///tmp/a": false,
		"remote.a.url=-oProxyCommand:a": false, "branch.a.remote=../a": false, "remote.pushdefault=~": false, "branch.a.mergeoptions=-s a": false,
	} {
		if key, value, _ := strings.Cut(setting, "="); isPlain(key, value) != want {
			t.Errorf("%s is plain: %t, want %t", setting, !want, want)
		}
	}
}
