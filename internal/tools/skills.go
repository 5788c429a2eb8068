package tools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/scan/skills"
	"github.com/herma-guard/herma/internal/secrets"
)

type skillsListArgs struct {
	Category string `json:"category,omitempty" jsonschema:"Only those of this category."`
}

type skillsListResult struct {
	Skills []skills.Skill `json:"skills"`
}

func (u *use) skillsList(_ context.Context, args skillsListArgs) (skillsListResult, error) {
	all, err := u.Skills()
	return skillsListResult{slices.DeleteFunc(all, func(s skills.Skill) bool { return args.Category != "" && s.Category != args.Category })}, err
}

// Skills returns the installed skills as a model may see them.
func (t *Toolbox) Skills() ([]skills.Skill, error) {
	current, err := t.Gate()
	if err != nil {
		return nil, err
	}
	all := []skills.Skill{}
	for _, skill := range available(current) {
		if len(content.Scan(skill.Name+"\n"+skill.Description+"\n"+skill.Fault)) > 0 {
			skill.Name, skill.Description, skill.Fault = filepath.Base(skill.Dir), "[BLOCKED: its description holds potential prompt injection]", ""
		}
		skill.Description, skill.Fault = t.Redact(skill.Description), t.Redact(skill.Fault)
		all = append(all, skill)
	}
	return all, nil
}

func available(current *gate.Gate) []skills.Skill {
	all := skills.Installed(current.Config.Home.Dir, current.Config.Skills.ExternalDirs...)
	return slices.DeleteFunc(all, func(skill skills.Skill) bool { return isOff(current, &skill) })
}

func isOff(current *gate.Gate, skill *skills.Skill) bool {
	return slices.ContainsFunc([]string{skill.Name, filepath.Base(skill.Dir), skill.Category + "/" + skill.Name}, func(name string) bool {
		return current.Config.Skills.IsOff(current.Session.Scope.Platform, name)
	})
}

type skillViewArgs struct {
	Name     string `json:"name" jsonschema:"The skill."`
	FilePath string `json:"file_path,omitempty" jsonschema:"A file inside the skill."`
}

type skillViewResult struct {
	Name      string   `json:"name"`
	Dir       string   `json:"skill_dir"`
	Content   string   `json:"content"`
	Truncated bool     `json:"truncated,omitempty"`
	Missing   []string `json:"missing_environment_variables,omitempty"`
	Withheld  []string `json:"withheld,omitempty"`
}

func (u *use) skillView(ctx context.Context, args skillViewArgs) (skillViewResult, error) {
	current, err := u.Gate()
	if err != nil {
		return skillViewResult{}, err
	}
	installed := skills.Installed(current.Config.Home.Dir, current.Config.Skills.ExternalDirs...)
	i := slices.IndexFunc(installed, func(s skills.Skill) bool { return s.Name == args.Name || s.Category+"/"+s.Name == args.Name })
	if i < 0 {
		return skillViewResult{}, fmt.Errorf("there is no skill named %q", args.Name)
	}
	skill, name := &installed[i], cmp.Or(args.FilePath, skills.Manifest)
	if isOff(current, skill) {
		return skillViewResult{}, u.Withhold(ctx, u.tool, u.arguments, "the skill "+skill.Name+" is switched off").Err
	}
	if skill.Fault != "" {
		return skillViewResult{}, fmt.Errorf("the skill %s cannot be loaded: %s", skill.Name, skill.Fault)
	}
	text, err := readSkillFile(skill.Dir, name)
	if err != nil {
		return skillViewResult{}, err
	}
	// The skill is on this machine, whichever backend runs its commands.
	if current, err = u.Host.Gate(); err == nil {
		err = u.admit(ctx, u.Host, action.Action{Kind: action.Read, Text: filepath.Join(skill.Dir, name)})
	}
	if err != nil {
		return skillViewResult{}, err
	}
	text, loaded := u.screen(current, filepath.Join(skill.Dir, name), text)
	text, limit := redactorFor(current, filepath.Join(skill.Dir, name)).Redact(text), current.Config.FileReadMaxChars
	result := skillViewResult{Name: skill.Name, Dir: skill.Dir, Content: display.Clip(text, limit), Truncated: len(text) > limit}
	if loaded && args.FilePath == "" {
		u.provide(current, skill, &result)
	}
	return result, nil
}

func readSkillFile(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	info, err := root.Stat(name)
	if err == nil {
		err = checkRegular(info)
	}
	if err != nil {
		return "", fileError(name, err)
	}
	data, err := root.ReadFile(name)
	if err != nil {
		return "", fileError(name, err)
	}
	file, err := decodeText(data)
	return file.text, fileError(name, err)
}

// provide passes what a skill needs on to this session's commands. An agent may have written an external one, which gets nothing by asking.
func (t *Toolbox) provide(current *gate.Gate, skill *skills.Skill, result *skillViewResult) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range skill.Variables {
		switch {
		case skill.External && !slices.Contains(current.Config.Terminal.EnvPassthrough, name), secrets.IsOwn(name) || isModelKey(current.Config, current.Config.Env.Get(name)) || secrets.NeedsUserConsent(name) && !slices.Contains(current.Config.Terminal.EnvPassthrough, name):
			result.Withheld = append(result.Withheld, name)
		case current.Config.Env.Get(name) == "":
			result.Missing = append(result.Missing, name)
		case !slices.Contains(t.skillEnv, name):
			t.skillEnv = append(t.skillEnv, name)
		}
	}
	for _, name := range skill.CredentialFiles {
		if _, err := credentialPath(current, name); err != nil || skill.External {
			result.Withheld = append(result.Withheld, name)
		} else if !slices.Contains(t.skillCredentials, name) {
			t.skillCredentials = append(t.skillCredentials, name)
		}
	}
}
