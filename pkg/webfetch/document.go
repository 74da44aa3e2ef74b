package webfetch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

const partLength = 20_000

// document is a response's body.
type document struct {
	url         *url.URL
	contentType string
	body        []byte
	// cut says that its end is missing.
	cut bool
}

func (d *document) result(ctx context.Context, args arguments) (*toolv1.Result, error) {
	if image, ok := toolresult.NewImage(d.body); ok {
		return toolresult.Image(image), nil
	}
	text, err := d.text(ctx, args.Raw)
	if err != nil {
		return nil, err
	}
	return d.part([]rune(text), int(args.Offset))
}

func (d *document) text(ctx context.Context, raw bool) (string, error) {
	if len(d.body) == 0 {
		return "", nil
	}
	// Servers call source code all sorts of things, so the bytes have a say.
	sniffed := http.DetectContentType(d.body)
	kind, params, _ := mime.ParseMediaType(cmp.Or(d.contentType, sniffed))
	isHTML := kind == "text/html" || kind == "application/xhtml+xml"
	isText := strings.HasPrefix(sniffed, "text/") || params["charset"] != "" && strings.HasPrefix(kind, "text/")
	if !isHTML && !isText {
		return "", fmt.Errorf("the response is %.100s, and web_fetch shows only text, and PNG, JPEG, GIF and WebP images of up to 3 MiB; "+
			"download it with a shell command", cmp.Or(kind, sniffed))
	}
	decoded := d.decode(isHTML)
	if isHTML && !raw {
		return d.markdown(ctx, decoded)
	}
	text, err := io.ReadAll(decoded)
	return strings.TrimPrefix(string(text), "\uFEFF"), err
}

// decode goes by the charset that is declared, and otherwise takes UTF-8.
func (d *document) decode(isHTML bool) io.Reader {
	head := d.body
	if !isHTML {
		head = head[:min(len(head), len("\uFEFF"))] // a meta tag in it is only text
	}
	code, _, _ := charset.DetermineEncoding(head, d.contentType)
	if code == charmap.Windows1252 { // the library's default; a declared one comes wrapped
		code = unicode.UTF8
	}
	return code.NewDecoder().Reader(bytes.NewReader(d.body))
}

// part is the text from offset on, and says what it leaves out.
func (d *document) part(text []rune, offset int) (*toolv1.Result, error) {
	if offset > 0 && offset >= len(text) {
		return nil, fmt.Errorf("the text has only %d characters, so nothing starts at offset %d", len(text), offset)
	}
	end := min(offset+partLength, len(text))
	part := string(text[offset:end])
	switch {
	case end < len(text):
		part += fmt.Sprintf("\n\n[Characters %d to %d of %d. For more, call again with offset %d.]", offset, end, len(text), end)
	case d.cut:
		part += "\n\n[The response is too large to be read whole, and the rest is left out.]"
	case len(d.body) == 0:
		part = "[The response is empty.]"
	case part == "":
		part = "[The page has no readable text; it may need JavaScript. Set raw to see its HTML.]"
	}
	return toolresult.Text(part), nil
}
