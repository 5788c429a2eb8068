package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/display"
)

// Note records an event for a caller that has loaded no settings. The next decision rotates the log.
func (h Home) Note(event audit.Event) error {
	return audit.Log{Home: h.Dir, Shipped: h.HasJoined()}.Note(event)
}

// noteChange records that a file which held before holds after.
func noteChange(home Home, before file, after []byte) error {
	changes := changedVariables(before, file{before.path, after})
	if before.path == home.ConfigFile() {
		changes = changedSettings(home, before.data, after)
	}
	if len(changes) == 0 {
		changes = []string{"changed, with no effect on herma's settings"}
	}
	return home.Note(audit.Event{Kind: audit.Config, Detail: filepath.Base(before.path) + ": " + strings.Join(changes, "; ")})
}

// changedVariables gives no value, since any may be a secret.
func changedVariables(before, after file) (changes []string) {
	values := func(f file) map[string]string {
		text, _ := f.text() // what cannot be read defines nothing
		all, _, _ := parseDotenv(f.path, text)
		byName := map[string]string{}
		for _, a := range all {
			byName[a.name] = a.value
		}
		return byName
	}
	old, now := values(before), values(after)
	for name, value := range now {
		if was, set := old[name]; !set || was != value {
			changes = append(changes, name+" was set")
		}
		delete(old, name)
	}
	for name := range old {
		changes = append(changes, name+" was unset")
	}
	slices.Sort(changes)
	return changes
}

func changedSettings(home Home, before, after []byte) (changes []string) {
	old, _, oldErr := loadWith(home, os.Environ(), userConfig, before)
	now, _, err := loadWith(home, os.Environ(), userConfig, after)
	if oldErr != nil || err != nil {
		return []string{"changed, and did not load before or after"}
	}
	redactor := now.Redactor().With(old.SecretValues()...)
	earlier := old.Settings()
	for i, is := range now.Settings() {
		if was := earlier[i]; string(is.Value) != string(was.Value) {
			from, to := differingEnds(redactor.Redact(string(was.Value)), redactor.Redact(string(is.Value)))
			changes = append(changes, fmt.Sprintf("%s from %s to %s", is.Key, from, to))
		}
	}
	return changes
}

// differingEnds drops the start that two long values share, so that an entry added to a list shows.
func differingEnds(a, b string) (string, string) {
	const context, longest = 40, 1000
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same > context {
		a, b = "…"+strings.ToValidUTF8(a[same-context:], ""), "…"+strings.ToValidUTF8(b[same-context:], "")
	}
	return display.Clip(a, longest), display.Clip(b, longest)
}
