package registry

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/herma-guard/herma/internal/analyze/paths"
)

// Each tool's function adds what its settings name, and reports whether they replace its default.

func (r *Registries) npm() bool {
	m := r.machine
	r.addVariables(func(name string) bool {
		return strings.HasPrefix(name, "NPM_CONFIG_@") && strings.HasSuffix(name, ":REGISTRY")
	})
	isSet := r.addVariables(oneOf("NPM_CONFIG_REGISTRY"))
	user := cmp.Or(m.get("npm_config_userconfig"), m.get("NPM_CONFIG_USERCONFIG"), m.inHome(".npmrc"))
	global := ""
	if node := m.program("node"); node != "" {
		global = filepath.Join(paths.Resolve(node, true), "../../etc/npmrc")
	}
	pnpm := m.inConfig("pnpm/rc")
	for _, file := range []string{global, user, pnpm} {
		for key, value := range assignments(m.read(file), "=") {
			if key == "cafile" {
				r.trust(value)
			} else if key == "registry" || strings.HasSuffix(key, ":registry") {
				isSet = r.add(os.Expand(value, m.get)) && key == "registry" && file != pnpm || isSet
			}
		}
	}
	return isSet
}

func (r *Registries) yarn() bool {
	m := r.machine
	isSet := r.addVariables(oneOf("YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER"))
	for key, value := range assignments(m.read(m.inHome(".yarnrc")), " ") {
		if key == "registry" || strings.HasSuffix(key, ":registry") {
			isSet = r.add(value) && key == "registry" || isSet
		}
	}
	type server struct {
		Address string `yaml:"npmRegistryServer"`
	}
	var settings struct {
		Main   server            `yaml:",inline"`
		Scopes map[string]server `yaml:"npmScopes"`
	}
	if text := m.read(m.inHome(".yarnrc.yml")); text != "" {
		_ = yaml.Unmarshal([]byte(text), &settings) // yarn reports it
	}
	for _, scope := range settings.Scopes {
		r.add(os.Expand(scope.Address, m.get))
	}
	return r.add(os.Expand(settings.Main.Address, m.get)) || isSet
}

func (r *Registries) pip() bool {
	m := r.machine
	r.addVariables(oneOf("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"))
	isSet := r.addVariables(oneOf("PIP_INDEX_URL"))
	files := []string{
		"/etc/pip.conf", "/etc/xdg/pip/pip.conf", m.inHome(".pip/pip.conf"), m.inConfig("pip/pip.conf"),
		m.inHome("Library/Application Support/pip/pip.conf"), m.get("PIP_CONFIG_FILE"),
	}
	if m.get("PIP_CONFIG_FILE") == os.DevNull { // pip then reads none
		files = nil
	}
	for _, file := range files {
		for key, value := range assignments(m.read(file), "=:") {
			if key = strings.ReplaceAll(key, "_", "-"); key == "index-url" || key == "extra-index-url" || key == "find-links" {
				isSet = r.add(value) && key == "index-url" || isSet
			} else if key == "cert" {
				r.trust(value)
			}
		}
	}
	return isSet
}

func (r *Registries) uv() bool {
	m := r.machine
	r.addVariables(oneOf("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"))
	isSet := r.addVariables(oneOf("UV_DEFAULT_INDEX", "UV_INDEX_URL"))
	type indexes struct {
		Main  string   `toml:"index-url"`
		Extra []string `toml:"extra-index-url"`
	}
	for _, file := range []string{"/etc/uv/uv.toml", m.inConfig("uv/uv.toml"), m.get("UV_CONFIG_FILE")} {
		var settings struct {
			indexes
			Pip   indexes
			Index []struct {
				URL     string
				Default bool
			}
		}
		if text := m.read(file); text != "" {
			_ = toml.Unmarshal([]byte(text), &settings) // uv reports it
		}
		r.add(strings.Join(slices.Concat(settings.Extra, settings.Pip.Extra, []string{settings.Pip.Main}), " "))
		isSet = r.add(settings.Main) || isSet
		for _, index := range settings.Index {
			isSet = r.add(index.URL) && index.Default || isSet
		}
	}
	return isSet
}

func (r *Registries) golang() {
	m := r.machine
	if r.addVariables(oneOf("GOPROXY")) {
		return
	}
	for _, file := range []string{cmp.Or(m.get("GOENV"), m.inConfig("go/env")), m.inHome("Library/Application Support/go/env")} {
		for key, value := range assignments(m.read(file), "=") {
			if key == "GOPROXY" {
				r.add(value)
			}
		}
	}
}

func (r *Registries) cargo() (isSet bool) {
	m := r.machine
	r.addVariables(func(name string) bool {
		return strings.HasPrefix(name, "CARGO_REGISTRIES_") && strings.HasSuffix(name, "_INDEX")
	})
	for _, name := range []string{"config", "config.toml"} {
		var settings struct {
			HTTP       struct{ CAInfo string }
			Registries map[string]struct{ Index string }
			Source     map[string]struct {
				Registry    string
				ReplaceWith string `toml:"replace-with"`
			}
		}
		if text := m.read(filepath.Join(cmp.Or(m.get("CARGO_HOME"), m.inHome(".cargo")), name)); text != "" {
			_ = toml.Unmarshal([]byte(text), &settings) // cargo reports it
		}
		for _, registry := range settings.Registries {
			r.add(registry.Index)
		}
		for _, source := range settings.Source {
			r.add(source.Registry)
		}
		r.trust(settings.HTTP.CAInfo)
		isSet = isSet || settings.Source["crates-io"].ReplaceWith != ""
	}
	return isSet
}

func (r *Registries) git() {
	m := r.machine
	for _, file := range []string{"/etc/gitconfig", m.inConfig("git/config"), m.inHome(".gitconfig")} {
		section := ""
		for key, value := range assignments(m.read(file), "=") {
			switch kind, name, _ := strings.Cut(strings.Trim(section, "[]"), " "); {
			case strings.HasPrefix(key, "["):
				section = key
			case strings.EqualFold(key, "sslCAInfo"):
				r.trust(value)
			case strings.EqualFold(key, "proxy") && name != "":
				r.GitProxyKeys = append(r.GitProxyKeys, kind+"."+strings.Trim(name, ` "`)+".proxy")
			}
		}
	}
}

func (r *Registries) trust(name string) {
	name = os.Expand(strings.Trim(name, "\t \"'"), r.machine.get)
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = r.machine.inHome(rest)
	}
	if filepath.IsAbs(name) {
		r.RootFiles = append(r.RootFiles, name)
	}
}

// assignments yields the keys and values of a file of lines. A line that is only an address continues the value before it.
func assignments(text, separators string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		key := ""
		for line := range strings.Lines(text) {
			value := strings.TrimSpace(line)
			if value == "" || value[0] == '#' || value[0] == ';' {
				continue
			}
			if !strings.HasPrefix(value, "http://") && !strings.HasPrefix(value, "https://") {
				end := strings.IndexAny(value+separators, separators)
				key, value = strings.Trim(value[:end], "\t \""), value[min(end+1, len(value)):]
			}
			value, _, _ = strings.Cut(strings.ReplaceAll(value, " ;", " #"), " #")
			if !yield(key, value) {
				return
			}
		}
	}
}
