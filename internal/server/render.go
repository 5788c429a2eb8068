package server

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/server/markup"
)

//go:embed templates static
var files embed.FS

// pages are the templates, each with the layout. They are parsed when a server starts, not when herma does.
type pages struct{ byName map[string]*template.Template }

func loadPages() (*pages, error) {
	digests := map[string]string{}
	assets, _ := fs.Glob(files, "static/*") // the pattern is right
	for _, name := range assets {
		data, _ := files.ReadFile(name) // it is embedded
		sum := sha256.Sum256(data)
		digests[path.Base(name)] = base64.StdEncoding.EncodeToString(sum[:])
	}
	layout, err := template.New("layout.html").Funcs(template.FuncMap{
		"text": markup.Text, "line": display.Visible, "clip": display.Clip, "base": path.Base, "count": preview.Count, "number": grouped,
		"unnamed": unnamed, "ending": ending, "changes": markup.Changes, "command": markup.Command, "when": when, "digest": func(name string) string { return digests[name] },
	}).ParseFS(files, "templates/layout.html", "templates/parts.html")
	if err != nil {
		return nil, err
	}
	p := &pages{byName: map[string]*template.Template{}}
	names, _ := fs.Glob(files, "templates/pages/*.html") // as above
	for _, name := range names {
		if p.byName[strings.TrimSuffix(path.Base(name), ".html")], err = template.Must(layout.Clone()).ParseFS(files, name); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// when is a time that the page rewords for its reader: as "ago", as "left", or as a "moment", "hour" or "day" in their zone.
func when(style string, t time.Time) template.HTML {
	return template.HTML(fmt.Sprintf(`<time datetime="%s" data-style="%s">%s</time>`, t.UTC().Format(time.RFC3339), style, t.Local().Format("Jan 2 15:04")))
}

func grouped(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// frame is what the layout needs, around a page's own view.
type frame[T any] struct {
	Page, Section string
	Person        db.Person
	Team          bool
	Token         string
	View          T
}

func render[T any](s *Server, c *call, page string, view T) error {
	return renderAs(s, c, http.StatusOK, page, view)
}

// renderAs reveals hidden characters in the whole page, so that no template can forget to.
func renderAs[T any](s *Server, c *call, status int, page string, view T) error {
	section, _, _ := strings.Cut(strings.TrimPrefix(c.URL.Path, "/"), "/")
	var html strings.Builder
	if err := s.pages.byName[page].Execute(&html, frame[T]{page, section, c.person, s.Home == nil, c.token, view}); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	c.w.WriteHeader(status)
	_, err := io.WriteString(c.w, markup.Reveal(html.String()))
	return err
}

type noticeView struct {
	Title, Message string
	SignIn, ByLink bool
}

func (s *Server) noticePage(c *call, status int, message string) error {
	titles := map[int]string{http.StatusOK: "Signed out", http.StatusUnauthorized: "Sign in", http.StatusNotFound: "Not found", http.StatusForbidden: "Not allowed"}
	view := noticeView{Title: titles[status], Message: message, SignIn: status == http.StatusOK || status == http.StatusUnauthorized, ByLink: s.provider == nil}
	if view.Title == "" {
		view.Title = "That did not work"
	}
	return renderAs(s, c, status, "notice", view)
}

func (s *Server) static(c *call) error {
	c.w.Header().Set("Cache-Control", "max-age=86400") // the address holds the digest
	http.ServeFileFS(c.w, c.Request, files, "static/"+c.PathValue("name"))
	return nil
}

// unnamed reports whether a finding's one target is a path that its detail does not give.
func unnamed(f action.Finding) bool {
	return len(f.Targets) == 1 && path.IsAbs(f.Targets[0]) && !strings.Contains(f.Detail, f.Targets[0])
}
