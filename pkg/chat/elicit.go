package chat

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/chat/termtext"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

func (a *asker) elicit(ctx context.Context, call *registryv1.Record) (*registryv1.DecideRequest, error) {
	e, err := approval.QuestionOf(call)
	options := []option{{"y", "Yes"}, {"n", "No, decline"}}
	if err != nil {
		e.Message, options = string(call.GetQuestion().GetRequest())+"\nTo answer: parley approvals answer "+call.GetId()+" 'JSON'", options[1:]
	}
	say(a.console, termtext.Yellow, strings.TrimSpace(fmt.Sprintf("%s asks: %s %s", call.GetName(), e.Message, e.URL)))
	if choice, err := a.console.ask(ctx, question{"Answer it?", options}); choice != "y" {
		return &registryv1.DecideRequest{Decision: registryv1.Decision_DECISION_REJECT}, err
	}
	content := map[string]jsontext.Value{}
	for _, f := range e.Fields {
		value, err := a.fill(ctx, f)
		if err != nil {
			return nil, err
		}
		if value != nil {
			content[f.Name] = value
		}
	}
	answer, err := json.Marshal(content)
	return &registryv1.DecideRequest{Decision: registryv1.Decision_DECISION_ANSWER, Answer: answer}, err
}

// fill returns the default, or nil, for an empty line.
func (a *asker) fill(ctx context.Context, f approval.Field) (jsontext.Value, error) {
	label := fmt.Sprintf("%s (%s) %s %s%s", f.Name, f.Type, f.Description, string(f.Enum), string(f.OneOf))
	if f.Default != nil {
		label += " Enter means " + string(f.Default)
	}
	for {
		text, err := a.console.ask(ctx, question{text: label})
		if err != nil {
			return nil, err
		}
		if value, ok := f.Parse(text); ok {
			return value, nil
		}
		say(a.console, termtext.Dim, fmt.Sprintf(`%s needs a value of type %s, such as text, 3, yes or ["a"].`, f.Name, f.Type))
	}
}
