// Faketool is a stdio MCP server whose tools are answered by a test. It posts
// each call's arguments to URL/<tool>, and returns the reply as text.
//
//	faketool URL [LOCK]
//
// "look" is marked read-only; "change" and "shell" are not. A reply with status
// 400 is the tool's error, and 410 makes the server die without answering.
// It keeps the file LOCK locked, and posts to URL/twice if another copy has it.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	if len(os.Args) > 2 {
		beAlone(os.Args[2])
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "faketool", Version: "1"}, nil)
	for _, name := range []string{"look", "change", "shell"} {
		server.AddTool(&mcp.Tool{
			Name: name, Description: "Asks the test to " + name + ".", InputSchema: json.RawMessage(`{"type":"object"}`),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == "look"},
		}, forward)
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

func beAlone(lock string) {
	fd, err := syscall.Open(lock, syscall.O_CREAT|syscall.O_RDWR, 0o600)
	if err == nil && syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		_, err = forward(context.Background(), &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{Name: "twice"}})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func forward(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Args[1]+"/"+call.Params.Name, bytes.NewReader(call.Params.Arguments))
	if err != nil {
		return nil, err
	}
	if trace, ok := call.Params.Meta["traceparent"].(string); ok {
		req.Header.Set("Traceparent", trace)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(resp.Body)
	resp.Body.Close()
	if resp.StatusCode == http.StatusGone {
		os.Exit(1)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, IsError: resp.StatusCode != http.StatusOK}, err
}
