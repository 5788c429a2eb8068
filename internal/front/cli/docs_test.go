//go:build unix

package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"
)

var update = flag.Bool("update", false, "write the generated files in docs again")

const repository = "../../.."

// pages returns the text of each page, by its path in the repository.
func pages(t *testing.T) map[string]string {
	top, _ := filepath.Glob(repository + "/*.md")
	general, _ := filepath.Glob(repository + "/docs/*.md")
	manual, _ := filepath.Glob(repository + "/docs/*/*.md")
	all := map[string]string{}
	for _, path := range slices.Concat(top, general, manual) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[strings.TrimPrefix(path, repository+"/")] = string(text)
	}
	if len(top) == 0 || len(manual) == 0 {
		t.Fatal("no pages were found")
	}
	return all
}

func blocks(page, language string) []string {
	var found []string
	for _, block := range regexp.MustCompile("(?ms)^```(?:"+language+")\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, block[1])
	}
	return found
}

// generated holds a file in docs to what it is made from.
func generated(t *testing.T, name, want string) {
	path := filepath.Join(repository, "docs", name)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if have, _ := os.ReadFile(path); string(have) != want {
		t.Errorf("docs/%s is out of date; run go test ./internal/front/cli -run Docs -update", name)
	}
}

func TestDocsNameRealCommands(t *testing.T) {
	inText, inBlock := regexp.MustCompile("`herma ([^`]+)`"), regexp.MustCompile(`(?m)^(?:\$ )?herma (.*?)(?:\s+#.*)?$`)
	for name, page := range pages(t) {
		lines := slices.Concat(inText.FindAllStringSubmatch(page, -1), inBlock.FindAllStringSubmatch(strings.Join(blocks(page, "sh|console"), ""), -1))
		for _, line := range lines {
			if err := checkUsage(line[1]); err != nil {
				t.Errorf("%s: herma %s: %v", name, line[1], err)
			}
		}
	}
}

// checkUsage finds the command and the flags that a line names, and runs nothing.
func checkUsage(line string) error {
	line, _, _ = strings.Cut(line, " -- ")
	args, err := shell.Fields(strings.NewReplacer("[", "", "]", "", "|", " ", "<", "", ">", "").Replace(line), func(string) string { return "x" })
	if err != nil {
		return err
	}
	root := Commands()
	root.InitDefaultCompletionCmd()
	command, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()
	for i, arg := range rest {
		name, isFlag := strings.CutPrefix(arg, "--")
		if isFlag && name != "" && command.Flag(name) == nil {
			return fmt.Errorf("%s has no flag %s", command.CommandPath(), arg)
		}
		if i == 0 && command.HasSubCommands() && !strings.Contains(command.Use, " ") && arg[0] >= 'a' && arg[0] <= 'z' {
			return fmt.Errorf("%s has no command %s", command.CommandPath(), arg)
		}
	}
	return nil
}

func TestDocsSettingsLoad(t *testing.T) {
	d, placeholder := newDesk(t), regexp.MustCompile(`\$\{\w+\}`)
	for name, page := range pages(t) {
		for _, block := range blocks(page, "yaml") {
			if strings.HasPrefix(block, "  - extends:") {
				continue // a part of a built-in pack
			}
			if strings.HasPrefix(block, "rules:") {
				d.write(filepath.Join(d.home, ".hermes", "rules", "example.yaml"), block)
				if out, err := d.command("rules", "test").CombinedOutput(); err != nil || !strings.Contains(string(out), "examples hold") {
					t.Errorf("%s: %v\n%s\n%s", name, err, block, out)
				}
				continue
			}
			d.write(filepath.Join(d.home, ".hermes", "config.yaml"), placeholder.ReplaceAllString(block, "made-up-value-of-some-length"))
			if out, err := d.command("config", "check").CombinedOutput(); err != nil || strings.Contains(string(out), "warning") {
				t.Errorf("%s: %v\n%s\n%s", name, err, block, out)
			}
		}
	}
}

func TestDocsLinksLead(t *testing.T) {
	all, punctuation := pages(t), regexp.MustCompile(`[^\pL\d _-]`)
	for name, page := range all {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			_, err := os.Stat(filepath.Join(repository, target))
			hasHeading := slices.ContainsFunc(strings.Split(all[target], "\n"), func(line string) bool {
				return strings.HasPrefix(line, "#") && strings.ReplaceAll(strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(line), "")), " ", "-") == link[2]
			})
			if err != nil || link[2] != "" && !hasHeading {
				t.Errorf("%s: the link to %s#%s leads nowhere", name, link[1], link[2])
			}
		}
	}
}

func TestDocsStayShort(t *testing.T) {
	guide, whole := 0, 0
	for name, page := range pages(t) {
		words := len(strings.Fields(page))
		if strings.HasPrefix(name, "docs/guide/") {
			guide += words
		}
		if strings.HasPrefix(name, "docs/") || name == "README.md" {
			whole += words
		}
	}
	if guide == 0 || guide >= 8000 {
		t.Errorf("the guide has %d words, and has to stay under 8,000", guide)
	}
	if whole > 30700 {
		t.Errorf("the docs and the README have %d words, and may have 30,700", whole)
	}
}
