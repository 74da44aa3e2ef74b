package toolresult

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// Past these, some provider refuses the whole request, and so the whole thread.
const (
	// MaxImageBytes bounds an image that a model is shown.
	MaxImageBytes = 3 << 20
	maxImages     = 8
)

type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Data     string `json:"data"`
	Blob     string `json:"blob"`
	MimeType string `json:"mimeType"`
	URI      string `json:"uri"`
	Name     string `json:"name"`
	Resource *block `json:"resource"`
}

// Read returns a result in the form that a model or a person can take in.
// What it cannot show, it describes.
func Read(result *toolv1.Result) (text string, images []*modelv1.Image) {
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var parsed struct {
		Content    []jsontext.Value `json:"content"`
		Structured jsontext.Value   `json:"structuredContent"`
	}
	if json.Unmarshal(result.GetJson(), &parsed, lenient) != nil {
		return validText(result.GetJson()), nil
	}
	var parts []string
	hasText := false
	for _, raw := range parsed.Content {
		var b block
		if json.Unmarshal(raw, &b, lenient) != nil {
			b = block{}
		}
		if image, ok := NewImage(b.imageData()); ok && len(images) < maxImages {
			images = append(images, image)
		} else {
			parts = append(parts, b.describe(raw))
			hasText = hasText || b.Type == "text" && b.Text != ""
		}
	}
	if !hasText && len(parsed.Structured) > 0 && parsed.Structured.Kind() != 'n' {
		parts = append(parts, validText(parsed.Structured))
	}
	return strings.Join(parts, "\n"), images
}

// NewImage reports whether data is an image that every provider accepts.
func NewImage(data []byte) (*modelv1.Image, bool) {
	if len(data) == 0 || len(data) > MaxImageBytes {
		return nil, false
	}
	kind := http.DetectContentType(data)
	return &modelv1.Image{MediaType: kind, Data: data}, slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind)
}

func (b block) imageData() []byte {
	encoded := b.Data
	if b.Resource != nil {
		encoded = b.Resource.Blob
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil
	}
	return data
}

func (b block) describe(raw []byte) string {
	switch {
	case b.Type == "text":
		return b.Text
	case b.Type == "image", b.Type == "audio":
		return fmt.Sprintf("[%s (%s) of %d bytes, not shown]", b.Type, b.MimeType, len(b.Data)/4*3)
	case b.Type == "resource_link":
		return fmt.Sprintf("[resource %s: %s]", b.Name, b.URI)
	case b.Resource != nil && b.Resource.Blob != "":
		return fmt.Sprintf("[resource %s (%s) of %d bytes, not shown]", b.Resource.URI, b.Resource.MimeType, len(b.Resource.Blob)/4*3)
	case b.Resource != nil:
		return fmt.Sprintf("[resource %s]\n%s", b.Resource.URI, b.Resource.Text)
	default:
		return validText(raw)
	}
}

func validText(b []byte) string { return strings.ToValidUTF8(string(b), "\uFFFD") }
