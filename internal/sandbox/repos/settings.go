package repos

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
)

// Git reads and edits settings with git itself, so that no text can mean one thing here and another there.
type Git struct {
	Program string // out of the confined program's reach
	Scratch string // a folder that is too
}

// settings holds the values of each key, as git spells it.
type settings map[string][]string

func (g Git) config(input string, args ...string) (string, error) {
	cmd := exec.Command(g.Program, append([]string{"config", "--no-includes", "--file"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = "/", []string{"GIT_CONFIG_NOSYSTEM=1"}, strings.NewReader(input)
	detach(cmd)
	out, err := cmd.Output()
	return string(out), err
}

func (g Git) list(text string) (settings, error) {
	found := settings{}
	if text == "" {
		return found, nil
	}
	out, err := g.config(text, "-", "--null", "--list")
	for entry := range strings.SplitSeq(out, "\x00") {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		if key != "" {
			found[key] = append(found[key], value)
		}
	}
	return found, err
}

// edit returns a file's text with some keys given other values, or none.
func (g Git) edit(text string, changes settings) (string, error) {
	const mostChanges, wasNotSet = 1000, 5 // each costs a process; git's exit status
	if len(slices.Concat(slices.Collect(maps.Values(changes))...))+len(changes) > mostChanges {
		return "", errors.New("too many settings have changed at once")
	}
	if err := os.MkdirAll(g.Scratch, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(g.Scratch, "config-")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	err = errors.Join(err, file.Close())
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		_, failure := g.config("", file.Name(), "--unset-all", "--", key)
		if exit, ok := errors.AsType[*exec.ExitError](failure); !ok || exit.ExitCode() != wasNotSet {
			err = errors.Join(err, failure)
		}
		for _, value := range changes[key] {
			_, failure := g.config("", file.Name(), "--add", "--", key, value)
			err = errors.Join(err, failure)
		}
	}
	edited, failure := os.ReadFile(file.Name())
	return string(edited), errors.Join(err, failure)
}

// since returns the keys that differ from an earlier state. One that has gone has no values.
func (s settings) since(before settings) settings {
	changes := settings{}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(s)), maps.Keys(before)) {
		if !slices.Equal(s[key], before[key]) {
			changes[key] = s[key]
		}
	}
	return changes
}

// plainKeys name no program, file or host, bar a submodule's update that starts with a "!". They are listed by section, with a dot if it has subsections.
var plainKeys = map[string]string{
	"core": "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks autocrlf eol safecrlf quotepath " +
		"whitespace longpaths sparsecheckout sparsecheckoutcone untrackedcache commitgraph compression abbrev commentchar preloadindex sharedrepository",
	"extensions": "objectformat refstorage worktreeconfig relativeworktrees partialclone",
	"user":       "name email useconfigonly", "author": "name email", "committer": "name email",
	"branch":  "autosetupmerge autosetuprebase sort",
	"branch.": "merge rebase description vscode-merge-base gh-merge-base github-pr-owner-number github-pr-base-branch",
	"remote.": "fetch tagopt prune prunetags promisor partialclonefilter skipdefaultupdate followremotehead gh-resolved",
	"pull":    "rebase ff", "push": "default autosetupremote followtags", "fetch": "prune prunetags writecommitgraph",
	"merge": "ff conflictstyle autostash log", "rebase": "autostash autosquash updaterefs", "rerere": "enabled autoupdate",
	"diff": "algorithm renames colormoved mnemonicprefix", "commit": "verbose cleanup gpgsign", "status": "short branch", "log": "date decorate follow",
	"init": "defaultbranch", "index": "sparse version threads", "gc": "auto autodetach", "maintenance": "auto", "tag": "sort gpgsign",
	"submodule": "active recurse", "submodule.": "active branch update shallow ignore", "lfs": "repositoryformatversion", "lfs.": "access locksverify",
	"blame": "ignorerevsfile", "http": "postbuffer", "receive": "denynonfastforwards", "feature": "manyfiles", "protocol": "version",
	"advice": "*", "color": "*", "color.": "*", "column": "*", "gui": "wmstate geometry",
}

// split returns a key's section, as in plainKeys, and its name.
func split(key string) (section, name string) {
	section, rest, _ := strings.Cut(key, ".")
	if strings.Contains(rest, ".") {
		section += "."
	}
	return section, strings.TrimPrefix(path.Ext(key), ".")
}

func isPlainKey(key string) bool {
	section, name := split(key)
	return plainKeys[section] == "*" || getopt.Listed(plainKeys[section], name) || isAddressKey(key)
}

func isAddressKey(key string) bool {
	section, name := split(key)
	return getopt.Listed("remote.url remote.pushurl submodule.url branch.remote branch.pushremote", section+name) || key == "remote.pushdefault"
}

// isPlain reports whether a setting cannot have git run anything.
func isPlain(key, value string) bool {
	if !isAddressKey(key) {
		return isPlainKey(key) && (!strings.HasSuffix(key, ".update") || !strings.HasPrefix(value, "!"))
	}
	// A push to a folder runs that folder's hooks, and any other scheme starts a helper.
	if scheme, _, ok := strings.Cut(value, "://"); ok {
		return getopt.Listed("https http ssh git", scheme)
	}
	host, _, _ := strings.Cut(value, ":")
	return value != ".." && !strings.Contains(host, "/") && !strings.Contains(value, "::") && !strings.HasPrefix(value, "-") && !strings.HasPrefix(value, "~")
}
