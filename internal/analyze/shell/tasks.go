package shell

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// runTask walks a script of the nearest package.json, with its pre and post scripts.
func (c *command) runTask(code *programs.Code) {
	if word.HasHole(code.Task) {
		c.Unclear("the name of the package script is not known")
		return
	}
	manifest := c.findManifest(c.Abs(code.Name.Text))
	if manifest == nil {
		return
	}
	var parsed struct {
		Scripts map[string]string `json:"scripts"`
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(manifest.Content, "\uFEFF")), &parsed); err != nil {
		if word.HasHole(manifest.Content) {
			c.Unclear("the command changes package.json in a way that cannot be followed")
		}
		return // the package manager cannot read it either
	}
	c.st = c.st.movedTo(path.Dir(manifest.Path))
	c.f.reparses = min(c.f.reparses, 1) // tasks call each other more deeply than texts nest; MaxDepth still holds
	for _, name := range []string{"pre" + code.Task, code.Task, "post" + code.Task} {
		text, ok := parsed.Scripts[name]
		if !ok || c.isRunningTask(manifest.Path+name) {
			continue
		}
		if name == code.Task {
			for _, arg := range code.Args {
				text += " " + programs.Quote(strings.ReplaceAll(word.Unglob(arg.Text), word.Hole, word.Some))
			}
		}
		task := c.child()
		task.f.active = &activation{caller: c.f.active, task: manifest.Path + name}
		task.f.lenient = word.HasHole(text) // an unknown argument is quoted, so it is not code
		task.runShell(programs.Code{Text: programs.Stream{Word: word.Word{Text: text}}}, manifest)
	}
}

func (c *command) isRunningTask(task string) bool {
	for a := c.f.active; a != nil; a = a.caller {
		if a.task == task {
			return true
		}
	}
	return false
}

func (c *command) findManifest(dir string) *Script {
	for ; word.IsLiteral(dir) && path.IsAbs(dir); dir = path.Dir(dir) {
		if manifest := c.projectFile(path.Join(dir, "package.json")); manifest != nil || dir == "/" {
			return manifest
		}
	}
	return nil
}

// projectFile returns a file of tasks as the command leaves it, or nil if there is none.
func (c *command) projectFile(name string) *Script {
	content, written := programs.Stream{File: name}, c.w.files[c.key(name)] != nil
	if written {
		content = c.Content(word.Word{Text: name})
	}
	if content.File == "" {
		return &Script{Path: name, Content: content.Text, Written: true}
	}
	if text, ok := c.readScript(content.File, false); ok {
		return &Script{Path: name, Content: text, Written: written}
	}
	return nil
}
