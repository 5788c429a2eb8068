package team

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/secrets"
)

// outgoingRequest returns a request as it may leave the machine: without the secrets that are known in its folder, and without a file's text.
func outgoingRequest(home config.Home, request *approval.Request) (*approval.Request, error) {
	cfg, err := config.Load(home, os.Environ())
	if err != nil {
		return nil, err
	}
	sent := request.Redacted(gate.New(cfg, gate.Session{Dir: request.Dir}).Secrets().In(secrets.Source))
	sent.Changes, sent.Shown, sent.Content = "", "", ""
	command := withoutFiles(sent.Tool, sent.Command, false)
	if command != sent.Command || strings.Contains(command, strings.TrimSuffix(secrets.Placeholder, "]")) {
		sent.Command = command
		dropQuotations(sent)
	}
	return sent, nil
}

// dropQuotations is for a command that is not sent whole. A target that is no path can quote it in a form
// that no mask knows, such as lower case. So can what a lasting answer would cover, which is then not offered.
func dropQuotations(request *approval.Request) {
	for i := range request.Findings {
		f := &request.Findings[i]
		if f.Span = (word.Span{}); slices.ContainsFunc(f.Targets, func(target string) bool { return !path.IsAbs(target) || strings.Contains(target, " ") }) {
			f.Targets, request.Offer = nil, policy.Offer{}
		}
	}
}

// mostGrowth bounds how many times longer [outgoingLine] makes a line.
const mostGrowth = 8

// outgoingLine returns a line of the log without a file's text. Its secrets were masked when it was written.
func outgoingLine(line []byte) []byte {
	var entry audit.Entry
	if !bytes.Contains(line, []byte("<<")) && !bytes.Contains(line, []byte(" {")) || json.Unmarshal(line, &entry) != nil {
		return line
	}
	command := withoutFiles(entry.Tool, entry.Command, entry.Cut)
	if command == entry.Command {
		return line
	}
	entry.Command = command
	sent, _ := json.Marshal(entry) // it was read from JSON
	return sent
}

// withoutFiles takes a file's text out of what is shown of a call. A file tool's has none.
func withoutFiles(tool, text string, cut bool) string {
	if tool == string(action.Shell) {
		return withoutDocuments(text, cut)
	} else if arguments, found := strings.CutPrefix(text, tool+" {"); found {
		return tool + " " + withoutTexts("{"+arguments)
	}
	return text
}

func withheld(size int) string { return fmt.Sprintf("[%d B stay on the machine]", size) }

// withoutTexts leaves a tool's arguments their names, numbers and short labels. It ends where they have been cut.
func withoutTexts(arguments string) string {
	const longestLabel = 200
	var out strings.Builder
	in, done := jsontext.NewDecoder(strings.NewReader(arguments), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), 0
	for {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) {
			return out.String()
		} else if err != nil {
			return out.String() + "…"
		}
		source := arguments[done:in.InputOffset()]
		done += len(source)
		within, count := in.StackIndex(in.StackDepth())
		if isName := within == '{' && count%2 == 1; token.Kind() == '"' && !isName {
			if text := token.String(); len(text) > longestLabel || strings.Contains(text, "\n") || namesText(in.StackPointer()) {
				source = source[:strings.IndexByte(source, '"')] + `"` + withheld(len(text)) + `"`
			}
		}
		out.WriteString(source)
	}
}

// namesText reports whether an argument, or the list that it is in, has a name such as content or new_str.
func namesText(at jsontext.Pointer) bool {
	parts := word.Parts(strings.TrimRight(string(at), "/0123456789"))
	return len(parts) > 0 && slices.Contains(strings.Fields(
		"content contents text body data base blob bytes diff patch edit edits source str string line lines old new find search replace replacement"), parts[len(parts)-1])
}

// withoutDocuments empties the here-documents that become a file or patch one. One that is run is part of the command.
func withoutDocuments(command string, cut bool) string {
	first := strings.Index(command, "<<")
	if first < 0 {
		return command
	}
	documents, err := shell.StoredDocuments(command)
	if end := strings.IndexByte(command[first:], '\n'); err != nil && cut && end >= 0 {
		return command[:first+end]
	}
	var out strings.Builder
	done := 0
	for _, document := range documents {
		out.WriteString(command[done:document.Start] + withheld(document.End-document.Start))
		done = document.End
	}
	return out.String() + command[done:]
}
