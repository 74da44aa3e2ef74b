// Package rpc connects services by gRPC, inside one process or across many.
// Either way every call passes the same guard, and the code on both ends
// cannot tell the difference.
package rpc

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/telemetry"
	"github.com/parley-agents/parley/pkg/traceparent"
)

const (
	// MaxMessage bounds one request or response on the wire. The doors admit less.
	MaxMessage = 96 << 20
	// A call waits this long for a service that is starting or away.
	patience = 10 * time.Second
)

// Node is one service's place among the others.
type Node interface {
	// RegisterService offers a contract. Call it before any service runs.
	grpc.ServiceRegistrar
	// Conn reaches a service. It dials when first used.
	Conn(service string) grpc.ClientConnInterface
	// Observe records the calls that the service answers. Call it before Ready.
	Observe(*telemetry.Recorder)
	// Ready lets calls in.
	Ready()
	// Serve answers calls until ctx ends.
	Serve(ctx context.Context) error
}

type peerKey struct{}

// Peer names the service that made the call being handled.
func Peer(ctx context.Context) string {
	name, _ := ctx.Value(peerKey{}).(string)
	return name
}

// guard is the one interceptor chain: telemetry, readiness, access, panics, statuses.
type guard struct {
	service   string
	log       hclog.Logger
	telemetry *telemetry.Recorder
	ready     chan struct{}
	once      sync.Once
}

func newGuard(service string, log hclog.Logger) *guard {
	return &guard{service: service, log: log, ready: make(chan struct{})}
}

func (g *guard) Observe(recorder *telemetry.Recorder) { g.telemetry = recorder }

func (g *guard) Ready() { g.once.Do(func() { close(g.ready) }) }

func (g *guard) unary(peer func(context.Context) string) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (resp any, err error) {
		ctx, op := g.telemetry.RPC(ctx, info.FullMethod)
		defer g.finish(ctx, op, info.FullMethod, &err)
		ctx = context.WithValue(ctx, peerKey{}, peer(ctx))
		if err := g.admit(ctx, info.FullMethod, req); err != nil {
			return nil, err
		}
		return handle(ctx, req)
	}
}

func (g *guard) stream(peer func(context.Context) string) grpc.StreamServerInterceptor {
	return func(srv any, ss grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
		ctx, op := g.telemetry.RPC(ss.Context(), info.FullMethod)
		defer g.finish(ctx, op, info.FullMethod, &err)
		ctx = context.WithValue(ctx, peerKey{}, peer(ctx))
		return handle(srv, &guardedStream{ServerStream: ss, ctx: ctx, guard: g, method: info.FullMethod})
	}
}

// guardedStream admits a request as it is read. Every stream opens with one.
type guardedStream struct {
	grpc.ServerStream
	ctx    context.Context
	guard  *guard
	method string
}

func (s *guardedStream) Context() context.Context { return s.ctx }

func (s *guardedStream) RecvMsg(req any) error {
	if err := s.ServerStream.RecvMsg(req); err != nil {
		return err
	}
	return s.guard.admit(s.ctx, s.method, req)
}

func (g *guard) admit(ctx context.Context, method string, req any) error {
	var as *callerv1.Caller
	if r, ok := req.(interface{ GetCaller() *callerv1.Caller }); ok {
		as = r.GetCaller()
	}
	if err := authorize(Peer(ctx), method, as); err != nil {
		return err
	}
	select {
	case <-g.ready:
		return nil
	default:
	}
	select {
	case <-g.ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return status.Errorf(codes.Unavailable, "%s is still starting", g.service)
	}
}

// finish turns a panic or a plain error into a status.
func (g *guard) finish(ctx context.Context, op *telemetry.Operation, method string, err *error) {
	defer func() { op.EndRPC(*err) }()
	if p := recover(); p != nil {
		traceparent.Log(ctx, g.log).Error("panic", "method", method, "panic", p, "stack", string(debug.Stack()))
		*err = status.Errorf(codes.Internal, "%s failed; its log has the details", g.service)
		return
	}
	switch e := *err; {
	case e == nil:
	case errors.Is(e, bus.ErrUnavailable):
		*err = status.Error(codes.Unavailable, e.Error())
	case errors.Is(e, bus.ErrConflict):
		*err = status.Error(codes.Aborted, e.Error())
	case errors.Is(e, context.Canceled), errors.Is(e, context.DeadlineExceeded):
		*err = status.FromContextError(e).Err()
	case status.Code(e) == codes.Unknown:
		traceparent.Log(ctx, g.log).Error("call failed", "method", method, "error", e)
		*err = status.Error(codes.Internal, e.Error())
	}
}
