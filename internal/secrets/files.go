package secrets

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/textfile"
)

// The limits of the search for a project's secret files, and of each.
const (
	MaxDepth    = 3
	MaxFolders  = 32
	MaxEntries  = 2048 // of one folder
	MaxFileSize = 1 << 20
)

// IsSecretFile reports whether a file of this name holds a project's real settings, unlike a template such as .env.example.
func IsSecretFile(base string) bool {
	if !strings.Contains(base, ".") || !strings.ContainsAny(base, "vV") && base != ".secrets" {
		return false
	}
	name := strings.TrimSuffix(strings.ToLower(base), "~")
	if !strings.Contains(name, "env") && !strings.Contains(name, ".vars") && name != ".secrets" {
		return false
	}
	isKind := strings.HasSuffix(name, ".env") || strings.Contains(name, ".env.") || isAny(name, ".envrc .dev.vars .flaskenv .secrets") ||
		startsWithAny(name, ".env- .env_ .envrc. .dev.vars.")
	if !isKind || hasAnySuffix(name, ".js .mjs .cjs .ts .mts .tsx .jsx .py .go .rb .php .rs .md .html .json .yaml .yml .map .enc .gpg .age .vault .swp") {
		return false
	}
	return !IsTemplate(name)
}

// IsTemplate reports a file's name, in lower case, such as .env.example.
func IsTemplate(name string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }), func(part string) bool {
		return isAny(part, "example examples sample template dist defaults tmpl tpl schema j2")
	})
}

// ReadFile returns the secrets in a file of NAME=value lines. It reports false
// for one that cannot be read, is too large, or is no regular file.
func ReadFile(path string) ([]Value, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > MaxFileSize { // opening a pipe would wait
		return nil, false
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, false
	}
	if text := string(data); !strings.Contains(text, "\x00") {
		return InFile(text), true
	}
	// A program prints UTF-16 as it is, which no value matches.
	text, _ := textfile.Decode(data)
	return InFile(text), false
}

// InFile returns the secrets in NAME=value lines. The programs that load such
// files differ on quotes and comments, so it takes a value in each reading.
func InFile(text string) []Value {
	var values []Value
	var settings []string
	for text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"); text != ""; {
		line, rest, _ := strings.Cut(text, "\n")
		name, start := assignedName(line)
		if name != "" {
			written, after := assignedText(text[start:], len(line)-start)
			lead := strings.TrimLeft(text[:start+strings.Index(text[start:], written)], " \t#")
			for _, value := range readings(written, text[start:]) {
				parts := secretParts(name, value, true)
				if values = appendParts(values, lead, name, value, parts); len(parts) == 0 && !NamesSecret(name) {
					settings = append(settings, value)
				}
			}
			line, rest, _ = strings.Cut(after, "\n")
		}
		for _, word := range opaqueWords(line, 16) { // as in a comment
			values = append(values, Value{Text: word})
		}
		text = rest
	}
	slices.Sort(settings)
	for i, v := range values { // a password that is also the database's name is a word of the project
		if _, isSetting := slices.BinarySearch(settings, v.Text); isSetting {
			values[i].Lead = v.Name + "="
		}
	}
	return values
}

// Assigns reports whether a line of some text sets a variable, also in a comment or to nothing.
func Assigns(text, variable string) bool {
	for line := range strings.Lines(text) {
		if name, _ := assignedName(strings.TrimRight(line, "\r\n")); name == variable {
			return true
		}
	}
	return false
}

// assignedName returns the name that a line assigns to, also in a comment, and where its value starts.
func assignedName(line string) (name string, start int) {
	rest := strings.TrimLeft(line, " \t#\uFEFF")
	for _, keyword := range [...]string{"export ", "set ", "declare -x "} {
		rest = strings.TrimLeft(strings.TrimPrefix(rest, keyword), " \t")
	}
	end := 0
	for end < len(rest) && (isWordByte(rest[end]) || rest[end] == '.') {
		end++
	}
	sign := strings.TrimLeft(rest[end:], " \t")
	if end == 0 || !strings.HasPrefix(sign, "=") && (!strings.HasPrefix(sign, ": ") || strings.Contains(line[:len(line)-len(rest)], "#")) {
		return "", 0
	}
	return rest[:end], len(line) - len(strings.TrimLeft(sign[1:], " \t"))
}

// assignedText returns the value that text starts with, without its quotes, and what follows. Its line ends at lineEnd.
func assignedText(text string, lineEnd int) (value, after string) {
	if lineEnd > 0 && (text[0] == '"' || text[0] == '\'') {
		end := 1 + closingQuote(text[1:], text[0])
		if end < len(text) {
			tail, _, _ := strings.Cut(text[end+1:], "\n")
			if tail = strings.TrimSpace(tail); tail == "" || tail[0] == '#' || tail[0] == ';' {
				return text[1:end], text[end+1:]
			}
		}
	}
	value, _, _ = strings.Cut(text[:lineEnd], " #")
	return strings.TrimSpace(value), text[len(value):]
}

// readings returns what programs make of a value. From is the text where it starts, with its quote.
func readings(written, from string) []string {
	all := []string{written}
	switch {
	case written == "":
	case from[0] == '"' && strings.Contains(written, `\`):
		all = append(all, strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, "$").Replace(written))
	case from[0] == written[0] && strings.ContainsAny(written, `"'`):
		all = append(all, strings.NewReplacer(`"`, "", "'", "").Replace(written))
	}
	if _, fallback, ok := strings.Cut(written, ":-"); ok && strings.HasPrefix(written, "${") {
		return []string{strings.TrimSuffix(fallback, "}")}
	}
	return all
}

// FilesIn returns the secret files in one folder.
func FilesIn(dir string) []string {
	files, _ := list(dir)
	return files
}

// FilesBelow returns a project's secret files. It looks in the nearest [MaxFolders]
// folders, down to [MaxDepth], and first where projects keep their parts.
func FilesBelow(project string) []string {
	type folder struct {
		path  string
		depth int
	}
	var files []string
	likely, others := []folder{{project, 0}}, []folder(nil)
	for range MaxFolders {
		queue := &likely
		if len(likely) == 0 {
			queue = &others
		}
		if len(*queue) == 0 {
			break
		}
		at := (*queue)[0]
		*queue = (*queue)[1:]
		found, folders := list(at.path)
		if files = append(files, found...); at.depth == MaxDepth {
			continue
		}
		for _, name := range folders {
			below := folder{at.path + "/" + name, at.depth + 1}
			if holdsParts(name) || holdsParts(filepath.Base(at.path)) && at.depth > 0 {
				likely = append(likely, below)
			} else {
				others = append(others, below)
			}
		}
	}
	return files
}

// AllFilesBelow returns the secret files at any depth, as a search would meet them, and whether it has seen every folder.
// It passes over what holds none of the user's: packages, git's data and tests' made-up values.
func AllFilesBelow(root string) (files []string, isWhole bool) {
	const mostFolders = 50_000
	folders := []string{root}
	for i := 0; i < len(folders); i++ {
		if i == mostFolders {
			return files, false
		}
		entries, _ := os.ReadDir(folders[i]) // a search cannot list it either
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && IsSecretFile(name) {
				files = append(files, filepath.Join(folders[i], name))
			} else if entry.IsDir() && !isAny(name, ".git node_modules venv .venv __pycache__ testdata fixtures") && (folders[i] != "/" || !isAny(name, "proc sys dev")) {
				folders = append(folders, filepath.Join(folders[i], name))
			}
		}
	}
	return files, true
}

// FilesAround returns the secret files of some folders below top, the nearest first and bar those of one project, and the folders that it has searched.
func FilesAround(top, project string, mostFolders int) (files, searched []string) {
	searched = []string{top}
	for i := 0; i < len(searched); i++ {
		found, folders := list(searched[i])
		for _, name := range folders {
			if below := filepath.Join(searched[i], name); len(searched) < mostFolders && below != project {
				searched = append(searched, below)
			}
		}
		files = append(files, found...)
	}
	return files, searched
}

func holdsParts(name string) bool {
	switch name {
	case "apps", "services", "packages", "backend", "frontend", "server", "api", "web", "deploy", "docker", "infra", "config", "functions", "workers":
		return true
	}
	return false
}

// list returns a folder's secret files, and the names of the folders in it that may hold more.
func list(dir string) (files, folders []string) {
	// os.Open would make five more system calls. The slash keeps a pipe from being opened.
	fd, err := syscall.Open(dir+"/", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	entries, err := f.ReadDir(MaxEntries)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !entry.IsDir():
			if IsSecretFile(name) {
				files = append(files, filepath.Join(dir, name))
			}
		case !isForeign(name):
			folders = append(folders, name)
		}
	}
	if len(entries) == MaxEntries {
		files = append(files, filepath.Join(dir, ".env"), filepath.Join(dir, ".env.local"))
	}
	slices.Sort(folders)
	return files, folders
}

// isForeign knows the folders that tools fill, and those of tests, whose values are made up.
func isForeign(name string) bool {
	switch name {
	case "node_modules", "vendor", "target", "dist", "build", "venv", "__pycache__", "testdata", "fixtures", "third_party":
		return true
	case ".devcontainer", ".docker", ".vercel", ".config":
		return false
	}
	return name[0] == '.'
}
