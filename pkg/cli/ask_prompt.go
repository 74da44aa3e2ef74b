package cli

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// asker puts approvals and questions to the person at the terminal, one at a
// time and beside the turn, so that a decision made elsewhere counts too. It
// ends with the process, since a read from a terminal cannot be broken off.
type asker struct {
	stack *stack
	ids   chan string
	input *bufio.Reader
}

func newAsker(ctx context.Context, s *stack) *asker {
	a := &asker{stack: s, ids: make(chan string, 64), input: bufio.NewReader(os.Stdin)}
	go func() {
		for id := range a.ids {
			if err := a.decide(ctx, id); err != nil && ctx.Err() == nil {
				note("%s", rpc.Message(err))
			}
		}
	}()
	return a
}

func (a *asker) ask(id string) {
	select {
	case a.ids <- id:
	default: // the note that names it stands
	}
}

func (a *asker) line(prompt string) (string, error) {
	fmt.Fprint(os.Stderr, printable(prompt))
	line, err := a.input.ReadString('\n')
	return strings.TrimSpace(line), err
}

func (a *asker) decide(ctx context.Context, id string) error {
	rows, err := a.stack.approvals(ctx)
	i := slices.IndexFunc(rows, func(row approvalRow) bool { return row.ID == id })
	if err != nil || i < 0 {
		return err
	}
	req := &registryv1.DecideRequest{Id: id}
	if rows[i].Kind == kindQuestion {
		err = a.answer(rows[i], req)
	} else {
		err = a.approve(rows[i], req)
	}
	if err != nil {
		return err
	}
	if err = a.stack.decide(ctx, req); err != nil && req.GetRemember() != nil {
		a.ask(id) // it could not be remembered, and may still be allowed once
	}
	return err
}

func (a *asker) approve(row approvalRow, req *registryv1.DecideRequest) error {
	note("\n%s %s", row.Tool, indent(row.Arguments))
	for req.Decision = registryv1.Decision_DECISION_APPROVE; ; {
		choice, err := a.line("Allow it? [y] once, [t] in this thread, [a] always, [n] no: ")
		if err != nil {
			return err
		}
		switch strings.ToLower(choice) {
		case "y", "yes":
			return nil
		case "t", "a":
			req.Remember = &registryv1.Remember{ThisThread: strings.EqualFold(choice, "t")}
			return nil
		case "n", "no":
			req.Decision = registryv1.Decision_DECISION_REJECT
			req.Reason, err = a.line("Tell the agent why, or press Enter: ")
			return err
		}
	}
}

// question is the params of an MCP elicitation.
type question struct {
	Message string `json:"message"`
	URL     string `json:"url"`
	Schema  struct {
		Fields map[string]questionField `json:"properties"`
	} `json:"requestedSchema"`
}

type questionField struct {
	Type        string         `json:"type"`
	Description string         `json:"description"`
	Choices     jsontext.Value `json:"enum"`
	Default     jsontext.Value `json:"default"`
}

func (a *asker) answer(row approvalRow, req *registryv1.DecideRequest) error {
	var q question
	if err := json.Unmarshal(row.Question, &q); err != nil {
		return fmt.Errorf("the question is not in a form that can be asked here: %w", err)
	}
	note("\n%s asks: %s %s", row.Tool, q.Message, q.URL)
	choice, err := a.line("Answer it? [y/n]: ")
	if req.Decision = registryv1.Decision_DECISION_REJECT; err != nil || !strings.HasPrefix(strings.ToLower(choice), "y") {
		return err
	}
	content := map[string]jsontext.Value{}
	for _, name := range slices.Sorted(maps.Keys(q.Schema.Fields)) {
		value, err := a.field(name, q.Schema.Fields[name])
		if err != nil {
			return err
		}
		if value != nil {
			content[name] = value
		}
	}
	req.Decision = registryv1.Decision_DECISION_ANSWER
	req.Answer, err = json.Marshal(content)
	return err
}

// field returns the default, or nil, for an empty line.
func (a *asker) field(name string, f questionField) (jsontext.Value, error) {
	for {
		text, err := a.line(fmt.Sprintf("%s (%s): ", name, oneLine(f.Type+" "+string(f.Choices)+" "+f.Description, 200)))
		switch {
		case err != nil || text == "":
			return f.Default, err
		case f.Type == "string":
			return jsontext.AppendQuote(nil, text)
		case jsontext.Value(text).IsValid():
			return jsontext.Value(text), nil
		}
		note("Write it as JSON, such as 3, true or [\"a\"].")
	}
}

// indent lays JSON out for reading, with its values untouched.
func indent(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Indent(jsontext.WithIndent("  ")) // what is not JSON stays as it is
	return string(value)
}
