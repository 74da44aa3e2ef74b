package rpc

import (
	"context"
	"sync"

	"github.com/fullstorydev/grpchan"
	"github.com/fullstorydev/grpchan/inprocgrpc"
	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Local joins the services of one process. The zero value is ready.
type Local struct {
	nodes sync.Map // service name → *localNode
}

// Node adds a service.
func (l *Local) Node(service string, log hclog.Logger) Node {
	n := &localNode{guard: newGuard(service, log), HandlerMap: grpchan.HandlerMap{}, local: l}
	l.nodes.Store(service, n)
	return n
}

type localNode struct {
	*guard
	grpchan.HandlerMap
	local *Local
}

func (n *localNode) Serve(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// Conn gives each pair of services a channel of its own, which is how the
// guard knows who calls.
func (n *localNode) Conn(service string) grpc.ClientConnInterface {
	return lazyConn(sync.OnceValues(func() (grpc.ClientConnInterface, error) {
		found, _ := n.local.nodes.Load(service)
		to, ok := found.(*localNode)
		if !ok {
			return nil, status.Errorf(codes.Unavailable, "%s is not running", service)
		}
		from := func(context.Context) string { return n.service }
		channel := new(inprocgrpc.Channel).WithCloner(cloner{}).
			WithServerUnaryInterceptor(to.unary(from)).WithServerStreamInterceptor(to.stream(from))
		to.ForEach(channel.RegisterService)
		return channel, nil
	}))
}

// cloner copies messages without the default's detour through dynamic messages.
type cloner struct{}

func (cloner) Copy(out, in any) error {
	proto.Merge(out.(proto.Message), in.(proto.Message))
	return nil
}

func (cloner) Clone(in any) (any, error) { return proto.Clone(in.(proto.Message)), nil }

// lazyConn finds its connection when a call is made.
type lazyConn func() (grpc.ClientConnInterface, error)

func (find lazyConn) Invoke(ctx context.Context, method string, req, resp any, opts ...grpc.CallOption) error {
	conn, err := find()
	if err != nil {
		return err
	}
	return conn.Invoke(ctx, method, req, resp, opts...)
}

func (find lazyConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	conn, err := find()
	if err != nil {
		return nil, err
	}
	return conn.NewStream(ctx, desc, method, opts...)
}
