package chat

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/chat/termtext"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

// elicitation is the params of an MCP server's question.
type elicitation struct {
	Message string `json:"message"`
	URL     string `json:"url"`
	Schema  struct {
		Fields   map[string]field `json:"properties"`
		Required []string         `json:"required"`
	} `json:"requestedSchema"`
}

type field struct {
	Type        string         `json:"type"`
	Description string         `json:"description"`
	Choices     jsontext.Value `json:"enum"`
	OneOf       jsontext.Value `json:"oneOf"`
	Default     jsontext.Value `json:"default"`
}

func (a *asker) elicit(ctx context.Context, call *registryv1.Record) (*registryv1.DecideRequest, error) {
	var e elicitation
	options := []option{{"y", "Yes"}, {"n", "No, decline"}}
	if err := json.Unmarshal(call.GetQuestion().GetRequest(), &e); err != nil {
		e.Message, options = string(call.GetQuestion().GetRequest())+"\nTo answer: parley approvals answer "+call.GetId()+" 'JSON'", options[1:]
	}
	say(a.console, termtext.Yellow, strings.TrimSpace(fmt.Sprintf("%s asks: %s %s", call.GetName(), e.Message, e.URL)))
	if choice, err := a.console.ask(ctx, question{"Answer it?", options}); choice != "y" {
		return &registryv1.DecideRequest{Decision: registryv1.Decision_DECISION_REJECT}, err
	}
	content := map[string]jsontext.Value{}
	for _, name := range slices.Sorted(maps.Keys(e.Schema.Fields)) {
		value, err := a.fill(ctx, name, e.Schema.Fields[name], slices.Contains(e.Schema.Required, name))
		if err != nil {
			return nil, err
		}
		if value != nil {
			content[name] = value
		}
	}
	answer, err := json.Marshal(content)
	return &registryv1.DecideRequest{Decision: registryv1.Decision_DECISION_ANSWER, Answer: answer}, err
}

// fill returns the default, or nil, for an empty line.
func (a *asker) fill(ctx context.Context, name string, f field, required bool) (jsontext.Value, error) {
	label := fmt.Sprintf("%s (%s) %s %s%s", name, f.Type, f.Description, string(f.Choices), string(f.OneOf))
	if f.Default != nil {
		label += " Enter means " + string(f.Default)
	}
	for {
		text, err := a.console.ask(ctx, question{text: label})
		if text = strings.TrimSpace(text); err != nil || text == "" && (!required || f.Default != nil) {
			return f.Default, err
		}
		if value, ok := f.parse(text); ok {
			return value, nil
		}
		say(a.console, termtext.Dim, fmt.Sprintf(`%s needs a value of type %s, such as text, 3, yes or ["a"].`, name, f.Type))
	}
}

func (f field) parse(text string) (jsontext.Value, bool) {
	value := jsontext.Value(text)
	switch f.Type {
	case "string":
		quoted, err := jsontext.AppendQuote(nil, text)
		return quoted, err == nil && text != ""
	case "boolean":
		word, ok := map[string]string{"y": "true", "yes": "true", "true": "true", "n": "false", "no": "false", "false": "false"}[strings.ToLower(text)]
		return jsontext.Value(word), ok
	case "number", "integer":
		return value, value.IsValid() && value.Kind() == '0'
	default:
		return value, value.IsValid()
	}
}
