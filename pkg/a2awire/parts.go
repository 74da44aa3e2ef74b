package a2awire

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

// InputModes lists the media types that ReadParts takes, as a card names them.
func InputModes() []string {
	return []string{"text/plain", "text/markdown", "text/csv", "application/json", "image/png", "image/jpeg", "image/gif", "image/webp"}
}

// ReadParts makes of a message's parts what a model can read. Its errors are
// A2A's, and fit for the sender.
func ReadParts(parts a2a.ContentParts) (string, []*modelv1.Image, error) {
	if len(parts) == 0 || slices.Contains(parts, nil) {
		return "", nil, a2a.NewError(a2a.ErrInvalidParams, "a message needs at least one part, and no part may be null")
	}
	var images []*modelv1.Image
	texts := make([]string, len(parts))
	for i, part := range parts {
		var err error
		if image, ok := toolresult.NewImage(part.Raw()); ok {
			images, texts[i] = append(images, image), fileHeading("An image", part)
		} else if texts[i], err = readText(part); err != nil {
			return "", nil, err
		}
	}
	return strings.Join(texts, "\n\n"), images, nil
}

func readText(part *a2a.Part) (string, error) {
	switch content := part.Content.(type) {
	case a2a.Data:
		data, err := json.Marshal(content.Value, json.Deterministic(true))
		if err != nil {
			return "", a2a.NewError(a2a.ErrInvalidParams, "a data part must be valid JSON, with no key repeated")
		}
		return string(data), nil
	case a2a.URL:
		return fileHeading(fmt.Sprintf("A link, not fetched, to %q", content), part), nil
	case a2a.Raw:
		if !isText(part.MediaType) || !utf8.Valid(content) || slices.Contains(content, 0) {
			return "", a2a.NewError(a2a.ErrUnsupportedContentType, fmt.Sprintf(
				"the file %.100q (%.100q) is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image of at most 3 MiB", part.Filename, part.MediaType))
		}
		return fileHeading("A file", part) + "\n" + strings.TrimPrefix(string(content), "\uFEFF"), nil
	default:
		return part.Text(), nil
	}
}

func fileHeading(what string, part *a2a.Part) string {
	if part.Filename == "" {
		return "[" + what + "]"
	}
	return fmt.Sprintf("[%s, named %.200q]", what, part.Filename)
}

// isText also admits the types that say nothing of the content.
func isText(mediaType string) bool {
	kind, _, _ := strings.Cut(strings.ToLower(mediaType), ";")
	kind = strings.TrimSpace(kind)
	endsIn := func(suffix string) bool { return strings.HasSuffix(kind, suffix) }
	return kind == "" || strings.HasPrefix(kind, "text/") ||
		slices.ContainsFunc([]string{"json", "xml", "yaml", "toml", "/javascript", "/sql", "/x-sh", "/octet-stream"}, endsIn)
}
