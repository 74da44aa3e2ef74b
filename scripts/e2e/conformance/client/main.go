// Command client is what the MCP conformance suite runs in its client mode. It
// uses everything that the server at the given URL offers, as a person would
// who agrees to every question and sign-in.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpoauth"
	"github.com/parley-agents/parley/pkg/mcpoauth/oauthtest"
)

const maxLogins = 3

// scenario is what the suite says about the case that it runs.
type scenario struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	Calls        []call `json:"toolCalls"`
}

type call struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

func main() {
	if err := run(context.Background(), os.Args[len(os.Args)-1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) error {
	var sc scenario
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &sc); err != nil {
		return err
	}
	auth, err := mcpoauth.New(mcpoauth.Config{ServerURL: url, Store: new(oauthtest.Store), Settings: &config.OAuth{
		ClientID: sc.ClientID, ClientSecret: sc.ClientSecret,
		// The suite expects this name as a client id. Nobody fetches it.
		ClientMetadataURL: "https://conformance-test.local/client-metadata.json",
	}})
	if err != nil {
		return err
	}
	for logins := 0; ; logins++ {
		err := visit(ctx, mcpclient.Remote{URL: url, Transport: auth}, sc.Calls)
		if !errors.Is(err, mcpoauth.ErrNeedsLogin) || logins == maxLogins {
			return err
		}
		if err := login(ctx, auth); err != nil {
			return err
		}
	}
}

func login(ctx context.Context, auth *mcpoauth.Client) error {
	link, err := auth.Begin(ctx, "http://127.0.0.1:3000/callback")
	if err != nil {
		return err
	}
	redirected, err := oauthtest.Browse(ctx, link)
	if err != nil {
		return err
	}
	return auth.Finish(ctx, redirected)
}

func visit(ctx context.Context, remote mcpclient.Remote, calls []call) error {
	s, err := mcpclient.Dial(ctx, remote, mcpclient.Options{Roots: []string{os.TempDir()}})
	if err != nil {
		return err
	}
	defer s.Close()
	tools, err := s.Tools(ctx)
	if err != nil {
		return err
	}
	if calls == nil {
		for _, tool := range tools {
			calls = append(calls, call{tool.Name, sampleArguments(tool.InputSchema)})
		}
	}
	for _, c := range calls {
		if err := use(ctx, s, c); err != nil {
			return err
		}
	}
	return errors.Join(readResources(ctx, s), getPrompts(ctx, s))
}

// sampleArguments gives a value to each required string and number.
func sampleArguments(inputSchema jsontext.Value) jsontext.Value {
	var schema struct {
		Required   []string `json:"required"`
		Properties map[string]struct {
			Type string `json:"type"`
		} `json:"properties"`
	}
	_ = json.Unmarshal(inputSchema, &schema) // a richer schema gets what was understood
	samples := map[string]string{"string": `"text"`, "number": "2", "integer": "2"}
	arguments := map[string]jsontext.Value{}
	for _, name := range schema.Required {
		arguments[name] = jsontext.Value(cmp.Or(samples[schema.Properties[name].Type], "null"))
	}
	encoded, _ := json.Marshal(arguments)
	return encoded
}

func use(ctx context.Context, s *mcpclient.Session, c call) error {
	next := mcpclient.Call{Tool: c.Name, Arguments: c.Arguments, Person: "tester"}
	for {
		out, err := s.Call(ctx, next)
		if err != nil || out.Question == nil {
			return err
		}
		next.Answer = &mcpclient.Answer{State: out.Question.State, Response: jsontext.Value(`{"action":"accept","content":{"confirmed":true}}`)}
	}
}

func readResources(ctx context.Context, s *mcpclient.Session) error {
	resources, err := s.Resources(ctx)
	for _, resource := range resources {
		_, readErr := s.ReadResource(ctx, resource.Key)
		err = errors.Join(err, readErr)
	}
	return err
}

func getPrompts(ctx context.Context, s *mcpclient.Session) error {
	prompts, err := s.Prompts(ctx)
	for _, prompt := range prompts {
		_, getErr := s.GetPrompt(ctx, prompt.Key, nil)
		err = errors.Join(err, getErr)
	}
	return err
}
