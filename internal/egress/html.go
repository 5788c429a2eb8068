package egress

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

const (
	maxTitle = 300
	// maxLink bounds a link and its base, so that the text stays linear in the page.
	maxLink = 1000
)

// htmlText renders what a reader would see, in a light form of Markdown.
func htmlText(source string, base *url.URL) (title, text string, err error) {
	document, err := html.ParseWithOptions(strings.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil {
		return "", "", fmt.Errorf("the page's HTML cannot be read: %w", err)
	}
	r := renderer{base: &url.URL{Scheme: base.Scheme, Host: base.Host}}
	if len(base.Path) <= maxLink {
		r.base.Path = base.Path
	}
	r.node(document)
	title, _ = firstChars(r.title, maxTitle)
	return title, string(bytes.TrimSpace(r.out)), nil
}

type renderer struct {
	base  *url.URL
	title string
	out   []byte
	// What is owed before the next word. Elements without words leave no trace.
	breaks int
	space  bool
	marker string
}

func (r *renderer) node(n *html.Node) {
	switch {
	case n.Type == html.TextNode:
		r.text(n.Data)
	case n.Type == html.DocumentNode:
		r.children(n)
	case n.Type == html.ElementNode && !isHidden(n):
		r.element(n)
	}
}

func (r *renderer) children(n *html.Node) {
	for child := range n.ChildNodes() {
		r.node(child)
	}
}

func (r *renderer) element(n *html.Node) {
	switch n.Data {
	case "title":
		if r.title == "" {
			r.title = strings.Join(strings.Fields(string(verbatim(nil, n))), " ")
		}
	case "h1", "h2", "h3", "h4", "h5", "h6":
		r.block(n, 2, strings.Repeat("#", int(n.Data[1]-'0'))+" ")
	case "p", "ul", "ol", "dl", "table", "blockquote", "figure", "hr":
		r.block(n, 2, "")
	case "li":
		r.block(n, 1, "- ")
	case "br", "div", "tr", "dt", "dd", "section", "article", "main", "header", "footer", "aside", "nav", "form", "details", "summary", "caption", "figcaption", "address":
		r.block(n, 1, "")
	case "td", "th":
		if r.breaks == 0 {
			r.text(" | ")
		}
		r.children(n)
	case "pre":
		r.breaks = 2
		r.word("```\n" + strings.TrimRight(string(verbatim(nil, n)), "\n") + "\n```")
		r.breaks = 2
	case "a":
		r.link(n)
	case "img":
		r.text(attribute(n, "alt"))
	default:
		r.children(n)
	}
}

func (r *renderer) block(n *html.Node, breaks int, marker string) {
	r.breaks = max(r.breaks, breaks)
	if marker != "" {
		r.marker = marker
		defer func() { r.marker = "" }()
	}
	r.children(n)
	r.breaks = max(r.breaks, breaks)
}

func (r *renderer) link(n *html.Node) {
	before := len(r.out)
	r.children(n)
	href := strings.TrimSpace(attribute(n, "href"))
	if len(r.out) == before || href == "" || href[0] == '#' || len(r.out) > maxDecompressed {
		return
	}
	target, err := r.base.Parse(href)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" {
		return
	}
	if address := target.String(); len(address) <= maxLink && !bytes.HasSuffix(r.out, []byte(address)) {
		r.out = append(r.out, " <"+address+">"...)
	}
}

func (r *renderer) text(text string) {
	const spaces = " \t\r\n\f"
	for text != "" {
		end := strings.IndexAny(text, spaces)
		if end < 0 {
			r.word(text)
			return
		}
		if end > 0 {
			r.word(text[:end])
		}
		r.space, text = true, text[end+1:]
	}
}

func (r *renderer) word(word string) {
	if r.breaks > 0 {
		r.out = append(r.out, "\n\n"[:r.breaks]...)
	} else if r.space {
		r.out = append(r.out, ' ')
	}
	r.out = append(append(r.out, r.marker...), word...)
	r.breaks, r.space, r.marker = 0, false, ""
}

// verbatim appends the visible text below n with its white space.
func verbatim(text []byte, n *html.Node) []byte {
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.TextNode:
			text = append(text, child.Data...)
		case child.Type != html.ElementNode || isHidden(child):
		case child.Data == "br":
			text = append(text, '\n')
		default:
			text = verbatim(text, child)
		}
	}
	return text
}

func isHidden(n *html.Node) bool {
	switch n.Data {
	case "script", "style", "template", "svg", "iframe", "noembed", "noframes", "select":
		return true
	}
	for _, a := range n.Attr {
		if a.Key == "hidden" && a.Val != "until-found" {
			return true
		}
	}
	style := strings.ToLower(strings.ReplaceAll(attribute(n, "style"), " ", ""))
	return strings.Contains(style, "display:none") || strings.Contains(style, "visibility:hidden")
}

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}
