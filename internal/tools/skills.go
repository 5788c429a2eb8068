package tools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/scan/skills"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/tools/gate"
)

type skillsListArgs struct {
	Category string `json:"category"`
}

type skillsListResult struct {
	Skills []skills.Skill `json:"skills"`
}

func (g *Guard) skillsList(_ context.Context, args skillsListArgs) (skillsListResult, error) {
	current, err := g.Gate()
	if err != nil {
		return skillsListResult{}, err
	}
	result := skillsListResult{Skills: []skills.Skill{}}
	for _, skill := range skills.Installed(current.Config.Home.Dir) {
		if len(content.Scan(skill.Name+"\n"+skill.Description+"\n"+skill.Fault)) > 0 {
			skill.Name, skill.Description, skill.Fault = filepath.Base(skill.Dir), "[BLOCKED: its description holds potential prompt injection]", ""
		}
		skill.Description, skill.Fault = g.Redact(skill.Description), g.Redact(skill.Fault)
		if args.Category == "" || skill.Category == args.Category {
			result.Skills = append(result.Skills, skill)
		}
	}
	return result, nil
}

type skillViewArgs struct {
	Name     string `json:"name"`
	FilePath string `json:"file_path"`
}

type skillViewResult struct {
	Name      string   `json:"name"`
	Dir       string   `json:"skill_dir"`
	Content   string   `json:"content"`
	Truncated bool     `json:"truncated,omitempty"`
	Missing   []string `json:"missing_environment_variables,omitempty"`
	Withheld  []string `json:"withheld,omitempty"`
}

func (g *Guard) skillView(ctx context.Context, args skillViewArgs) (skillViewResult, error) {
	current, err := g.Gate()
	if err != nil {
		return skillViewResult{}, err
	}
	installed := skills.Installed(current.Config.Home.Dir)
	i := slices.IndexFunc(installed, func(s skills.Skill) bool { return s.Name == args.Name || s.Category+"/"+s.Name == args.Name })
	if i < 0 {
		return skillViewResult{}, fmt.Errorf("there is no skill named %q", args.Name)
	}
	skill, name := &installed[i], cmp.Or(args.FilePath, skills.Manifest)
	if skill.Fault != "" {
		return skillViewResult{}, fmt.Errorf("the skill %s cannot be loaded: %s", skill.Name, skill.Fault)
	}
	text, err := readSkillFile(skill.Dir, name)
	if err != nil {
		return skillViewResult{}, err
	}
	// The skill is on this machine, whichever backend runs its commands.
	host := g.OnHost()
	if current, err = host.Gate(); err == nil {
		_, err = host.allow(ctx, current, gate.Action{Kind: gate.Read, Text: filepath.Join(skill.Dir, name)})
	}
	if err != nil {
		return skillViewResult{}, err
	}
	text, loaded := g.screen(current, filepath.Join(skill.Dir, name), text)
	text, limit := redactorFor(current, filepath.Join(skill.Dir, name)).Redact(text), current.Config.FileReadMaxChars
	result := skillViewResult{Name: skill.Name, Dir: skill.Dir, Content: display.Clip(text, limit), Truncated: len(text) > limit}
	if loaded && args.FilePath == "" {
		g.provide(current, skill, &result)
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

// provide passes what a skill needs on to this session's commands.
func (g *Guard) provide(current *gate.Gate, skill *skills.Skill, result *skillViewResult) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range skill.Variables {
		switch {
		case secrets.IsOwn(name) || isModelKey(current.Config, current.Config.Env.Get(name)) || secrets.NeedsUserConsent(name) && !slices.Contains(current.Config.Terminal.EnvPassthrough, name):
			result.Withheld = append(result.Withheld, name)
		case current.Config.Env.Get(name) == "":
			result.Missing = append(result.Missing, name)
		case !slices.Contains(g.skillEnv, name):
			g.skillEnv = append(g.skillEnv, name)
		}
	}
	for _, name := range skill.CredentialFiles {
		if _, err := credentialPath(current, name); err != nil {
			result.Withheld = append(result.Withheld, name)
		} else if !slices.Contains(g.skillCredentials, name) {
			g.skillCredentials = append(g.skillCredentials, name)
		}
	}
}
