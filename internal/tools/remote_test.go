//go:build unix

package tools_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/open"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/tools"
)

func remoteSession(t *testing.T, environ ...string) *bench {
	environ = append(environ, "NOTES_TOKEN=for-the-skill", "PASSED=on", "EDITOR=vi", "OPENAI_API_KEY=a")
	return newSession(t, "terminal: {env_passthrough: [PASSED], container_persistent: false}", environ...).restart(func(o *tools.Options) {
		o.Session.ID = tools.NewSessionID("test")
		o.OpenRemote = open.Backend
	})
}

func worksRemotely(s *bench, dir string) {
	unanswered := s.answer
	s.answers(approval.Once) // another machine's environment may hold secrets that herma cannot mask
	s.want(s.sh("pwd; env"), dir, "PASSED=on", "!EDITOR", "!OPENAI", "!NOTES_TOKEN")
	s.write("~/.hermes/skills/notes/SKILL.md", notesSkill)
	s.want(s.call("skill_view", "name", "notes"), "Call the API.")
	s.want(s.sh("env"), "NOTES_TOKEN=[REDACTED:NOTES_TOKEN]", "!OPENAI")
	s.answer = unanswered
	keepsForm(s)
	refusesBadFiles(s)
	s.holds("mixed", absent)
	s.want(s.sh("ln -s ~/.aws keys"), ran)
	s.want(s.save("keys/credentials", "x"), blocked)
}

func TestToolsOverSSH(t *testing.T) {
	server, dir := backendtest.Need(t, "HERMA_TEST_SSH_DIR"), t.TempDir()
	worksRemotely(remoteSession(t, "TERMINAL_ENV=ssh", "TERMINAL_SSH_HOST=127.0.0.1", "TERMINAL_SSH_USER=root", "TERMINAL_SSH_KEY="+server+"/id",
		"TERMINAL_SSH_PORT="+backendtest.Need(t, "HERMA_TEST_SSH_PORT"), "TERMINAL_CWD="+dir), dir)
}

func TestToolsInDocker(t *testing.T) {
	worksRemotely(remoteSession(t, "TERMINAL_ENV=docker", "DOCKER_HOST="+backendtest.Need(t, "HERMA_TEST_DOCKER_HOST"),
		"TERMINAL_DOCKER_IMAGE="+backendtest.Need(t, "HERMA_TEST_DOCKER_IMAGE"), "TERMINAL_CWD=/workspace"), "/workspace")
}

func TestCredentialFilesLieInsideTheHome(t *testing.T) {
	s := newSession(t, "terminal: {backend: docker, credential_files: [mine.json, missing.json, ../.netrc, out, .env, config.yaml]}")
	for _, name := range []string{".hermes/mine.json", ".hermes/notes.json", ".hermes/auth.json", ".hermes/.env", ".netrc"} {
		s.write("~/"+name, "")
	}
	s.link("~/.hermes/out", "../.netrc")
	s.write("~/.hermes/skills/notes/SKILL.md", notesSkill)
	var names []string
	s.restart(func(o *tools.Options) {
		o.OpenRemote = func(_ *setting.Backend, options remote.Options) (backend.Backend, error) {
			for _, file := range options.Credentials() {
				names = append(names, file.Name)
			}
			return nil, errors.ErrUnsupported
		}
	})
	s.call("skill_view", "name", "notes")
	if s.sh("true"); !slices.Equal(names, []string{"mine.json", "notes.json"}) {
		t.Errorf("passed on: %v", names)
	}
	s.want(s.notices.String(), `"out" is not passed on`)
}
