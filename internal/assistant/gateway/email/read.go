package email

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // for mail that is not UTF-8
	"github.com/emersion/go-message/mail"
	"golang.org/x/net/html"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const maxParts = 100

// unproven is why a mail's sender is not believed.
type unproven struct{ error }

// read turns a mail into a message, or says why it is dropped.
func (a *Adapter) read(raw []byte) (m platform.Message, err error) {
	reader, err := mail.CreateReader(bytes.NewReader(raw))
	if err != nil && !message.IsUnknownCharset(err) {
		return m, errors.New("its header cannot be read")
	}
	from, err := sender(reader.Header)
	if err != nil {
		return m, err
	}
	m = platform.Message{Chat: platform.Chat{Platform: Name, ID: from.Address}, From: platform.User{ID: from.Address, Name: clip(from.Name)}, Direct: true}
	if strings.EqualFold(from.Address, a.address) || automated(reader.Header, from.Address) {
		return m, errors.New("it is automated")
	}
	if err := a.senders.authenticate(reader.Header, from.Address); err != nil {
		return m, unproven{err}
	}
	// A fault in either leaves it empty, or undecoded.
	id, _ := reader.Header.MessageID()
	subject, _ := reader.Header.Subject()
	m.ID, m.Subject = clip(id), clip(subject)
	if m.Text, m.Media, err = body(reader); err != nil {
		return m, fmt.Errorf("its body cannot be read: %w", err)
	}
	if m.Text+m.Subject == "" && len(m.Media) == 0 {
		return m, errors.New("it is empty")
	}
	return m, nil
}

// clip makes a header's text one short line, in memory of its own.
func clip(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxHeaderBytes)], ""))
}

func body(reader *mail.Reader) (text string, media []platform.Media, err error) {
	var plain, rich string
	for range maxParts + 1 {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return withoutQuote(cmp.Or(plain, visible(rich))), media, nil
		} else if err != nil && (part == nil || !message.IsUnknownCharset(err)) {
			return "", nil, err
		}
		data, err := io.ReadAll(part.Body)
		if err != nil {
			return "", nil, err
		}
		switch kind, name, inline := describe(part); {
		case inline && plain == "" && (kind == "text/plain" || kind == ""):
			plain = string(data)
		case inline && rich == "" && kind == "text/html":
			rich = string(data)
		default:
			media = append(media, platform.Media{Name: name, MIME: kind, Size: int64(len(data)), Data: data})
		}
	}
	return "", nil, fmt.Errorf("it has over %d parts", maxParts)
}

func describe(part *mail.Part) (kind, name string, inline bool) {
	switch h := part.Header.(type) {
	case *mail.InlineHeader:
		kind, _, _ = h.ContentType()
		return kind, "", true
	case *mail.AttachmentHeader:
		kind, _, _ = h.ContentType()
		name, _ = h.Filename()
	}
	return kind, name, false
}

// visible is the text of HTML, with "> " before what it quotes.
func visible(source string) string {
	var out strings.Builder
	tokens, hidden, quotes := html.NewTokenizer(strings.NewReader(source)), false, 0
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken && !hidden {
			text := string(tokens.Text())
			if quotes > 0 {
				text = "> " + strings.ReplaceAll(text, "\n", " ")
			}
			out.WriteString(text)
			continue
		}
		switch tag, _ := tokens.TagName(); string(tag) {
		case "script", "style", "title":
			hidden = kind == html.StartTagToken
		case "blockquote":
			if quotes++; kind == html.EndTagToken {
				quotes = max(0, quotes-2)
			}
			fallthrough
		case "br", "p", "div", "li", "tr":
			out.WriteByte('\n')
		}
	}
	return out.String()
}

// withoutQuote takes off the signature and the quoted mail at the end, so that
// a reply of "yes" is only that.
func withoutQuote(text string) string {
	text = "\n" + strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n")
	for _, divider := range []string{"\n-- \n", "\n-----Original Message-----", "\n________________________________\nFrom:"} {
		text, _, _ = strings.Cut(text, divider)
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	end := len(lines)
	for end > 0 && (strings.HasPrefix(lines[end-1], ">") || strings.TrimSpace(lines[end-1]) == "") {
		end--
	}
	if end == len(lines) || end == 0 || !strings.HasSuffix(strings.TrimSpace(lines[end-1]), "wrote:") {
		return strings.Join(lines, "\n") // A quote with no "On … wrote:" is part of what was said.
	}
	if end--; end > 0 && !strings.HasPrefix(lines[end], "On ") && strings.HasPrefix(lines[end-1], "On ") {
		end--
	}
	return strings.TrimSpace(strings.Join(lines[:end], "\n"))
}
