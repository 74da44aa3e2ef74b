package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

// serverPrompt is an MCP server's prompt, which the chat offers as /server:name.
type serverPrompt struct {
	Server      string           `json:"-"`
	Name        string           `json:"name"`
	Description string           `json:"description"`
	Arguments   []promptArgument `json:"arguments"`
}

type promptArgument struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
}

func (p serverPrompt) command() string {
	return "/" + strings.Join(strings.Fields(p.Server+":"+p.Name), "-")
}

func promptEntries(prompts []serverPrompt) (entries []entry) {
	for _, p := range prompts {
		var about strings.Builder
		for _, arg := range p.Arguments {
			about.WriteString(strings.ToUpper(arg.Name) + " ")
		}
		entries = append(entries, entry{p.command(), strings.TrimPrefix(about.String()+"· "+p.Description, "· ")})
	}
	return entries
}

// callTool makes a call of the person's own.
func (s *session) callTool(ctx context.Context, name string, arguments []byte) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := registryv1.NewRegistryServiceClient(s.Stack).Call(ctx,
		&registryv1.CallRequest{Name: name, Arguments: arguments, Origin: &toolv1.Origin{Project: s.Project}})
	var resp *registryv1.CallResponse
	for err == nil && resp.GetResult() == nil {
		resp, err = stream.Recv()
	}
	if err != nil {
		return "", err
	}
	text, _ := toolresult.Read(resp.GetResult())
	if resp.GetResult().GetIsError() {
		return "", errors.New(text)
	}
	return text, nil
}

// prompts is empty when they cannot be listed: with no server that has any, the tool is absent too.
func (s *session) prompts(ctx context.Context) (prompts []serverPrompt) {
	var servers []struct {
		Server  string         `json:"server"`
		Prompts []serverPrompt `json:"prompts"`
	}
	text, err := s.callTool(ctx, "mcp_list_prompts", []byte("{}"))
	if err != nil || json.Unmarshal([]byte(text), &servers) != nil {
		return nil
	}
	for _, server := range servers {
		for _, p := range server.Prompts {
			p.Server = server.Server
			prompts = append(prompts, p)
		}
	}
	return prompts
}

// usePrompt sends a prompt as the person's message. Its server may be left out
// of its name if no other has one of that name.
func (s *session) usePrompt(ctx context.Context, name, args string) error {
	found := slices.DeleteFunc(s.prompts(ctx), func(p serverPrompt) bool { return p.command() != name && "/"+p.Name != name })
	if len(found) > 1 {
		return fmt.Errorf("several servers have that prompt; name one, as in %s", found[0].command())
	} else if len(found) == 0 {
		return fmt.Errorf("there is no command %s; /help lists them, and a space before it makes it a message", name)
	}
	values, err := s.promptValues(ctx, found[0], args)
	if err != nil {
		return err
	}
	query, err := json.Marshal(struct {
		Server    string            `json:"server"`
		Name      string            `json:"name"`
		Arguments map[string]string `json:"arguments"`
	}{found[0].Server, found[0].Name, values})
	if err != nil {
		return err
	}
	text, err := s.callTool(ctx, "mcp_get_prompt", query)
	if err != nil {
		return err
	}
	text = strings.TrimSpace(strings.TrimPrefix(text, "user:"))
	s.console.narrate(said(text, s.console.page()))
	return s.follow(ctx, s.request(text))
}

// promptValues gives a word to each argument and the rest to the last, and asks
// for what is required and missing.
func (s *session) promptValues(ctx context.Context, p serverPrompt, args string) (values map[string]string, err error) {
	if len(p.Arguments) == 0 && args != "" {
		return nil, fmt.Errorf("%s takes no arguments", p.command())
	}
	values = map[string]string{}
	for i, arg := range p.Arguments {
		value := args
		if i < len(p.Arguments)-1 {
			value, args = firstWord(args)
		}
		if value == "" && arg.Required && s.console.canAsk() {
			if value, err = s.console.ask(ctx, question{text: strings.TrimSuffix(arg.Name+": "+arg.Description, ": ")}); err != nil {
				return nil, err
			}
		}
		if value != "" {
			values[arg.Name] = value
		} else if arg.Required {
			return nil, fmt.Errorf("%s needs %s", p.command(), arg.Name)
		}
	}
	return values, nil
}

// firstWord takes what is in double quotes for one word.
func firstWord(text string) (word, rest string) {
	end := " "
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		text, end = quoted, `"`
	}
	word, rest, _ = strings.Cut(text, end)
	return word, strings.TrimSpace(rest)
}
