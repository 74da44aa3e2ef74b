package inboundgateway

import (
	"errors"
	"io"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

// control is the command line's door. It checks the token, writes the caller
// into the request over whatever was there, and relays the call.
type control struct {
	node   rpc.Node
	tokens *door.Tokens
	system *system
}

func newControl(node rpc.Node, tokens *door.Tokens, system *system) *grpc.Server {
	c := &control{node: node, tokens: tokens, system: system}
	return grpc.NewServer(grpc.MaxRecvMsgSize(rpc.MaxMessage),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return c.serve(stream) }))
}

func (c *control) serve(stream grpc.ServerStream) error {
	ctx := stream.Context()
	who, err := c.tokens.Caller(ctx, strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","), "cli")
	if err != nil {
		return err
	}
	if !caller.IsAdmin(who) {
		return status.Error(codes.PermissionDenied, "this token is for the doors; the command line needs the one in data/owner.token")
	}
	method, _ := grpc.MethodFromServerStream(stream)
	if method != systemv1.SystemService_Status_FullMethodName {
		return c.relay(stream, method, who)
	}
	if err := stream.RecvMsg(&systemv1.StatusRequest{}); err != nil {
		return err
	}
	return stream.SendMsg(c.system.status(ctx, who))
}

func (c *control) relay(client grpc.ServerStream, name string, who *callerv1.Caller) error {
	method, ok := lookUp(name)
	if !ok {
		return status.Errorf(codes.Unimplemented, "this Parley does not offer %s; are the command and the stack of one version?", name)
	}
	request := method.input.New()
	if err := client.RecvMsg(request.Interface()); err != nil {
		return err
	}
	request.Set(request.Descriptor().Fields().ByName("caller"), protoreflect.ValueOfMessage(who.ProtoReflect()))

	conn := c.node.Conn(rpc.Route(name))
	if !method.streams {
		response := method.output.New().Interface()
		if err := conn.Invoke(client.Context(), name, request.Interface(), response); err != nil {
			return err
		}
		return client.SendMsg(response)
	}
	upstream, err := conn.NewStream(client.Context(), &grpc.StreamDesc{ServerStreams: true}, name)
	if err != nil {
		return err
	}
	// A failure to send shows, with its cause, in the first receive.
	_, _ = upstream.SendMsg(request.Interface()), upstream.CloseSend()
	for err == nil {
		response := method.output.New().Interface()
		if err = upstream.RecvMsg(response); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = client.SendMsg(response)
		}
	}
	return err
}

type relayed struct {
	input, output protoreflect.MessageType
	streams       bool
}

// lookUp finds a method that the command line may call.
func lookUp(name string) (relayed, bool) {
	if rpc.Route(name) == "" {
		return relayed{}, false
	}
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.Replace(name[1:], "/", ".", 1)))
	method, ok := found.(protoreflect.MethodDescriptor)
	if !ok {
		return relayed{}, false
	}
	input, inErr := protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName())
	output, outErr := protoregistry.GlobalTypes.FindMessageByName(method.Output().FullName())
	return relayed{input: input, output: output, streams: method.IsStreamingServer()}, inErr == nil && outErr == nil
}
