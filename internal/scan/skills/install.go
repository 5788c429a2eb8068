package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/atomicfile"
)

// Installation is the outcome of [Install].
type Installation struct {
	Name      string `json:"name"`
	Trust     Trust  `json:"trust"`
	Installed bool   `json:"installed"`
	Dir       string `json:"dir,omitempty"`
	Report
}

// Install scans the skill in dir and, if its trust admits the verdict, puts it
// in the home. Force lifts a caution, and replaces a skill of the same name.
func Install(home, dir string, trust Trust, force bool, policy *paths.Policy) (Installation, error) {
	skill, err := Load(dir)
	if err != nil {
		return Installation{}, err
	}
	if !filepath.IsLocal(skill.Name) || strings.ContainsAny(skill.Name, `/\`) || strings.HasPrefix(skill.Name, ".") {
		return Installation{}, fmt.Errorf("%q cannot be the name of a skill", skill.Name)
	}
	result := Installation{Name: skill.Name, Trust: trust}
	if result.Report, err = Scan(dir, policy); err != nil || !trust.Admits(result.Verdict, force) {
		return result, err
	}
	target := filepath.Join(Folder(home), skill.Name)
	if _, err := os.Lstat(target); err == nil && !force {
		return result, fmt.Errorf("the skill %s is installed already; --force replaces it", skill.Name)
	}
	if err := atomicfile.MkdirAll(Folder(home), 0o700); err != nil {
		return result, err
	}
	staging, err := os.MkdirTemp(Folder(home), ".install-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(staging)
	fresh := filepath.Join(staging, "new")
	if err := copyFiles(dir, fresh, result.Files); err != nil {
		return result, err
	}
	// The copy is what will run, and the source may have changed since it was read.
	if again, err := Scan(fresh, policy); err != nil || !trust.Admits(again.Verdict, force) {
		result.Report = again
		return result, err
	}
	if err := replace(target, fresh, filepath.Join(staging, "old")); err != nil {
		return result, err
	}
	result.Installed, result.Dir = true, target
	return result, nil
}

// Uninstall deletes the one skill that has a name, or that lies at a path in the skills folder. Of a link, only the link goes.
func Uninstall(home, name string) (Skill, error) {
	var named []Skill
	var places []string
	for _, skill := range Installed(home) {
		place, _ := filepath.Rel(Folder(home), skill.Dir) // it was found there
		if place = filepath.ToSlash(place); place == name {
			named = []Skill{skill}
			break
		} else if skill.Name == name {
			named, places = append(named, skill), append(places, place)
		}
	}
	switch {
	case len(named) == 0:
		return Skill{}, fmt.Errorf("no skill is named %q; herma skills list shows them", name)
	case len(named) > 1:
		return Skill{}, fmt.Errorf("%d skills are named %q; give one of %s", len(named), name, strings.Join(places, ", "))
	}
	folder, _ := filepath.EvalSymlinks(Folder(home)) // both have just been read
	if parent, _ := filepath.EvalSymlinks(filepath.Dir(named[0].Dir)); parent != folder && !strings.HasPrefix(parent, folder+string(filepath.Separator)) {
		return Skill{}, fmt.Errorf("%s lies outside the home, in %s, which a link leads to; herma deletes nothing there", name, parent)
	}
	return named[0], os.RemoveAll(named[0].Dir)
}

func copyFiles(from, to string, names []string) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	for _, name := range names {
		info, err := source.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			continue // the scan has reported it, and it holds nothing to copy
		}
		data, err := source.ReadFile(name)
		if err == nil {
			err = atomicfile.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o755)
		}
		if err == nil {
			err = atomicfile.Write(filepath.Join(to, name), data, info.Mode().Perm()&0o755)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func replace(target, fresh, aside string) error {
	replaces := os.Rename(target, aside) == nil
	err := os.Rename(fresh, target)
	if err != nil && replaces {
		_ = os.Rename(aside, target) // the first error is the cause
	}
	return err
}
