// Package mcpserve offers built-in tools to one MCP client on a pair of streams,
// in every revision of the protocol and either framing.
//
// It keeps no session: each request is answered in the revision that it is in.
// Calls run side by side, and none outlives Serve.
package mcpserve

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/mcpstdio"
	"github.com/parley-agents/parley/pkg/workspace"
)

// Once the input has ended, calls have this long to finish, as those of a
// script that pipes its requests in will. Clients send signals after 2 s.
const lastCalls = time.Second

// Server is what is served.
type Server struct {
	Tools     []builtin.Tool
	Workspace *workspace.Workspace
	Version   string
}

type connection struct {
	*Server
	in    *mcpstdio.Reader
	out   *mcpstdio.Writer
	calls *calls
}

// Serve returns when the input ends, the output fails or ctx ends. A read or a
// write that is blocked then lasts until the caller closes the stream, or exits.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	c := &connection{Server: s, in: mcpstdio.NewReader(in, mcpstdio.MaxMessage), out: mcpstdio.NewWriter(out), calls: newCalls()}
	calling, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	read, written := make(chan error, 1), make(chan struct{})
	go func() { read <- c.read(calling) }()
	var writeErr error
	go func() {
		defer close(written)
		writeErr = c.out.Run()
		stop(writeErr)
	}()
	select {
	case err = <-read:
		defer time.AfterFunc(lastCalls, func() { stop(errors.New("the client closed its input")) }).Stop()
	case <-calling.Done():
	}
	c.calls.wait()
	c.out.Close()
	select {
	case <-written:
		return errors.Join(err, writeErr)
	case <-ctx.Done():
		return nil
	}
}

func (c *connection) read(ctx context.Context) error {
	for {
		message, err := c.in.Read()
		c.out.SetFraming(c.in.Framing())
		switch message = bytes.TrimSpace(bytes.TrimPrefix(message, []byte("\uFEFF"))); {
		case errors.Is(err, mcpstdio.ErrTooLarge):
			tail, _ := c.in.Skip() // the next read fails too
			c.send(ctx, findID(message, tail).fail(failuref(jsonrpc.CodeInvalidRequest, "the message is larger than %d MiB", mcpstdio.MaxMessage>>20)))
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return nil
		case err != nil:
			return err
		case len(message) > 0 && !c.batch(ctx, message):
			c.handle(ctx, message, func(response []byte) { c.send(ctx, response) })
		}
	}
}

func (c *connection) send(ctx context.Context, response []byte) {
	if response != nil {
		_, _ = c.out.Send(ctx, response) // Serve learns of a broken output from the writer
	}
}

// handle calls reply exactly once, with nil if no response is due.
func (c *connection) handle(ctx context.Context, message []byte, reply func([]byte)) {
	switch r, failed := parse(message); {
	case failed != nil:
		reply(r.fail(failed))
	case r.ID == nil:
		if r.Method == "notifications/cancelled" {
			c.calls.cancel(r.Params.Cancelled)
		}
		reply(nil)
	case r.Method == "tools/call":
		c.calls.start(ctx, r, c.respond, reply)
	default:
		reply(c.respond(ctx, r))
	}
}

// batch handles an array of messages, which 2025-03-26 allows, and reports whether it was one.
func (c *connection) batch(ctx context.Context, message []byte) bool {
	var messages []jsontext.Value
	if message[0] != '[' || json.Unmarshal(message, &messages) != nil || len(messages) == 0 {
		return false
	}
	var mu sync.Mutex
	responses, waiting := make([][]byte, len(messages)), len(messages)
	for i, message := range messages {
		c.handle(ctx, message, func(response []byte) {
			mu.Lock()
			defer mu.Unlock()
			if responses[i], waiting = response, waiting-1; waiting == 0 {
				c.send(ctx, array(responses))
			}
		})
	}
	return true
}

func array(responses [][]byte) []byte {
	if responses = slices.DeleteFunc(responses, func(r []byte) bool { return r == nil }); len(responses) == 0 {
		return nil
	}
	return slices.Concat([]byte("["), bytes.Join(responses, []byte(",")), []byte("]"))
}
