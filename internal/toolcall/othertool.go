package toolcall

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// MaxArguments is how many commands, URLs and paths one call to an MCP tool may hold.
const MaxArguments = 1000

// ToServer reads a call to a tool of an MCP server that herma has started
// itself, in dir and with environ. With no dir, relative paths are not read.
func ToServer(server, tool string, arguments []byte, dir string, environ []string) (*action.Call, error) {
	r := &reader{dir: dir, environ: environ}
	r.Server, r.Tool = server, tool
	r.otherTool(r.arguments(fields{"arguments": arguments}, "arguments"))
	return &r.Call, r.err
}

// knowsServerDir is false under an agent, which may start its servers anywhere.
func (r *reader) knowsServerDir() bool { return r.Agent == "" && r.dir != "" }

// otherTool reads a tool that herma does not know, such as an MCP server's, by
// the names and the shapes of its arguments, however deep they lie.
func (r *reader) otherTool(args fields) {
	if r.Opaque = true; len(args) == 0 {
		return
	}
	var tree map[string]any
	decoder := json.NewDecoder(strings.NewReader(args.String()))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		r.fail("the arguments of %s cannot be read: %w", r.Tool, err)
	}
	r.argument("", tree)
	if len(r.Actions) > MaxArguments {
		r.fail("the call to %s holds over %d commands, URLs and paths", r.Tool, MaxArguments)
	}
}

// argument takes the last word of a value's name: url for imageUrl or image_url.
func (r *reader) argument(name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		r.namedArguments(value)
	case []any:
		if argv, ok := quoted(value); ok && namesCommand(name) && name != "commands" {
			r.shell(argv)
			return
		}
		for _, item := range value {
			r.argument(name, item)
		}
	case string:
		r.textArgument(name, value)
	}
}

func (r *reader) namedArguments(object map[string]any) {
	outerDir, outerObject := r.dir, r.beside
	defer func() { r.dir, r.beside = outerDir, outerObject }()
	r.beside = object
	for _, key := range []string{"cwd", "workdir", "working_directory", "workingDirectory"} {
		if dir, ok := object[key].(string); ok {
			r.enter(dir)
			break
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value, name := object[key], lastWord(key)
		if oneOf(name, "path paths file files filename filepath directory dir") {
			name = cmp.Or(roleOf(key), name)
		}
		if program, ok := value.(string); ok && namesCommand(name) {
			list, _ := object["args"].([]any)
			if args, ok := quoted(list); ok {
				value = program + " " + args
			}
		}
		r.argument(name, value)
	}
}

func (r *reader) textArgument(name, text string) {
	text = strings.TrimSpace(text)
	isPath := strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/")
	switch {
	case text == "":
	case namesCommand(name):
		r.shell(text)
	case oneOf(name, "code script") && (!isPath || strings.ContainsFunc(text, unicode.IsSpace)):
		r.program(text)
	case r.isSQL(name, text):
		r.code(r.sqlDialect(), text)
	case oneOf(name, "url urls uri uris href") && !isPath:
		if scheme(text) == "" && !strings.ContainsAny(text[:1], ".#?") {
			text = "http://" + text // as a browser takes it
		}
		r.address(text)
	case isPath && oneOf(name, "url path paths file files filename filepath directory dir source destination project"):
		r.pathArgument(name, text)
	case !strings.ContainsFunc(text, unicode.IsSpace) && strings.HasPrefix(text[len(scheme(text)):], "://"):
		r.address(text)
	case r.knowsServerDir() && oneOf(name, "path paths file files filename filepath directory dir source destination") && !strings.Contains(text, "\n"):
		r.pathArgument(name, text)
	}
}

// pathArgument goes by the tool's name to tell a write from a read.
func (r *reader) pathArgument(name, path string) {
	says := func(verbs string) bool {
		return slices.ContainsFunc(word.Parts(r.Tool), func(part string) bool { return oneOf(part, verbs) })
	}
	// In delete_file or fs_delete the path goes; in delete_lines or move_function it is only edited.
	takesAway := func(verbs string) bool {
		all := word.Parts(r.Tool)
		i := slices.IndexFunc(all, func(part string) bool { return oneOf(part, verbs) })
		return i >= 0 && (i == len(all)-1 || slices.ContainsFunc(all[i+1:], func(part string) bool {
			return oneOf(part, "file files directory directories dir folder folders path paths item tree recursive recursively")
		}))
	}
	switch {
	case name == "project":
		r.read(path)
	case takesAway("delete remove unlink rm rmdir"):
		r.remove(path)
	case takesAway("move rename") && name != "destination":
		r.add(action.Action{Kind: action.Delete, Text: path, Moves: true, Result: emptied})
	case says("write edit create append save copy") && name != "source" && name != "url", says("move rename delete remove"):
		r.writeBeside(path, says("append") || r.beside["mode"] == "append")
	default:
		r.read(path)
	}
}

// roleOf tells from a name such as source_path or repoDir what a path is to its tool, or returns "".
func roleOf(key string) string {
	switch first := word.Parts(key)[0]; {
	case oneOf(first, "source src from old"):
		return "source"
	case oneOf(first, "destination dest dst to new"):
		return "destination"
	case oneOf(first, "repo repository project workspace root base working"):
		return "project"
	}
	return ""
}

// writeBeside takes what is written to a path from the arguments next to it.
func (r *reader) writeBeside(path string, appends bool) {
	text := func(object map[string]any, keys ...string) (string, bool) {
		for _, key := range keys {
			if value, ok := object[key].(string); ok {
				return value, true
			}
		}
		return "", false
	}
	edits, _ := r.beside["edits"].([]any)
	var steps []replacement
	for _, item := range append(edits, r.beside) {
		object, _ := item.(map[string]any)
		old, _ := text(object, "oldText", "old_text", "old_string", "old_str")
		if replacing, ok := text(object, "newText", "new_text", "new_string", "new_str"); ok && old != "" {
			steps = append(steps, replacement{old: old, new: replacing})
		}
	}
	switch content, given := text(r.beside, "content", "contents", "text", "file_text"); {
	case len(steps) > 0:
		r.edit(path, steps...)
	case given && !appends:
		r.write(path, content)
	case given:
		r.change(path, content)
	default:
		r.change(path, string(r.Arguments))
	}
}

// address fetches a URL of the web, and reads one of a file. Any other, such
// as about:blank or a database's, means something only to its tool.
func (r *reader) address(text string) {
	text = strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(text) // as a browser does
	for scheme(text) == "view-source" {
		text = text[len("view-source:"):]
	}
	switch name := scheme(text); name {
	case "http", "https":
		r.fetch(text)
	case "ws", "wss", "ftp":
		r.fetch("http" + text[len(name):])
	case "file":
		parsed, err := url.Parse(strings.ReplaceAll(text, `\`, "/"))
		if err != nil {
			r.fail("a file URL is not well formed")
			return
		}
		r.read("/" + strings.TrimPrefix(parsed.Path+parsed.Opaque, "/"))
	}
}

// scheme returns a URL's scheme in lower case, or "" for a host with a port or for no URL at all.
func scheme(text string) string {
	end := strings.IndexFunc(text, func(c rune) bool { return !isLetter(c) && !strings.ContainsRune("0123456789+-", c) })
	if end <= 0 || text[end] != ':' {
		return ""
	}
	port, _, _ := strings.Cut(text[end+1:], "/")
	if port != "" && strings.Trim(port, "0123456789") == "" && !oneOf(strings.ToLower(text[:end]), "http https") {
		return ""
	}
	return strings.ToLower(text[:end])
}

func namesCommand(name string) bool { return oneOf(name, "command commands cmd commandline cmdline") }

// quoted writes a list of strings as a command.
func quoted(list []any) (command string, ok bool) {
	argv := make([]string, len(list))
	for i, item := range list {
		text, ok := item.(string)
		if !ok {
			return "", false
		}
		argv[i] = programs.Quote(text)
	}
	return strings.Join(argv, " "), len(list) > 0
}

func lastWord(name string) string {
	all := word.Parts(name)
	switch n := len(all); {
	case n == 0:
		return ""
	case n > 1 && all[n-1] == "line", n > 1 && all[n-1] == "name":
		return all[n-2] + all[n-1]
	}
	return all[len(all)-1]
}

func oneOf(text, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == text {
			return true
		}
	}
	return false
}

func isLetter(c rune) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
