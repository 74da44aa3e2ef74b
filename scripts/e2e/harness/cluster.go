package harness

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/balance"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
)

// Cluster is a split stack around three NATS servers, with replicas of every
// service but config. Its URL leads to each gateway in turn.
type Cluster struct {
	*Stack
	// routes holds the cables over which a server's routes lead, both ways.
	routes map[string][]*Cable
}

// Replica names the process that is a service's, or Bus's, nth replica, from 1.
func Replica(service string, n int) string { return fmt.Sprintf("%s-%d", service, n) }

// NewCluster prepares a cluster and starts nothing.
func NewCluster(t testing.TB, replicas int) *Cluster {
	c := &Cluster{Stack: New(t, Split), routes: map[string][]*Cable{}}
	c.launchers = map[string]func() *exec.Cmd{}
	var gateways []string
	for _, service := range Services() {
		for n := 1; n == 1 || n <= replicas && service != rpc.Config; n++ {
			var env []string
			if service == rpc.Gateway {
				gateways = append(gateways, FreeAddress(t))
				env = []string{"PARLEY_LISTEN=" + gateways[n-1]}
			}
			c.add(Replica(service, n), func() *exec.Cmd { return c.serveCommand(service) }, env...)
		}
	}
	c.addServers()
	serve(t, strings.TrimPrefix(c.URL, "http://"), func(ctx context.Context, listener net.Listener) {
		balance.Serve(ctx, listener, func(context.Context) ([]string, error) { return gateways, nil }, hclog.NewNullLogger())
	})
	return c
}

func (c *Cluster) add(name string, command func() *exec.Cmd, env ...string) {
	c.names = append(c.names, name)
	c.launchers[name] = func() *exec.Cmd {
		cmd := command()
		cmd.Env = append(cmd.Env, env...)
		return cmd
	}
}

func (c *Cluster) addServers() {
	listens, urls := map[string]string{}, []string{}
	for n := range bus.Replicas {
		listens[Replica(Bus, n+1)] = FreeAddress(c.t)
	}
	// Servers tell each other of their addresses, which must be no way round the cables.
	nowhere := NewCable(c.t, "")
	nowhere.Cut()
	for name, listen := range listens {
		address, routes := FreeAddress(c.t), c.routesFrom(name, listens)
		urls = append(urls, "nats://"+address)
		c.add(name, func() *exec.Cmd {
			cmd := c.natsCommand(identity.ClusterConfig(c.Credentials), address, filepath.Join(c.Home, "data", name))
			cmd.Args = append(cmd.Args, "--name", name, "--routes", routes, "--cluster_advertise", nowhere.Address)
			return cmd
		}, "NATS_CLUSTER_LISTEN="+listen)
	}
	c.NATSURL = strings.Join(urls, ",")
}

func (c *Cluster) routesFrom(name string, listens map[string]string) string {
	var routes []string
	for other, listen := range listens {
		if other != name {
			cable := NewCable(c.t, listen)
			c.routes[name], c.routes[other] = append(c.routes[name], cable), append(c.routes[other], cable)
			routes = append(routes, "nats://"+cable.Address)
		}
	}
	return strings.Join(routes, ",")
}

// Isolate cuts a NATS server off from the other two, and not from its clients.
func (c *Cluster) Isolate(server string) (mend func()) {
	cables := slices.Clone(c.routes[server])
	for _, cable := range cables {
		cable.Cut()
	}
	return func() {
		for _, cable := range cables {
			cable.Mend()
		}
	}
}

// serve runs a server on address until the test ends.
func serve(t testing.TB, address string, run func(context.Context, net.Listener)) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx, listener) })
	t.Cleanup(func() {
		stop()
		_ = listener.Close() // run may have closed it
		running.Wait()
	})
}
