package rpc

import (
	"cmp"
	"context"
	"io"
	"runtime"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// localClient is the caller's end of a stream within one process.
type localClient struct {
	ctx    context.Context
	method localMethod
	guard  grpc.StreamServerInterceptor
	// responses carries messages, and last of all the error that ends them.
	responses chan any
	ended     error
}

// SendMsg starts the method, on a goroutine that ends with it.
func (c *localClient) SendMsg(req any) error {
	ctx, cancel := context.WithCancel(c.ctx)
	server := &localServer{ctx: ctx, request: copyOf(req), responses: c.responses}
	go func() {
		growStack()
		err := c.guard(c.method.server, server, c.method.info, c.method.stream)
		cancel()
		select {
		case c.responses <- cmp.Or(err, io.EOF):
		case <-c.ctx.Done():
		}
	}()
	return nil
}

// growStack makes the stack grow once while it is empty, which is far cheaper
// than growing it step by step under a deep call.
//
//go:noinline
func growStack() {
	var frame [6 << 10]byte
	runtime.KeepAlive(&frame)
}

func (c *localClient) RecvMsg(into any) error {
	if c.ended != nil {
		return c.ended
	}
	select {
	case next := <-c.responses:
		if c.ended, _ = next.(error); c.ended == nil {
			handOver(into, next)
		}
	case <-c.ctx.Done():
		c.ended = status.FromContextError(c.ctx.Err()).Err()
	}
	return c.ended
}

func (c *localClient) Context() context.Context   { return c.ctx }
func (*localClient) CloseSend() error             { return nil }
func (*localClient) Header() (metadata.MD, error) { return nil, nil }
func (*localClient) Trailer() metadata.MD         { return nil }

// localServer is the method's end.
type localServer struct {
	ctx       context.Context
	request   any
	responses chan<- any
}

func (s *localServer) RecvMsg(into any) error {
	if s.request == nil {
		return io.EOF
	}
	handOver(into, s.request)
	s.request = nil
	return nil
}

func (s *localServer) SendMsg(response any) error {
	if s.ctx.Err() == nil {
		select {
		case s.responses <- copyOf(response):
			return nil
		case <-s.ctx.Done():
		}
	}
	return status.FromContextError(s.ctx.Err()).Err()
}

func (s *localServer) Context() context.Context   { return s.ctx }
func (*localServer) SetHeader(metadata.MD) error  { return nil }
func (*localServer) SendHeader(metadata.MD) error { return nil }
func (*localServer) SetTrailer(metadata.MD)       {}
