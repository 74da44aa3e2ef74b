package rpc

import (
	"context"
	"reflect"
	"sync"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Local joins the services of one process. The zero value is ready.
//
// A message is handed over, not serialised: only its top level is copied. So
// neither side may change what lies deeper in a message once it is sent.
type Local struct {
	nodes sync.Map // service name → *localNode
}

// Node adds a service.
func (l *Local) Node(service string, log hclog.Logger) Node {
	n := &localNode{guard: newGuard(service, log), local: l, methods: map[string]localMethod{}}
	l.nodes.Store(service, n)
	return n
}

type localNode struct {
	*guard
	local   *Local
	methods map[string]localMethod
}

type localMethod struct {
	server any
	unary  grpc.MethodHandler
	stream grpc.StreamHandler
	info   *grpc.StreamServerInfo
}

func (n *localNode) RegisterService(desc *grpc.ServiceDesc, server any) {
	for _, m := range desc.Methods {
		n.methods["/"+desc.ServiceName+"/"+m.MethodName] = localMethod{server: server, unary: m.Handler}
	}
	for _, s := range desc.Streams {
		name := "/" + desc.ServiceName + "/" + s.StreamName
		n.methods[name] = localMethod{server: server, stream: s.Handler, info: &grpc.StreamServerInfo{FullMethod: name, IsServerStream: true}}
	}
}

func (n *localNode) Serve(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (n *localNode) Conn(service string) grpc.ClientConnInterface {
	return &localConn{service: service, link: sync.OnceValue(func() (link localLink) {
		if found, ok := n.local.nodes.Load(service); ok {
			to, from := found.(*localNode), func(context.Context) string { return n.service }
			link = localLink{methods: to.methods, unary: to.unary(from), stream: to.stream(from)}
		}
		return link
	})}
}

// localConn is one service's way to another, which is how the guard knows who calls.
type localConn struct {
	service string
	link    func() localLink // found at the first call, when every service has been built
}

type localLink struct {
	methods map[string]localMethod
	unary   grpc.UnaryServerInterceptor
	stream  grpc.StreamServerInterceptor
}

// Invoke runs the method on the caller's goroutine.
func (c *localConn) Invoke(ctx context.Context, method string, req, resp any, _ ...grpc.CallOption) error {
	link := c.link()
	m := link.methods[method]
	if m.unary == nil {
		return c.missing(method)
	}
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answer, err := m.unary(m.server, ctx, func(into any) error { handOver(into, req); return nil }, link.unary)
	if err == nil {
		handOver(resp, answer)
	}
	return err
}

// NewStream takes one request and many responses, which is all that the contracts use.
func (c *localConn) NewStream(ctx context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	link := c.link()
	m := link.methods[method]
	if m.stream == nil {
		return nil, c.missing(method)
	}
	if ctx.Err() != nil {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	return &localClient{ctx: ctx, method: m, guard: link.stream, responses: make(chan any, 1)}, nil
}

func (c *localConn) missing(method string) error {
	return status.Errorf(codes.Unimplemented, "%s does not offer %s", c.service, method)
}

// handOver copies one message's fields into another of its type.
func handOver(into, from any) {
	if value := reflect.ValueOf(from); !value.IsNil() {
		reflect.ValueOf(into).Elem().Set(value.Elem())
	}
}

func copyOf(message any) any {
	copied := reflect.New(reflect.TypeOf(message).Elem()).Interface()
	handOver(copied, message)
	return copied
}
