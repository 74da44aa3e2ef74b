package cli

import (
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
)

// link is a connection that finds the stack again after a restart, which may
// have changed its address and its token.
type link struct {
	mu    sync.Mutex
	stack *stack
}

func (l *link) current(ctx context.Context) *stack {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stack.GetState() != connectivity.Ready {
		if fresh, err := connect(ctx, false); err == nil { // otherwise the call fails as unavailable
			_ = l.stack.Close()
			l.stack = fresh
		}
	}
	return l.stack
}

func (l *link) close() { _ = l.stack.Close() }

// Invoke implements grpc.ClientConnInterface.
func (l *link) Invoke(ctx context.Context, method string, args, reply any, opts ...grpc.CallOption) error {
	return l.current(ctx).Invoke(ctx, method, args, reply, opts...)
}

// NewStream implements grpc.ClientConnInterface.
func (l *link) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return l.current(ctx).NewStream(ctx, desc, method, opts...)
}

// Wake implements chat.Stack.
func (l *link) Wake(ctx context.Context) (started bool, err error) {
	if dir := l.current(ctx).home; dir != "" {
		if _, err = findRunning(ctx, dir); errors.Is(err, errNotRunning) {
			_, err = startDetached(ctx, dir)
			started = true
		}
	}
	if err == nil {
		_, err = systemv1.NewSystemServiceClient(l).Status(ctx, &systemv1.StatusRequest{})
	}
	return started, err
}
