package approval

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

// Question is what an MCP server asks for during a call.
type Question struct {
	Message string
	// URL is set when the server wants the person to visit a page.
	URL string
	// Fields is in the order of their names.
	Fields []Field
}

// Field is one value that a question asks for.
type Field struct {
	Name        string         `json:"-"`
	Required    bool           `json:"-"`
	Type        string         `json:"type"`
	Title       string         `json:"title"`
	Description string         `json:"description"`
	Enum        jsontext.Value `json:"enum"`
	OneOf       jsontext.Value `json:"oneOf"`
	Default     jsontext.Value `json:"default"`
}

// QuestionOf reads a call's question.
func QuestionOf(call *registryv1.Record) (Question, error) {
	var params struct {
		Message string `json:"message"`
		URL     string `json:"url"`
		Schema  struct {
			Fields   map[string]Field `json:"properties"`
			Required []string         `json:"required"`
		} `json:"requestedSchema"`
	}
	if err := json.Unmarshal(call.GetQuestion().GetRequest(), &params); err != nil {
		return Question{}, err
	}
	q := Question{Message: params.Message, URL: params.URL}
	for _, name := range slices.Sorted(maps.Keys(params.Schema.Fields)) {
		f := params.Schema.Fields[name]
		f.Name, f.Required = name, slices.Contains(params.Schema.Required, name)
		q.Fields = append(q.Fields, f)
	}
	return q, nil
}

// Parse makes JSON of what a person typed, and reports whether it will do. For
// no text that is the default, or nil.
func (f Field) Parse(text string) (jsontext.Value, bool) {
	if text = strings.TrimSpace(text); text == "" {
		return f.Default, !f.Required || f.Default != nil
	}
	value := jsontext.Value(text)
	switch f.Type {
	case "string":
		quoted, err := jsontext.AppendQuote(nil, text)
		return quoted, err == nil
	case "boolean":
		word, ok := map[string]string{"y": "true", "yes": "true", "true": "true", "n": "false", "no": "false", "false": "false"}[strings.ToLower(text)]
		return jsontext.Value(word), ok
	case "number", "integer":
		return value, value.IsValid() && value.Kind() == '0' && (f.Type == "number" || !strings.Contains(text, "."))
	default:
		return value, value.IsValid()
	}
}

// Choice is one of the texts that a field takes, and its name.
type Choice struct {
	Text  string `json:"const"`
	Title string `json:"title"`
}

// Choices is empty if the field's values are not a list of texts.
func (f Field) Choices() (choices []Choice) {
	var texts []string
	switch {
	case f.Type == "boolean":
		return []Choice{{"true", "Yes"}, {"false", "No"}}
	case json.Unmarshal(f.OneOf, &choices) == nil:
		return choices
	case json.Unmarshal(f.Enum, &texts) != nil:
		return nil
	}
	choices = make([]Choice, len(texts))
	for i, text := range texts {
		choices[i] = Choice{text, text}
	}
	return choices
}
