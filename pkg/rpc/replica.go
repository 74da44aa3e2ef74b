package rpc

import (
	"context"
	"time"

	"google.golang.org/grpc"
)

// Replica is a Node whose service may also run in other processes. A Node that
// is not one is the only copy of its service.
type Replica interface {
	Node
	// Address waits until the node listens, and says where.
	Address(ctx context.Context) (string, error)
	// Sibling reaches the replica of this same service that listens at address.
	// A call fails at once if it is not there. The caller closes the connection.
	Sibling(address string) (*grpc.ClientConn, error)
	// DrainFor sets how long Serve waits for calls in flight. Call it before Ready.
	DrainFor(limit time.Duration)
	// Drained is closed when the last call has been answered, and no more can come.
	Drained() <-chan struct{}
}

var _ Replica = (*Remote)(nil)

// Address implements Replica.
func (r *Remote) Address(ctx context.Context) (string, error) {
	select {
	case <-r.listening:
		return r.bound, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Sibling implements Replica.
func (r *Remote) Sibling(address string) (*grpc.ClientConn, error) {
	return r.connect("passthrough:///"+address, grpc.WithAuthority(r.service))
}

// DrainFor implements Replica.
func (r *Remote) DrainFor(limit time.Duration) { r.drainFor = limit }

// Drained implements Replica.
func (r *Remote) Drained() <-chan struct{} { return r.drained }
