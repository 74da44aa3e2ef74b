package config_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/parley-agents/parley/pkg/caller"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/mcpimport"
	"github.com/parley-agents/parley/pkg/rpc"
)

// importStack stands in for the gateway, and keeps the vault in a map.
type importStack struct {
	grpc.ClientConnInterface
	vault map[string]string
}

func (s importStack) Invoke(ctx context.Context, method string, req, resp any, opts ...grpc.CallOption) error {
	switch req := req.(type) {
	case *vaultv1.SetRequest:
		s.vault[req.GetName()] = string(req.GetValue())
	case *vaultv1.ListRequest:
		for name := range s.vault {
			proto.Merge(resp.(proto.Message), &vaultv1.ListResponse{Secrets: []*vaultv1.Secret{{Name: name}}})
		}
	case proto.Message:
		m := req.ProtoReflect()
		m.Set(m.Descriptor().Fields().ByName("caller"), protoreflect.ValueOfMessage(caller.Owner().ProtoReflect()))
		return s.ClientConnInterface.Invoke(ctx, method, req, resp, opts...)
	}
	return nil
}

func TestImportReplacesNothingAndCanBeRepeated(t *testing.T) {
	const own = `{"mcpServers": {"taken": {"command": "mine"}}}`
	h, user, project := start(t, "mcp.json", own), t.TempDir(), t.TempDir()
	github := func(token string) string { return `"github": {"command": "gh", "env": {"TOKEN": "` + token + `"}}` }
	h.write(user+"/.luna/mcp.json", `{"mcpServers": {`+github("first")+`, "taken": {"command": "theirs", "env": {"KEY": "unused"}}, "bad": {}}}`)
	h.write(user+"/.cursor/mcp.json", `{"mcpServers": {`+github("first")+`}}`)
	h.write(user+"/.gemini/settings.json", `{"mcpServers": {`+github("other")+`}}`)
	h.write(project+"/.mcp.json", `{"mcpServers": {`+github("second")+`}}`)
	stack := importStack{h.stack.Deps[rpc.Gateway].RPC.Conn(rpc.Config), map[string]string{"MCP_GITHUB_TOKEN": "mine"}}
	run := func(dryRun bool, want ...mcpimport.Outcome) {
		t.Helper()
		importer, err := mcpimport.NewImporter(t.Context(), stack, dryRun)
		h.must(err)
		var got []mcpimport.Outcome
		for _, source := range (mcpimport.Places{Home: user, Dir: project, Getenv: func(string) string { return "" }}).Find() {
			servers, err := source.Read()
			h.must(err)
			for _, server := range servers {
				got = append(got, importer.Import(t.Context(), source, server).Outcome)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("outcomes = %v, want %v", got, want)
		}
	}
	const added, present, taken, failed = mcpimport.Added, mcpimport.Present, mcpimport.NameTaken, mcpimport.Failed

	if run(true, added, taken, failed, present, taken, added); h.read("mcp.json") != own || len(stack.vault) != 1 {
		t.Fatal("the dry run wrote something")
	}
	run(false, added, taken, failed, present, taken, added)
	run(false, present, taken, failed, present, taken, present)
	if !maps.Equal(stack.vault, map[string]string{"MCP_GITHUB_TOKEN": "mine", "MCP_GITHUB_TOKEN_2": "first", "MCP_GITHUB_TOKEN_3": "second"}) {
		t.Errorf("vault = %v", stack.vault)
	}
	cfg := h.sync()
	if cfg.Servers["github"].Env["TOKEN"] != "${vault:MCP_GITHUB_TOKEN_2}" || cfg.Servers["taken"].Command != "mine" {
		t.Errorf("servers = %+v", cfg.Servers)
	}
	if len(cfg.Projects) != 0 || !strings.Contains(h.read(project+"/.parley/mcp.json"), "${vault:MCP_GITHUB_TOKEN_3}") {
		t.Errorf("projects in force = %v, file = %s", cfg.Projects, h.read(project+"/.parley/mcp.json"))
	}
}
