package install

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"github.com/tailscale/hujson"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/toolcall"
)

// geminiTrusts reports whether Gemini trusts the project. Elsewhere it drops every hook of its settings, the user's too.
func (m *Machine) geminiTrusts() bool {
	if said := m.getenv("GEMINI_CLI_TRUST_WORKSPACE"); said == "true" || said == "false" {
		return said == "true"
	}
	var settings struct {
		Security struct{ FolderTrust struct{ Enabled *bool } }
	}
	folder := m.folder(toolcall.Gemini)
	if readLoosely(folder+"/settings.json", &settings); settings.Security.FolderTrust.Enabled != nil && !*settings.Security.FolderTrust.Enabled {
		return true
	}
	var levels map[string]string
	readLoosely(cmp.Or(m.getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), folder+"/trustedFolders.json"), &levels)
	longest, trusted := 0, false
	for rule, level := range levels {
		place := rule
		if level == "TRUST_PARENT" {
			place = filepath.Dir(rule)
		}
		if place, _ = filepath.EvalSymlinks(place); place != "" && len(rule) > longest && word.Within(m.Project, place) {
			longest, trusted = len(rule), level == "TRUST_FOLDER" || level == "TRUST_PARENT"
		}
	}
	return trusted
}

// readLoosely decodes JSON with comments. What cannot be read sets nothing.
func readLoosely[T any](path string, into *T) {
	text, _ := read(path)
	if d, err := parseDocument(text); err == nil {
		data, _ := hujson.Standardize(d.value.Pack())
		_ = json.Unmarshal(data, into)
	}
}
