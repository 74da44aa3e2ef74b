package modeltest

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// openAI is what its two APIs share.
type openAI struct{}

func (openAI) key(h http.Header) string { return strings.TrimPrefix(h.Get("Authorization"), "Bearer ") }

func (openAI) fault(status int, message string) obj {
	e := obj{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}
	switch {
	case status >= 500:
		e["type"] = "server_error"
	case strings.Contains(message, "maximum context length") || strings.Contains(message, "context window"):
		e["code"] = "context_length_exceeded"
	}
	return obj{"error": e}
}

type function struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
}

// addContent takes a string or a list of parts, whose types begin with prefix.
func (m *Message) addContent(content jsontext.Value, prefix string) error {
	if content.Kind() != '[' {
		return strict(content, &m.Text)
	}
	var parts []struct {
		Type        string         `json:"type"`
		Text        string         `json:"text"`
		Refusal     string         `json:"refusal"`
		ImageURL    jsontext.Value `json:"image_url"`
		Detail      string         `json:"detail"`
		Annotations []obj          `json:"annotations"`
	}
	err := strict(content, &parts)
	for _, p := range parts {
		var image struct {
			URL string `json:"url"`
		}
		switch {
		case p.Type == "output_text" && prefix == "output_":
			m.Text += p.Text // its own words, which may be blank
		case p.Type == prefix+"text":
			err = cmp.Or(err, m.addText(p.Text))
		case p.Type == "image_url" && prefix == "" && m.Role == User:
			err = cmp.Or(err, strict(p.ImageURL, &image))
			err = cmp.Or(err, m.addImageURL(image.URL))
		case p.Type == "input_image" && prefix == "input_":
			err = cmp.Or(err, strict(p.ImageURL, &image.URL))
			err = cmp.Or(err, m.addImageURL(image.URL))
		default:
			return fmt.Errorf("a %s message cannot hold %s", m.Role, p.Type)
		}
	}
	return err
}

func (r *Request) addOpenAI(m Message) {
	if m.Role == Tool {
		m.Text, m.IsError = strings.CutPrefix(m.Text, "Error: ")
	}
	r.Messages = append(r.Messages, m)
}
