package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

const userAgent = "herma"

// Page is the text of a web page. It is as untrusted as the site.
type Page struct {
	URL       string // after redirects
	Title     string
	Text      string
	Truncated bool // Text is only the beginning
}

// ErrMalformed says that no request could be made of a URL, so that the client never saw it.
var ErrMalformed = errors.New("the URL is not well formed")

// Extract fetches a URL with a client from NewClient, and returns at most
// charLimit characters of its text, or all of it if charLimit is 0.
func Extract(ctx context.Context, client *http.Client, rawURL string, charLimit int) (Page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return Page{}, ErrMalformed
	}
	request.Header.Set("Accept", "text/html, text/*;q=0.9, */*;q=0.5")
	answer, err := fetch(client, request)
	if err != nil && (!errors.Is(err, ErrTooLarge) || len(answer.body) == 0) {
		return Page{}, err
	}
	cut := err != nil
	if answer.status < 200 || answer.status > 299 {
		return Page{}, answer.statusError()
	}
	page, err := readPage(answer)
	page.Text, page.Truncated = firstChars(page.Text, charLimit)
	page.Truncated = page.Truncated || cut
	return page, err
}

// reply is a response that has been read.
type reply struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
}

func (r reply) statusError() error {
	return fmt.Errorf("%s answered %d %s", r.url.Hostname(), r.status, http.StatusText(r.status))
}

// fetch returns what it read even on an error. Its errors leave the URL out,
// since one that a redirect named may be signed.
func fetch(client *http.Client, request *http.Request) (reply, error) {
	request.Header.Set("User-Agent", userAgent)
	response, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		err = fmt.Errorf("reading from %s: %w", response.Request.URL.Hostname(), err)
	}
	return reply{response.Request.URL, response.StatusCode, response.Header, body}, err
}

func readPage(answer reply) (Page, error) {
	if encoding := answer.header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return Page{}, fmt.Errorf("the response is encoded as %.40q, which was not asked for", encoding)
	}
	contentType := answer.header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(contentType) // "" if it is missing or broken
	sniffed, _, _ := strings.Cut(http.DetectContentType(answer.body), ";")
	if mediaType == "" {
		mediaType = sniffed
	}
	// Servers label source files as anything, so the bytes decide.
	text, err := decode(answer.body, contentType)
	if err != nil || strings.ContainsRune(text[:min(len(text), 8<<10)], 0) || !isText(mediaType) && !isText(sniffed) || sniffed == "application/pdf" {
		return Page{}, fmt.Errorf("the response is binary (%.80s), and only text and HTML can be extracted", mediaType)
	}
	page := Page{URL: answer.url.Redacted(), Text: text}
	if mediaType == "text/html" || mediaType == "application/xhtml+xml" {
		page.Title, page.Text, err = htmlText(text, answer.url)
	}
	return page, err
}

func isText(mediaType string) bool { return strings.HasPrefix(mediaType, "text/") }

// decode goes by a byte order mark, then the header, then valid UTF-8, then a meta tag.
func decode(body []byte, contentType string) (string, error) {
	encoding, _, certain := charset.DetermineEncoding(body, contentType)
	if !certain && isUTF8(body) {
		return strings.ToValidUTF8(string(body), ""), nil
	}
	text, err := encoding.NewDecoder().Bytes(body)
	return strings.TrimPrefix(strings.ToValidUTF8(string(text), "\ufffd"), "\ufeff"), err
}

// isUTF8 allows for a body that was cut inside a character.
func isUTF8(body []byte) bool {
	if len(body) >= maxBody {
		for i := 0; i < utf8.UTFMax && body[len(body)-1] >= utf8.RuneSelf; i++ {
			last := body[len(body)-1]
			if body = body[:len(body)-1]; utf8.RuneStart(last) {
				break
			}
		}
	}
	return utf8.Valid(body)
}

func firstChars(text string, limit int) (first string, cut bool) {
	if limit <= 0 {
		return text, false
	}
	for offset := range text {
		if limit--; limit < 0 {
			return text[:offset], true
		}
	}
	return text, false
}
