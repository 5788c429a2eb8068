package registry

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/secrets"
)

const askTimeout = 20 * time.Second

// offline keeps a tool that is only asked a question from fetching anything.
var offline = []string{"GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0", "RUSTUP_AUTO_INSTALL=0", "npm_config_update_notifier=false", "npm_config_logs_max=0", "npm_config_cache=" + os.DevNull}

func (m *Machine) askNPM() urls.Endpoints {
	return endpointsIn(m.ask("npm", "config", "get", "registry"))
}

func (m *Machine) askYarn() urls.Endpoints {
	if found := endpointsIn(m.ask("yarn", "config", "get", "registry")); found != nil {
		return found
	}
	return endpointsIn(m.ask("yarn", "config", "get", "npmRegistryServer"))
}

// askPip also gets the host of the index's files, which no setting names.
func (m *Machine) askPip() urls.Endpoints {
	const script = `from pip._internal.models.index import PyPI as index; print(index.simple_url, "https://" + index.file_storage_domain)`
	return endpointsIn(m.ask("python3", "-I", "-B", "-c", script))
}

// askUV reads uv's help. Only pip knows where that index keeps its files.
func (m *Machine) askUV() urls.Endpoints {
	_, help, _ := strings.Cut(m.ask("uv", "pip", "install", "--help"), "--default-index <")
	_, address, _ := strings.Cut(help, "<")
	address, _, _ = strings.Cut(address, ">")
	found := endpointsIn(address)
	if len(found) > 0 {
		if ofPip := m.askPip(); ofPip.Has(found[0]) {
			return ofPip
		}
	}
	return found
}

func (m *Machine) askGo() urls.Endpoints {
	proxies, checksums, _ := strings.Cut(m.ask("go", "env", "GOPROXY", "GOSUMDB"), "\n")
	if name, _, _ := strings.Cut(strings.TrimSpace(checksums), "+"); strings.Contains(name, ".") && !strings.Contains(checksums, "://") {
		checksums = "https://" + name
	}
	return endpointsIn(proxies + " " + checksums)
}

// askCargo reads the program, which cannot print its default. The index names the host of its files only over the
// network, so the names beside its own are taken too.
func (m *Machine) askCargo() urls.Endpoints {
	program := strings.TrimSpace(m.ask("rustup", "which", "cargo"))
	if program == "" || !m.isTrusted(program) {
		program = m.program("cargo")
	}
	found := endpointsIn(addressAfter(program, "sparse+https://"))
	for _, index := range found {
		if _, parent, _ := strings.Cut(index.Host, "."); strings.Contains(parent, ".") {
			found = append(found, urls.Endpoint{Host: "*." + parent, Port: index.Port})
		}
	}
	return found
}

// addressAfter returns the first address in a file that starts with lead, up to the slash after its host.
func addressAfter(name, lead string) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	const step, overlap = 1 << 20, 300
	window := make([]byte, step+overlap)
	for offset := int64(0); ; offset += step {
		n, err := file.ReadAt(window, offset)
		for _, rest := range bytes.Split(window[:n], []byte(lead))[1:] {
			if host, _, ends := bytes.Cut(rest, []byte("/")); ends && bytes.Contains(host, []byte(".")) && urls.Host(string(host)) == string(host) {
				return lead + string(host)
			}
		}
		if err != nil {
			return ""
		}
	}
}

func (m *Machine) isTrusted(name string) bool {
	return filepath.IsAbs(name) && !isWithin(name, m.Project) && !isWithin(name, m.Writable...)
}

func (m *Machine) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(m.get("PATH")), func(dir string) bool { return !m.isTrusted(dir) })
}

// program finds a tool that a confined program cannot have planted, or returns "".
func (m *Machine) program(name string) string {
	for _, dir := range filepath.SplitList(m.get("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && m.isTrusted(path) {
			return path
		}
	}
	return ""
}

// ask returns what a tool prints, or "". It runs unconfined, so nothing may lead it to a file that can be changed from inside.
func (m *Machine) ask(name string, args ...string) string {
	program := m.program(name)
	if program == "" || isWithin(m.Home, m.Project) {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = string(filepath.Separator), time.Second
	cmd.Env = slices.DeleteFunc(slices.Clone(m.Environ), func(pair string) bool {
		return len(secrets.InEnvironment([]string{pair})) > 0 ||
			slices.ContainsFunc(append([]string{m.Project}, m.Writable...), func(dir string) bool { return dir != "" && strings.Contains(pair, dir) })
	})
	cmd.Env = slices.Concat(cmd.Env, offline, []string{"HOME=" + m.Home, "PATH=" + strings.Join(m.searchPath(), string(filepath.ListSeparator))})
	for variable, folder := range map[string]string{"XDG_CONFIG_HOME": ".config", "RUSTUP_HOME": ".rustup"} {
		if _, err := os.Stat(filepath.Join(m.Home, folder)); err != nil && m.get(variable) == "" {
			cmd.Env = append(cmd.Env, variable+"="+os.DevNull) // or the tool would make the folder
		}
	}
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return string(output)
}
