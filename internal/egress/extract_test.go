package egress

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

func extract(t *testing.T, contentType, body string, limit int) (Page, error) {
	n := newNetwork(t, httptest.NewServer, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write([]byte(body))
	})
	return Extract(t.Context(), NewClient(n.options()), "http://example.com/docs/page", limit)
}

func TestExtractHTML(t *testing.T) {
	const source = `<title> The
 title </title><style>p{}</style><script>code()</script><h2>Set <em>up</em></h2>
<p>Read  the <a href="../guide">guide</a>, <b>bo</b>ld &amp; <a href="javascript:x()">more</a>.<br>Next<!-- unseen -->
<p hidden>unseen<p style="DISPLAY: none">unseen<ul><li>one<li><li><p>two</ul>
<pre>if a {
	<b>b</b>
}</pre><table><tr><th>k<th>v<tr><td>1<td><img alt="two"></table>`
	want := Page{URL: "http://example.com/docs/page", Title: "The title",
		Text: "## Set up\n\nRead the guide <http://example.com/guide>, bold & more.\nNext\n\n- one\n\n- two\n\n```\nif a {\n\tb\n}\n```\n\nk | v\n1 | two"}
	if got, err := extract(t, "text/html", source, 0); got != want || err != nil {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestExtractDecodes(t *testing.T) {
	late := strings.Repeat("a", 2000) + "é"
	for _, c := range []struct{ contentType, body, want string }{
		{"text/plain; charset=iso-8859-1", "caf\xe9", "café"},
		{"text/html", "<meta charset=shift_jis>\x93\xfa\x96\x7b", "日本"},
		{"text/plain", "\xff\xfeh\x00i\x00", "hi"},
		{"text/plain", "\ufeffhi", "hi"},
		{"text/plain; charset=utf-8", "a\xffb", "a\ufffdb"},
		{"text/html", late, late},
		{"application/json", `{"a": "<b>"}`, `{"a": "<b>"}`},
		{"application/octet-stream", "#!/bin/sh", "#!/bin/sh"},
		{"", "<html><p>sniffed", "sniffed"},
		{"text/html", "", ""},
	} {
		if got, err := extract(t, c.contentType, c.body, 0); got.Text != c.want || err != nil {
			t.Errorf("%+.60v: got %.60q, %v", c, got.Text, err)
		}
	}
}

func TestExtractTruncates(t *testing.T) {
	for limit, want := range map[int]string{2: "日本", 3: "日本語"} {
		if got, err := extract(t, "text/plain", "日本語", limit); got.Text != want || got.Truncated != (limit < 3) || err != nil {
			t.Errorf("limit %d: got %+v, %v", limit, got, err)
		}
	}
	got, err := extract(t, "text/plain", strings.Repeat("語", maxBody/3+9), 0)
	if got.Text != strings.Repeat("語", maxBody/3) || !got.Truncated || err != nil {
		t.Errorf("over the body limit: %d bytes, %v, %v", len(got.Text), got.Truncated, err)
	}
}

func TestExtractErrors(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/pdf", "%PDF-1.7", "binary (application/pdf)"},
		{"image/png", "\x89PNG\r\n\x1a\n", "binary (image/png)"},
		{"text/plain", "\x7fELF\x00\x00", "binary"},
		{"text/html", strings.Repeat("<div>", 100_000), "HTML cannot be read"},
	} {
		if _, err := extract(t, c.contentType, c.body, 0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.contentType, err, c.want)
		}
	}
	n := newNetwork(t, httptest.NewServer, http.NotFound)
	client := NewClient(n.options())
	for url, want := range map[string]urls.Reason{"http://10.0.0.1/": urls.Private, "example.com": urls.Scheme} {
		_, err := Extract(t.Context(), client, url, 0)
		expectRefusal(t, err, want)
	}
	n.expectDialled(t)
	if _, err := Extract(t.Context(), client, "http://example.com", 0); err == nil || err.Error() != "example.com answered 404 Not Found" {
		t.Errorf("got %v", err)
	}
}
