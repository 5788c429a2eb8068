package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/setting"
)

const (
	defaultProfile = "default"
	profilesFolder = "profiles"
	configName     = "config.yaml"
	envName        = ".env"
)

// Home is where Hermes keeps its files.
type Home setting.Home

// Locate finds the active home, which need not exist. A profile that is not
// "" wins over HERMES_HOME and the active_profile file.
func Locate(environ []string, profile string) (Home, error) {
	env := Env{process: environ}
	user, err := userFolder(env)
	if err != nil {
		return Home{}, err
	}
	root := defaultRoot(env, user)
	home := Home{Dir: root, Root: root, User: user, Profile: defaultProfile}
	if named := strings.TrimSpace(env.Get("HERMES_HOME")); named != "" {
		if home.Dir, err = home.absolute(named); err != nil {
			return Home{}, fmt.Errorf("HERMES_HOME: %w", err)
		}
		if parent := filepath.Dir(home.Dir); filepath.Base(parent) == profilesFolder {
			home.Root, home.Profile = filepath.Dir(parent), filepath.Base(home.Dir)
		} else if !strings.HasPrefix(home.Dir, root+string(filepath.Separator)) {
			home.Root = home.Dir
		}
	}
	switch {
	case profile != "":
		return home.withProfile(profile)
	case home.Profile != defaultProfile:
		return home, nil
	}
	return home.withActiveProfile()
}

// Ensure creates the home, private to its owner, unless it exists.
func (h Home) Ensure() error { return atomicfile.MkdirAll(h.Dir, 0o700) }

// ConfigFile is the path of config.yaml.
func (h Home) ConfigFile() string { return filepath.Join(h.Dir, configName) }

// EnvFile is the path of .env.
func (h Home) EnvFile() string { return filepath.Join(h.Dir, envName) }

func (h Home) withActiveProfile() (Home, error) {
	active, err := readFile(filepath.Join(h.Root, "active_profile"))
	if err != nil {
		return Home{}, err
	}
	text, err := active.text()
	if err != nil {
		return Home{}, err
	}
	name := strings.TrimSpace(text)
	if name == "" || name == defaultProfile {
		return h, nil
	}
	if h, err = h.withProfile(name); err != nil {
		return Home{}, position{active.path, 1}.errorf("%v", err)
	}
	return h, nil
}

func (h Home) withProfile(name string) (Home, error) {
	h.Profile = strings.ToLower(name)
	if !validProfile(h.Profile) {
		return Home{}, fmt.Errorf("%q is not a profile name: use up to 64 letters, digits, _ and -, starting with a letter or digit", name)
	}
	h.Dir = h.Root
	if h.Profile != defaultProfile {
		h.Dir = filepath.Join(h.Root, profilesFolder, h.Profile)
	}
	return h, nil
}

func validProfile(name string) bool {
	return len(name) <= 64 && name[0] != '_' && name[0] != '-' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

func defaultRoot(env Env, user string) string {
	if runtime.GOOS != "windows" {
		return filepath.Join(user, ".hermes")
	}
	if local := env.Get("LOCALAPPDATA"); local != "" {
		return filepath.Join(local, "hermes")
	}
	return filepath.Join(user, "AppData", "Local", "hermes")
}

func userFolder(env Env) (string, error) {
	dir := env.Get("HOME")
	if runtime.GOOS == "windows" {
		dir = env.Get("USERPROFILE")
	}
	if dir == "" {
		// Service managers start programs without HOME.
		passwd, _ := os.ReadFile("/etc/passwd")
		dir = passwdHome(string(passwd), os.Getuid())
	}
	if dir == "" {
		return "", errors.New("cannot find the user's home folder: set HOME")
	}
	return filepath.Abs(dir)
}

func passwdHome(passwd string, uid int) string {
	for line := range strings.Lines(passwd) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[2] == strconv.Itoa(uid) {
			return fields[5]
		}
	}
	return ""
}

// ExpandUser replaces a leading ~.
func (h Home) ExpandUser(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		return h.User + rest
	}
	return path
}

// absolute resolves ~, and a relative path against the working directory.
func (h Home) absolute(path string) (string, error) { return filepath.Abs(h.ExpandUser(path)) }

// within resolves ~, and a relative path against the home.
func (h Home) within(path string) (string, error) {
	if path = h.ExpandUser(path); filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	return filepath.Join(h.Dir, path), nil
}

// anchored resolves ~, and refuses a path that could name the wrong thing.
func (h Home) anchored(path string) (string, error) {
	if strings.Contains(path, "${") {
		return "", fmt.Errorf("%q names a variable that is not set", path)
	}
	if path = h.ExpandUser(path); !filepath.IsAbs(path) {
		return "", fmt.Errorf("%q must be an absolute path or start with ~/", path)
	}
	return filepath.Clean(path), nil
}
