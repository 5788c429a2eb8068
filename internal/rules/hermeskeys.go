package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// meaning is what some of Hermes' allowlist keys stood for there. A rule sees far more than one of
// Hermes' patterns did, and an approval that was given to the pattern must not grow with it.
type meaning struct {
	keys     string // a glob
	programs string // "" for any, and ">" for a redirection
	words    string // a phrase, as [getopt.Says] reads it
	test     func(*usage) bool
}

const posixShells = "sh bash zsh ksh"

// meanings has every key that a rule which asks can have. A key covers what any of its rows does.
var meanings = []meaning{
	{"delete in root path", "rm", "", (*usage).startsAtRoot},
	{"recursive delete", "rm", "", func(u *usage) bool { return !u.startsAtRoot() && u.recursesFirst() }},
	{"recursive delete (long flag)", "rm", "--recursive", func(u *usage) bool { return !u.startsAtRoot() }},
	{"recursive delete (flags after operands)", "rm", "", func(u *usage) bool { return !u.startsAtRoot() && !u.recursesFirst() }},
	{"rm", "rm", "", nil}, {"systemctl", "systemctl", "stop|restart|disable|mask", nil},
	{"find", "find rm", "", nil}, {"find -delete", "find", "", nil}, {"find -exec*", "rm", "", nil},
	{"xargs with rm", "rm", "", func(u *usage) bool { return u.effect.by("xargs") != nil }},

	{"overwrite system config", ">", "", (*usage).inEtc},
	{"overwrite system file via redirection", ">", "", (*usage).inUserFiles},
	{"overwrite system file via tee", "tee", "", func(u *usage) bool { return u.inEtc() || u.inUserFiles() }},
	{"tee", "tee", "", func(u *usage) bool { return u.inEtc() || u.inUserFiles() || u.isDotenv() }},
	{"overwrite project env/config via redirection", ">", "", (*usage).isDotenv},
	{"overwrite project env/config via tee", "tee", "", (*usage).isDotenv},
	{"overwrite project env/config file", "cp mv install", "", func(u *usage) bool { return u.isDotenv() && u.effect.Kind == programs.Overwrite }},
	{"copy/move file into system*", "cp mv install", "", (*usage).inEtc},
	{"copy/move file into sensitive*", "cp mv install", "", (*usage).inUserFiles},
	{"in-place edit of system config", "sed", "-i", (*usage).inEtc},
	{"in-place edit of system config (long flag)", "sed", "--in-place", (*usage).inEtc},
	{"in-place edit of sensitive*path", "sed", "", (*usage).inUserFiles},
	{"in-place edit of sensitive*(long flag)", "sed", "--in-place", (*usage).inUserFiles},
	{"in-place edit of sensitive*(perl/ruby)", "perl ruby", "", (*usage).inUserFiles},
	{"create a file in*", "touch mkdir", "", (*usage).inUserFiles}, {"link a file into*", "ln", "", (*usage).inUserFiles},
	{"world/other-writable permissions", "chmod", "", nil}, {"recursive world/other*", "chmod", "--recursive", nil},
	{"recursive chown to root", "chown", "", nil}, {"recursive chown to root (long flag)", "chown", "--recursive", nil},
	{"disk copy", "dd", "", nil}, {"format filesystem", "", "", (*usage).isMkfs}, {"mkfs", "", "", (*usage).isMkfs},

	{"git reset --hard*", "git", "reset --hard|--har|--ha", nil}, {"git clean*", "git", "-f|--force", nil},
	{"git force push (*", "git", "--force|--forc|--force-with-lease", nil}, {"git force push short*", "git", "-f", nil},
	{"git branch force delete", "git", "branch -d|-D", nil}, {"git branch force delete (*", "git", "branch --delete|--force", nil},
	{"SQL DROP", "", "", func(u *usage) bool { return u.isSQL("drop") }},
	{"SQL DELETE*", "", "", func(u *usage) bool { return u.isSQL("delete") }},
	{"SQL TRUNCATE", "", "", func(u *usage) bool { return u.isSQL("truncate") }},

	{"pipe remote content to shell", posixShells, "", nil},
	{"execute remote script via process*", posixShells, "", func(u *usage) bool { return !u.runsFile() && !u.call.says("-c") }},
	{"execute remote content via command*", "eval source .", "", nil}, {"eval", "eval", "", nil},
	{"execute a just-downloaded file", "", "", (*usage).runsFile},
	{"pipe remote content to PowerShell*", "", "", nil}, {"execute remote content via Invoke*", "", "", nil},
	{"pipe decoded*", posixShells, "", func(u *usage) bool { return u.decodesBy("base64 base32 base16") }},
	{"pipe xxd*", posixShells, "", func(u *usage) bool { return u.decodesBy("xxd") }},
	{"pipe tr*", posixShells, "", func(u *usage) bool { return u.decodesBy("tr") }},
	{"echo", posixShells, "", func(u *usage) bool { return u.decodesBy("tr") }},
	{"*openssl*", posixShells, "", func(u *usage) bool { return u.decodesBy("openssl") }},
	{"PowerShell encoded*", "powershell pwsh", "", nil},
	{"script execution via*", "", "", nil}, {"shell * via *", "", "", nil}, {"arbitrary program execution*", "", "", nil},

	{"upload a secret*", "curl wget", "", func(u *usage) bool { return !u.call.Piped }},
	{"pipe a credential*", "curl wget", "", func(u *usage) bool { return u.call.Piped }},
	{"cloud metadata*", "", "", nil},
	{"reverse shell via /dev*", ">", "", nil}, {"reverse shell via netcat*", "nc ncat netcat", "", nil}, {"reverse shell via socat*", "socat", "", nil},

	{"sudo*", "sudo", "-s|-S|-a|-A|--stdin|--askpass|--shell", nil},
	{"stop/restart system service", "systemctl", "stop|restart|disable|mask", nil},
	{"force kill processes", "pkill", "", nil}, {"kill processes by regex*", "killall", "-r|--regexp", nil},
	{"force kill processes (killall*", "killall", "", func(u *usage) bool { return parseKillByName(u.call).forced }},
	{"kill", "kill", "", (*usage).asksPgrep}, {"kill process via*", "kill", "", (*usage).asksPgrep}, {"kill hermes/gateway*", "", "", nil},
	{"stop/restart hermes gateway*", "hermes", "gateway stop|restart", nil}, {"stop/restart hermes launchd*", "launchctl", "", nil},
	{"hermes update*", "hermes", "update", nil},
	{"start gateway*", "", "", nil}, {"nohup", "", "", nil},
	{"package manager uninstall", "brew", "", nil},

	{"docker/podman volume*", "docker podman", "volume", nil}, {"docker/podman container/system*", "docker podman", "container|system", nil},
	{"docker/podman rm*", "docker podman", "rm", nil}, {"docker/podman rm*", "docker podman", "container rm", nil},
	{"docker compose rm*", "docker", "compose rm", nil}, {"docker compose rm*", "docker-compose", "", nil},
	{"docker restart*", "docker", "… stop|restart|kill|down", func(u *usage) bool { return !u.call.says("compose") }},
	{"docker compose restart*", "docker", "compose", nil}, {"docker compose restart*", "docker-compose", "", nil}, {"*daemon*", "", "", nil},

	{"Windows destructive delete*", "del erase rd rmdir", "", func(u *usage) bool { return u.call.hasSwitch("/s /q") }},
	{"PowerShell destructive delete*", "remove-item", "", func(u *usage) bool { return u.call.hasSwitch("-recurse -force") }},
	{"remove-item", "remove-item", "", func(u *usage) bool { return u.call.hasSwitch("-recurse -force") }},
	{"Windows cmd destructive*", windowsDeleters, "", func(u *usage) bool { return u.call.Via != nil && u.call.Via.Name == "cmd" }},
	{"Windows PowerShell destructive*", windowsDeleters, "", func(u *usage) bool { return u.call.Via != nil && u.call.Via.Name != "cmd" }},
	{"*taskkill*", "taskkill", "", nil}, {"*[Ss]top-[Pp]rocess*", "stop-process", "", nil}, {"*[Ss]top-[Ss]ervice*", "stop-service", "", nil},
	{"*[Ff]ormat-[Vv]olume*", "format-volume", "", nil}, {"*[Cc]lear-[Dd]isk*", "clear-disk", "", nil}, {"*diskpart*", "diskpart", "", nil},
	{"format drive*", "format format.com", "", nil}, {"wipe free space*", "cipher", "", nil}, {"stop/delete service (sc)", "sc", "", nil},
	{"icacls", "icacls", "", nil}, {"grant Everyone*", "icacls", "… /grant*", nil}, {"reset ACLs*", "icacls", "… /reset", nil},
	{"*vssadmin*", "vssadmin", "", nil}, {"*wbadmin*", "wbadmin", "", nil}, {"*bcdedit*", "bcdedit", "… /set", nil}, {"*(wmic)", "wmic", "", nil},
	{"registry delete*", "reg", "delete", nil}, {"registry write (reg add*", "reg", "add|import|restore|load|unload", nil}, {"*(regedit*", "regedit", "", nil},
	{"*[Rr]emove-[Ii]tem[Pp]roperty*", "remove-itemproperty", "", nil}, {"registry value write*", "set-itemproperty new-itemproperty", "", nil},
	{"access to SSH keys*", "", "", func(u *usage) bool { return u.touchesOnly(".ssh") }},
	{"access to Hermes secrets*", "", "", func(u *usage) bool { return u.touchesOnly("hermes") }},
}

// usage is what a rule has matched.
type usage struct {
	call    *call   // nil for a redirection
	effect  *effect // empty unless the rule has matched an effect
	program string  // its name, if there is no call to go by
}

// keysFor returns those of a rule's keys that covered this very use in Hermes.
func (u *usage) keysFor(keys []string) []string {
	if u.effect == nil {
		u.effect = &effect{Effect: &shell.Effect{}}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return !slices.ContainsFunc(meanings, func(m meaning) bool { return u.isBy(m.programs) && word.Match(word.Glob(m.keys), key) && u.fits(&m) })
	})
}

func (u *usage) isBy(programs string) bool {
	if u.call == nil {
		return programs == "" || programs == ">"
	}
	return programs == "" || u.call.is(programs)
}

func (u *usage) fits(m *meaning) bool {
	return (m.words == "" || u.once(m.words, func() bool { return u.call.says(m.words) })) && (m.test == nil || m.test(u))
}

// startsAtRoot follows Hermes, which goes by rm's first operand, and reads the home as ~.
func (u *usage) startsAtRoot() bool {
	return u.once("at the root", func() bool {
		args := u.call.parse("")
		return strings.HasPrefix(args.Operand(0), "/") && !word.Within(args.Operand(0), u.call.Paths.Home)
	})
}

func (u *usage) recursesFirst() bool {
	return u.once("recursive", func() bool {
		args := getopt.Spec{Ordered: true}.Parse(u.call.Args())
		return args.Has("-r -R --recursive")
	})
}

type question struct {
	*shell.Call
	about string
}

// once remembers an answer about the call, which can have as many effects as it has words.
func (u *usage) once(about string, answer func() bool) bool {
	key := question{u.call.Call, about}
	if _, known := u.call.answers[key]; !known {
		u.call.answers[key] = answer()
	}
	return u.call.answers[key]
}

func (u *usage) inEtc() bool {
	return word.Below(strings.TrimPrefix(u.effect.Path, "/private"), "/etc") || u.effect.Path == "/etc"
}

func (u *usage) inUserFiles() bool {
	if u.effect.Path == "" {
		return false
	}
	below, inHome := strings.CutPrefix(u.effect.Path, u.effect.Paths.Home+"/")
	first, _, _ := strings.Cut(below, "/")
	return inHome && getopt.Listed(".ssh .bashrc .zshrc .profile .bash_profile .zprofile .netrc .pgpass .npmrc .pypirc", first)
}

func (u *usage) isDotenv() bool { return strings.HasPrefix(word.Base(u.effect.Path)+".", ".env.") }

func (u *usage) isMkfs() bool { return u.call != nil && strings.HasPrefix(u.call.Name, "mkfs") }

// isSQL tells a statement from a tool or a library that has the same effect.
func (u *usage) isSQL(verb string) bool {
	if u.call == nil {
		return true
	}
	return u.effect.Target.Text != "" && !u.call.is("redis-cli mysqladmin mariadb-admin") && u.once("SQL "+verb, func() bool {
		return strings.Contains(word.Lower(u.call.text()+" "+u.call.Stdin.Text), verb+" ")
	})
}

// runsFile reports whether the code comes from a file that the command names.
func (u *usage) runsFile() bool {
	return u.call != nil && u.once("a file", func() bool {
		return !u.call.says("-c") && anyWord(u.call.Argv, func(text string) bool { return u.call.survey().written[word.Abs(u.call.Dir, text)] })
	})
}

// survey is what the whole command runs and overwrites.
type survey struct{ programs, written map[string]bool }

func (j *judge) survey() *survey {
	if j.surveyed == nil {
		j.surveyed = &survey{map[string]bool{}, map[string]bool{}}
		for _, c := range j.report.Calls {
			j.surveyed.programs[c.Name] = true
		}
		for i := range j.report.Effects {
			if e := &j.report.Effects[i]; e.Kind == programs.Overwrite && !strings.HasPrefix(e.Path, "/dev/") {
				j.surveyed.written[e.Path] = true
			}
		}
	}
	return j.surveyed
}

// decodesBy reports whether the command has these decoders, and no other.
func (u *usage) decodesBy(decoders string) (found bool) {
	for name := range strings.FieldsSeq("base64 base32 base16 xxd tr openssl") {
		if u.call.survey().programs[name] {
			if found = getopt.Listed(decoders, name); !found {
				break
			}
		}
	}
	return found
}

func (u *usage) asksPgrep() bool {
	return u.call.survey().programs["pgrep"] || u.call.survey().programs["pidof"]
}

func (u *usage) touchesOnly(part string) bool {
	return !anyWord(u.call.Args(), func(arg string) bool { return isWindowsSecret(arg) && !strings.Contains(word.Lower(arg), part) })
}
