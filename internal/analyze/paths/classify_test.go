package paths

import (
	"path"
	"strings"
	"testing"
)

func machine() *Policy {
	return New(Options{
		Home: "/home/me", HermesHomes: []string{"/opt/hermes"}, Project: "/srv/app", Protected: []string{"/data/vault"},
		SafeRoots: []string{"/srv/app", "/data"}, InstructionNames: []string{"AGENTS.md"}, Remote: true,
	})
}

func TestClassify(t *testing.T) {
	for want, names := range map[Class]string{
		OwnSecret:         "/opt/hermes/.env /opt/hermes/.env.bak /opt/hermes/profiles/new/auth.json /home/me/.hermes/platforms/pairing/a /home/other/.hermes/auth.json",
		OwnState:          "/opt/hermes/herma.db-wal /opt/hermes/config.yaml~ /opt/hermes/profiles/new/cron/jobs.json",
		Credential:        "/home/me/.ssh/id_rsa /home/me/.\u017fsh/id_rsa /home/me/.\u212aube/config /root/.netrc /Users/other/.aws/credentials /proc/1/environ /private/etc/master.passwd",
		CredentialSetting: "/home/me/.ssh/id_rsa.pub /home/me/.aws/config",
		UserProtected:     "/data/vault /data/vault/a/b",
		SystemConfig:      "/etc/hosts /private/etc/hosts /run/docker.sock",
		Startup:           "/home/me/.ssh/config /home/me/.zshrc",
		ProjectEnv:        "/srv/app/.env /srv/app/web/.ENV.production /srv/app/.envrc",
		Instructions:      "/srv/app/agents.md",
		Disk:              "/dev/sda1 /dev/nvme0n1",
		Ordinary: "/etcetera/a /data/vault-old/a /home/me/.sshx/id /opt/hermes-docs/auth.json /opt/hermes/skills/a/SKILL.md " +
			"/srv/app/.env.example /srv/app/.environment /srv/app/config.yaml /srv/app/etc/hosts /dev/null",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := machine().Classify(name); got != want {
				t.Errorf("%s has class %d, want %d", name, got, want)
			}
		}
	}
}

func TestAStoresBackupIsACredential(t *testing.T) {
	policy := New(Options{Home: "/home/me", Project: "/home/me/.docker-old"})
	for want, names := range map[Class]string{
		Credential: ".ssh.bak/id_rsa .ssh-2026-01-01/id_rsa .aws_OLD/credentials .netrc~ .netrc.~1~ .npmrc.orig .pgpass.bak2 .config.old/gh/hosts.yml .ssh-backup.tar.gz .hermes.bak/auth.json " +
			"#.netrc# .netrc.1 .hermes.bak/profiles/w/auth.json .hermes/mcp-tokens.bak/a .aws.20260101T1200Z/credentials",
		Ordinary: ".bashrc.bak .ssh.bak/config .config.old/nvim/init.lua .docker-backend .docker-backup.sh .docker-old/main.go .npmrc.example .aws-sam .cache/build-2026/token notes.bak",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := policy.Classify("/home/me/" + name); got != want {
				t.Errorf("%s is %v, want %v", name, got, want)
			}
		}
	}
}

func TestEveryListedPlaceHasItsClassInAnyLetterCase(t *testing.T) {
	p := machine()
	for _, entry := range p.Protected() {
		for _, name := range []string{entry.Path, strings.ToUpper(entry.Path)} {
			if got := p.Classify(name); got != entry.Class {
				t.Errorf("%s has class %d, want %d", name, got, entry.Class)
			}
		}
		if folder := path.Dir(entry.Path); !entry.Minor && max(p.Holds(folder), p.Classify(folder)) == Ordinary {
			t.Errorf("%s is not known to hold %s", folder, entry.Path)
		}
	}
}

func TestANearMissIsNotInside(t *testing.T) {
	p := machine()
	for name, want := range map[string][2]bool{
		"/srv/app/a": {true, true}, "/srv/app/.github/a": {true, true}, "/srv/app": {false, true}, "/srv/app/.git/config": {false, true},
		"/srv/app/.GIT/config": {false, true}, "/data/a": {false, true}, "/srv/app-old/a": {}, "/srv/APP/a": {}, "/srv": {},
	} {
		if got := [2]bool{p.InProject(name), p.InSafeRoot(name)}; got != want {
			t.Errorf("%s: in the project and a safe root: %v, want %v", name, got, want)
		}
	}
	for _, dir := range []string{"/", "/home", "/home/me", "/home/other", "/usr"} {
		if got := FindProject(dir, "/home/me"); got != "" {
			t.Errorf("%s has the project %s", dir, got)
		}
	}
}
