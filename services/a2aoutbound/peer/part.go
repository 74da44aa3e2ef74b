package peer

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

type part struct {
	Text string         `json:"text"`
	Data jsontext.Value `json:"data"`

	Raw       string `json:"raw"`
	URL       string `json:"url"`
	Filename  string `json:"filename"`
	MediaType string `json:"mediaType"`
	// File is how 0.3 says the same, with other names in each binding.
	File struct {
		Bytes         string `json:"bytes"`
		FileWithBytes string `json:"fileWithBytes"`
		URI           string `json:"uri"`
		FileWithURI   string `json:"fileWithUri"`
		Name          string `json:"name"`
		MimeType      string `json:"mimeType"`
	} `json:"file"`
}

// String is text as it is, and anything else on lines of its own.
func (p part) String() string {
	switch address := cmp.Or(p.URL, p.File.URI, p.File.FileWithURI); {
	case p.Text != "":
		return p.Text
	case address != "":
		return fmt.Sprintf("\n[%s at %s]\n", p.file(), address)
	case p.encoded() != "":
		return p.inline()
	case len(p.Data) > 0 && p.Data.Kind() != 'n':
		return "\n" + Plain(p.Data) + "\n"
	}
	return ""
}

func (p part) file() string {
	return strings.Join(strings.Fields("file "+cmp.Or(p.Filename, p.File.Name)+" "+cmp.Or(p.MediaType, p.File.MimeType)), " ")
}

func (p part) encoded() string { return cmp.Or(p.Raw, p.File.Bytes, p.File.FileWithBytes) }

func (p part) content() ([]byte, error) {
	// ProtoJSON allows either alphabet, with or without padding.
	content, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(p.encoded()))
	if p.File.FileWithBytes == "" {
		return content, err
	}
	// Over HTTP+JSON, SDKs of 0.3 encode a file twice.
	if inner, err := base64.StdEncoding.DecodeString(string(content)); err == nil && (isText(inner) || isImage(inner)) {
		content = inner
	}
	return content, err
}

func (p part) inline() string {
	switch content, err := p.content(); {
	case err != nil:
		return fmt.Sprintf("\n[%s, unreadable]\n", p.file())
	case isText(content):
		return fmt.Sprintf("\n[%s]\n%s\n", p.file(), content)
	case isImage(content):
		return fmt.Sprintf("\n[%s, %d bytes, an image]\n", p.file(), len(content))
	default:
		return fmt.Sprintf("\n[%s, %d bytes, not text]\n", p.file(), len(content))
	}
}

func isImage(content []byte) bool {
	_, ok := toolresult.NewImage(content)
	return ok && !isText(content)
}

// imagesIn returns the files that a model can look at.
func imagesIn(parts []part) (images []*modelv1.Image) {
	for _, p := range parts {
		if p.encoded() == "" {
			continue
		}
		if content, err := p.content(); err == nil && isImage(content) {
			image, _ := toolresult.NewImage(content)
			images = append(images, image)
		}
	}
	return images
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

func join(parts []part, between string) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.String()
	}
	return strings.Join(texts, between)
}

// text is what a message says.
func (e *event) text() string { return join(e.Parts, "\n") + join(e.Content, "\n") }
