package codeintel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

const retryPause = 100 * time.Millisecond

// conn is JSON-RPC with a language server, for one caller at a time.
type conn struct {
	out   *mcpstdio.Writer
	ended chan struct{}
	loops sync.WaitGroup

	mu     sync.Mutex
	lastID int
	// The reply with the awaited id goes to reply, and any other is dropped.
	awaited string
	reply   chan message
}

// newConn passes handle the server's requests and notifications in order, and
// stray the output that is no message. It runs until both streams are closed.
func newConn(in io.Reader, out io.Writer, stray io.Writer, handle func(message) any) *conn {
	c := &conn{out: mcpstdio.NewWriter(out), ended: make(chan struct{})}
	c.out.SetFraming(mcpstdio.ContentLength)
	c.loops.Go(func() { _ = c.out.Run() }) // Send reports its failure
	c.loops.Go(func() { c.read(mcpstdio.NewReader(in, mcpstdio.MaxMessage), stray, handle) })
	return c
}

func (c *conn) read(in *mcpstdio.Reader, stray io.Writer, handle func(message) any) {
	defer close(c.ended)
	for {
		data, err := in.Read()
		if errors.Is(err, mcpstdio.ErrTooLarge) {
			fmt.Fprintln(stray, err)
		}
		if err != nil {
			return
		}
		var m message
		switch {
		case decode(data, &m) != nil || m.Version == "":
			fmt.Fprintf(stray, "%.4000s\n", data)
		case m.Method == "":
			c.deliver(m)
		case m.ID == nil:
			handle(m)
		default:
			c.out.TrySend(message{ID: m.ID, Result: encode(handle(m))}.encode())
		}
	}
}

func (c *conn) deliver(m message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.ID != nil && string(m.ID) == c.awaited {
		c.reply <- m
		c.awaited = ""
	}
}

// call asks again for as long as the server says that it was interrupted.
func (c *conn) call(ctx context.Context, method string, params, result any) error {
	for {
		reply, err := c.exchange(ctx, method, params)
		switch {
		case err != nil:
			return err
		case reply.Error == nil && reply.Result == nil:
			return nil
		case reply.Error == nil:
			if err := decode(reply.Result, result); err != nil {
				return fmt.Errorf("the language server's answer to %s is malformed: %w", method, err)
			}
			return nil
		case reply.Error.Code != codeContentModified && reply.Error.Code != codeServerCancelled:
			return reply.Error
		}
		if err := c.await(ctx, nil, time.After(retryPause)); err != nil {
			return err
		}
	}
}

func (c *conn) exchange(ctx context.Context, method string, params any) (message, error) {
	id, reply := c.expect()
	if err := c.send(ctx, message{ID: id, Method: method, Params: encode(params)}); err != nil {
		return message{}, err
	}
	select {
	case m := <-reply:
		return m, nil
	case <-c.ended:
		return message{}, errEnded
	case <-ctx.Done():
		c.out.TrySend(message{Method: "$/cancelRequest", Params: encode(object{"id": id})}.encode())
		return message{}, context.Cause(ctx)
	}
}

func (c *conn) expect() (id jsontext.Value, reply <-chan message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.awaited, c.reply = strconv.Itoa(c.lastID), make(chan message, 1)
	return jsontext.Value(c.awaited), c.reply
}

func (c *conn) notify(ctx context.Context, method string, params any) error {
	return c.send(ctx, message{Method: method, Params: encode(params)})
}

func (c *conn) send(ctx context.Context, m message) error {
	if _, err := c.out.Send(ctx, m.encode()); err != nil {
		return cmp.Or(context.Cause(ctx), errEnded)
	}
	return nil
}

// await returns nil once there is news or the timer fires. Either may be nil.
func (c *conn) await(ctx context.Context, news <-chan struct{}, timer <-chan time.Time) error {
	select {
	case <-news:
	case <-timer:
	case <-c.ended:
		return errEnded
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
