// Package skills reads skills, which are folders of instructions and scripts, and scans them before they are installed.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/scan/content"
)

// Manifest is the file that makes a folder a skill.
const Manifest = "SKILL.md"

// Skill is what a skill says about itself.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Category    string `json:"category,omitempty"`
	Fault       string `json:"error,omitempty"` // why it cannot be loaded

	External bool `json:"external,omitempty"` // it is not in the home

	Dir             string   `json:"-"`
	Variables       []string `json:"-"`
	CredentialFiles []string `json:"-"`
}

// requirement is written as a string, or as a mapping that names it.
type requirement string

func (r *requirement) UnmarshalYAML(node *yaml.Node) error {
	var entry struct {
		Name     string `yaml:"name"`
		Variable string `yaml:"env_var"`
		Path     string `yaml:"path"`
	}
	if node.Kind == yaml.ScalarNode {
		entry.Name = node.Value
	} else if err := node.Decode(&entry); err != nil {
		return err
	}
	*r = requirement(cmp.Or(entry.Path, entry.Variable, entry.Name))
	return nil
}

// Load reads the skill in dir.
func Load(dir string) (Skill, error) {
	skill := Skill{Name: filepath.Base(filepath.Clean(dir)), Dir: dir}
	text, err := ReadText(filepath.Join(dir, Manifest))
	if err != nil {
		return skill, err
	}
	header, ok := strings.CutPrefix(text, "---\n")
	if !ok {
		return skill, nil
	}
	header, _, _ = strings.Cut(header, "\n---")
	var front struct {
		Name        string        `yaml:"name"`
		Description string        `yaml:"description"`
		Variables   []requirement `yaml:"required_environment_variables"`
		Files       []requirement `yaml:"required_credential_files"`
	}
	if err := yaml.Unmarshal([]byte("\n"+header), &front); err != nil {
		return skill, fmt.Errorf("%s: its front matter: %w", filepath.Join(dir, Manifest), err)
	}
	skill.Name, skill.Description = cmp.Or(front.Name, skill.Name), strings.TrimSpace(front.Description)
	for _, name := range front.Variables {
		skill.Variables = append(skill.Variables, string(name))
	}
	for _, name := range front.Files {
		skill.CredentialFiles = append(skill.CredentialFiles, string(name))
	}
	return skill, nil
}

// ReadText returns the text of a regular file that is small enough to scan.
func ReadText(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := readOpen(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func readOpen(file *os.File) (string, error) {
	switch info, err := file.Stat(); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > content.MaxSize:
		return "", errors.New("it is larger than 16 MiB")
	}
	data, err := io.ReadAll(io.LimitReader(file, content.MaxSize))
	if err != nil {
		return "", err
	}
	return content.Decode(data)
}

// Folder is where a home keeps its skills.
func Folder(home string) string { return filepath.Join(home, "skills") }

// Installed returns a home's skills, in or outside categories. One that cannot be read has a Fault.
// Those in the external folders follow, unless the name is taken.
func Installed(home string, external ...string) []Skill {
	all := find(Folder(home), "", 0)
	for _, dir := range external {
		for _, skill := range find(dir, "", 0) {
			if skill.External = true; !slices.ContainsFunc(all, func(other Skill) bool { return other.Name == skill.Name }) {
				all = append(all, skill)
			}
		}
	}
	return all
}

func find(dir, category string, depth int) []Skill {
	const deepest = 3
	entries, _ := os.ReadDir(dir) // a missing folder, or a plain file, holds none
	var found []Skill
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Type().IsRegular() {
			continue
		}
		skill, err := Load(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			if depth < deepest {
				found = append(found, find(skill.Dir, cmp.Or(category, entry.Name()), depth+1)...)
			}
			continue
		}
		if skill.Category = category; err != nil {
			skill.Fault = display.Plain(err.Error())
		}
		found = append(found, skill)
	}
	return found
}
