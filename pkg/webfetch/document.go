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
	var decoded io.Reader
	var err error
	switch {
	case isHTML:
		decoded, err = charset.NewReader(bytes.NewReader(d.body), d.contentType)
	case strings.HasPrefix(sniffed, "text/"), params["charset"] != "" && strings.HasPrefix(kind, "text/"):
		decoded, err = charset.NewReaderLabel(cmp.Or(params["charset"], "utf-8"), bytes.NewReader(d.body))
	default:
		err = fmt.Errorf("the response is %.100s, and web_fetch shows only text, and PNG, JPEG, GIF and WebP images of up to 3 MiB; "+
			"download it with a shell command", cmp.Or(kind, sniffed))
	}
	if err != nil {
		return "", err
	}
	if isHTML && !raw {
		return d.markdown(ctx, decoded)
	}
	text, err := io.ReadAll(decoded)
	return string(text), err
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
