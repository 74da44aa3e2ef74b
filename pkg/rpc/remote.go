package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/telemetry"
)

const drainFor = 3 * time.Second

var errImpatient = errors.New("no replica came")

// Remote is a service in a process of its own. Both ends of every connection
// show a certificate that carries their service's name.
type Remote struct {
	*guard
	*grpc.Server
	bus     *bus.Conn
	creds   credentials.TransportCredentials
	address string
	// bound is set once listening is closed.
	bound              string
	listening, drained chan struct{}
	drainFor           time.Duration

	mu    sync.Mutex
	conns map[string]*grpc.ClientConn
}

// NewRemote returns a node that will listen on address. With no address it
// takes a free port on the interface through which it reaches NATS.
func NewRemote(service, address string, identity *tls.Config, conn *bus.Conn, log hclog.Logger) *Remote {
	g, creds := newGuard(service, log), credentials.NewTLS(identity)
	server := grpc.NewServer(grpc.Creds(creds), grpc.MaxRecvMsgSize(MaxMessage),
		grpc.UnaryInterceptor(g.unary(certifiedPeer)), grpc.StreamInterceptor(g.stream(certifiedPeer)),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}))
	return &Remote{
		guard: g, Server: server, bus: conn, creds: creds, address: address, conns: map[string]*grpc.ClientConn{},
		listening: make(chan struct{}), drained: make(chan struct{}), drainFor: drainFor,
	}
}

func certifiedPeer(ctx context.Context) string {
	if p, ok := peer.FromContext(ctx); ok {
		if info, ok := p.AuthInfo.(credentials.TLSInfo); ok && len(info.State.VerifiedChains) > 0 {
			return info.State.VerifiedChains[0][0].Subject.CommonName
		}
	}
	return ""
}

// Serve listens once the service is ready, and tells the others where. When ctx
// ends it leaves their rotation, and then finishes its calls.
func (r *Remote) Serve(ctx context.Context) error {
	defer close(r.drained)
	select {
	case <-r.ready:
	case <-ctx.Done():
		return nil
	}
	listener, err := r.listen(ctx)
	if err != nil {
		return err
	}
	served := make(chan error, 1)
	go func() { served <- r.Server.Serve(listener) }()
	r.log.Info("serving gRPC", "address", listener.Addr().String())
	r.bound = listener.Addr().String()
	close(r.listening)
	err = announce(ctx, r.bus, r.service, r.bound)
	defer time.AfterFunc(r.drainFor, r.Stop).Stop()
	r.GracefulStop()
	if failed := <-served; !errors.Is(failed, grpc.ErrServerStopped) {
		err = errors.Join(err, failed)
	}
	return err
}

func (r *Remote) listen(ctx context.Context) (net.Listener, error) {
	address := r.address
	if address == "" {
		var host string
		err := r.bus.Persist(ctx, "find this machine's address", func() (err error) {
			host, _, err = net.SplitHostPort(r.bus.NATS.LocalAddr())
			return err
		})
		if err != nil {
			return nil, err
		}
		address = net.JoinHostPort(host, "0")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen for other services: %w", err)
	}
	return listener, nil
}

// Conn spreads calls over a service's replicas.
func (r *Remote) Conn(service string) grpc.ClientConnInterface {
	return remoteConn{node: r, service: service}
}

// Close ends the connections to other services.
func (r *Remote) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
}

func (r *Remote) dial(service string) (conn *grpc.ClientConn, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if conn = r.conns[service]; conn != nil {
		return conn, nil
	}
	conn, err = r.connect(scheme+":///"+service, grpc.WithResolvers(presenceResolver{bus: r.bus}),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"round_robin":{}}]}`))
	if err == nil {
		r.conns[service] = conn
	}
	return conn, err
}

// connect's connection is made when first used, and made again for as long as it is open.
func (r *Remote) connect(target string, opts ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient(target, append(opts, grpc.WithTransportCredentials(r.creds),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second},
			MinConnectTimeout: 5 * time.Second,
		}))...)
}

// remoteConn waits a while for a replica before each call. gRPC's own
// wait-for-ready has no limit but the call's deadline, and streams have none.
type remoteConn struct {
	node    *Remote
	service string
}

func (c remoteConn) await(ctx context.Context) (*grpc.ClientConn, error) {
	conn, err := c.node.dial(c.service)
	if err != nil || conn.GetState() == connectivity.Ready {
		return conn, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errImpatient)
	defer cancel()
	for state := conn.GetState(); state != connectivity.Ready; state = conn.GetState() {
		conn.Connect()
		if !conn.WaitForStateChange(ctx, state) {
			if !c.node.bus.NATS.IsConnected() || errors.Is(context.Cause(ctx), errImpatient) && c.node.bus.NATS.FlushTimeout(time.Second) != nil {
				return nil, status.Errorf(codes.Unavailable, "%s cannot be found, since NATS cannot be reached", c.service)
			}
			return nil, status.Errorf(codes.Unavailable, "%s is not running, or cannot be reached", c.service)
		}
	}
	return conn, nil
}

func (c remoteConn) Invoke(ctx context.Context, method string, req, resp any, opts ...grpc.CallOption) error {
	conn, err := c.await(ctx)
	if err != nil {
		return err
	}
	return conn.Invoke(telemetry.Outgoing(ctx), method, req, resp, opts...)
}

func (c remoteConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	conn, err := c.await(ctx)
	if err != nil {
		return nil, err
	}
	return conn.NewStream(telemetry.Outgoing(ctx), desc, method, opts...)
}
