package cron

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/scan/content"
)

// screen refuses a job that holds a prompt injection, or that would stop the gateway which runs it.
func screen(cfg *config.Config, job *Job) error {
	if hits := content.Scan(job.Prompt); len(hits) > 0 {
		return fmt.Errorf("BLOCKED: line %d of the prompt %s (%s)", hits[0].Line, hits[0].Reason, hits[0].ID)
	}
	commands := mentionedCommands(job.Prompt)
	if job.Script != "" {
		path, err := scriptPath(cfg, job.Script)
		if err != nil {
			return err
		}
		commands = append(commands, interpreter(path)+" "+programs.Quote(path))
	}
	// Nothing is asked now: each of its calls is decided again when it runs.
	asGateway := gate.New(cfg, gate.Session{Dir: cmp.Or(job.Workdir, cfg.Home.User), InGateway: true, Yolo: true})
	for _, command := range commands {
		decision, err := asGateway.Decide(context.Background(), action.Command(command), nil)
		if err != nil {
			return err
		}
		if action.AnyHas(decision.All(), action.EndsGateway) {
			return fmt.Errorf("BLOCKED: the job would stop or restart the gateway that runs it: %s", command)
		}
	}
	return nil
}

// mentionedCommands picks out of prose what could be a command that manages a service.
func mentionedCommands(prose string) []string {
	const longest = 6 // words
	var commands []string
	prose = strings.NewReplacer("\\\n", "", `"`, "", "'", "", `\`, "").Replace(strings.ToLower(prose))
	for line := range strings.Lines(prose) {
		words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("`;,&|()<>*!?", r) })
		for i, word := range words {
			program := filepath.Base(word)
			switch program {
			case "herma":
				program = "hermes"
			case "hermes", "systemctl", "launchctl", "pkill", "killall", "service":
			default:
				continue
			}
			for _, argument := range words[i+1 : min(len(words), i+longest)] {
				program += " " + programs.Quote(strings.TrimRight(argument, ".:"))
			}
			commands = append(commands, program)
		}
	}
	return commands
}

// scriptPath follows links, and insists on a file inside the scripts folder, which no tool may write.
func scriptPath(cfg *config.Config, name string) (string, error) {
	folder := filepath.Join(cfg.Home.Dir, "scripts")
	path := name
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		path = filepath.Join(cfg.Home.User, rest)
	} else if !filepath.IsAbs(name) {
		path = filepath.Join(folder, name)
	}
	root, rootErr := filepath.EvalSymlinks(folder)
	path, pathErr := filepath.EvalSymlinks(path)
	inside, relErr := filepath.Rel(root, path)
	info, statErr := os.Stat(path)
	if cmp.Or(rootErr, pathErr, relErr, statErr) != nil || !filepath.IsLocal(inside) || !info.Mode().IsRegular() {
		return "", fmt.Errorf("the script %q is not a file inside %s", name, folder)
	}
	return path, nil
}

func interpreter(path string) string {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".sh" || extension == ".bash" {
		return "bash"
	}
	return "python3"
}
