package content

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/textfile"
)

// Decode returns a file's text as it reads in an editor: UTF-8 or UTF-16, without a BOM, with LF line ends.
func Decode(data []byte) (string, error) {
	text, err := textfile.Decode(data)
	switch {
	case err != nil:
		return "", errors.New("it is a binary file")
	case !utf8.ValidString(text):
		return "", errors.New("it is not valid UTF-8")
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

// Digest is what a person trusts an exact text by.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// IsContextFile reports whether some agent loads the file at path as instructions.
func IsContextFile(path string) bool {
	base := strings.ToLower(filepath.Base(path))
	return strings.HasSuffix(base, ".mdc") || strings.HasSuffix(base, ".instructions.md") || slices.Contains([]string{
		"agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "soul.md", "hermes.md", ".hermes.md", "skill.md",
		".cursorrules", ".windsurfrules", ".clinerules", "copilot-instructions.md",
	}, base)
}

// FindContextFiles returns the instructions for a session in dir, whose project is root. The first kind found wins.
func FindContextFiles(dir, root string) []string {
	var folders []string // from dir up to root
	for folder := dir; ; folder = filepath.Dir(folder) {
		if folders = append(folders, folder); len(folder) <= len(root) {
			break
		}
	}
	for _, folder := range folders {
		if found := firstOf(folder, ".hermes.md", "HERMES.md"); found != nil {
			return found
		}
	}
	var found []string
	for _, folder := range slices.Backward(folders) {
		found = append(found, firstOf(folder, "AGENTS.override.md", "AGENTS.md", "agents.md")...)
	}
	if found == nil {
		found = firstOf(dir, "CLAUDE.md", "claude.md")
	}
	if found != nil {
		return found
	}
	found = firstOf(dir, ".cursorrules")
	rules, _ := os.ReadDir(filepath.Join(dir, ".cursor", "rules")) // most projects have none
	for _, rule := range rules {
		if strings.HasSuffix(rule.Name(), ".mdc") {
			found = append(found, filepath.Join(dir, ".cursor", "rules", rule.Name()))
		}
	}
	return found
}

func firstOf(dir string, names ...string) []string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return []string{filepath.Join(dir, name)}
		}
	}
	return nil
}

// Shorten keeps the first 70% and the last 20% of limit characters, and says so.
func Shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	runes := []rune(text)
	head, tail := limit*7/10, limit*2/10
	return fmt.Sprintf("%s\n\n[truncated: %d characters left out]\n\n%s", string(runes[:head]), len(runes)-head-tail, string(runes[len(runes)-tail:]))
}
