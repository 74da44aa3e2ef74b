//go:build long

package chaos

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// Each talker starts a conversation at most this often.
const talkEvery = 500 * time.Millisecond

// clustered is a world on three NATS servers, with two replicas of each service.
type clustered struct {
	*world
	cluster *harness.Cluster
	// accounts holds a connection as each service.
	accounts map[string]*bus.Conn
	// finished counts each talker's conversations.
	finished []*atomic.Int64
}

func TestAClusterUnderSteadyLoad(t *testing.T) {
	cluster := harness.NewCluster(t, 2)
	c := &clustered{world: startWorld(t, cluster.Stack), cluster: cluster, accounts: map[string]*bus.Conn{}}
	defer c.check()
	for _, service := range harness.Services() {
		c.accounts[service] = c.Connect(service)
	}
	c.awaitWhole()
	defer c.load(seed(t))()
	for _, fault := range []struct {
		name   string
		strike func()
	}{
		{"a rolling restart", c.rollingRestart},
		{"a killed replica of each service", c.killReplicas},
		{"a killed NATS leader", c.killLeader},
		{"a network partition", c.partition},
	} {
		began, turns := time.Now(), c.plans.count()
		fault.strike()
		c.awaitProgress("after " + fault.name)
		t.Logf("%s %s: %s, %d turns", began.Format("15:04:05"), fault.name, time.Since(began).Round(time.Second), c.plans.count()-turns)
	}
}

// load keeps a conversation going on each model API, until stop is called.
func (c *clustered) load(seed uint64) (stop func()) {
	var talkers sync.WaitGroup
	stopped := make(chan struct{})
	for i, api := range modeltest.APIs() {
		rng, finished := rand.New(rand.NewPCG(seed, uint64(i))), &atomic.Int64{}
		c.finished = append(c.finished, finished)
		talkers.Go(func() {
			for pace := time.Tick(talkEvery); !isClosed(stopped); <-pace {
				c.converse(c.plans.add(api, randomSteps(rng)...), c.plans.add(api, randomSteps(rng)[0]))
				finished.Add(1)
			}
		})
	}
	quiet := make(chan struct{})
	c.crew.Go(func() {
		talkers.Wait()
		close(quiet)
	})
	return func() {
		close(stopped)
		select {
		case <-quiet:
		case <-time.After(harness.Patience): // the check says which turn is stuck
		}
	}
}

// awaitProgress returns once every talker has had a whole conversation, begun after the call.
func (c *clustered) awaitProgress(when string) {
	c.t.Helper()
	began := time.Now()
	var before []int64
	for _, finished := range c.finished {
		before = append(before, finished.Load())
	}
	for i, finished := range c.finished {
		harness.Eventually(c.t, "turns are served "+when, func() bool { return finished.Load() >= before[i]+2 })
	}
	c.t.Logf("served %s, within %s", when, time.Since(began).Round(100*time.Millisecond))
}

// awaitWhole returns once all three servers hold all of every stream.
func (c *clustered) awaitWhole() {
	c.t.Helper()
	for service, conn := range c.accounts {
		harness.Eventually(c.t, "the streams of "+service+" are on every server", func() bool {
			whole, streams := true, conn.JS.ListStreams(c.ctx)
			for info := range streams.Info() {
				if info.Config.Replicas != bus.Replicas {
					c.t.Errorf("%s has %d replicas", info.Config.Name, info.Config.Replicas)
				}
				whole = whole && info.Cluster != nil && info.Cluster.Leader != "" &&
					!slices.ContainsFunc(info.Cluster.Replicas, func(peer *jetstream.PeerInfo) bool { return !peer.Current })
			}
			return whole && streams.Err() == nil
		})
	}
}

// revive starts a process that has ended, and returns once it does its share.
func (c *clustered) revive(name string) {
	c.t.Helper()
	p, sign := c.Launch(name), "serving gRPC"
	if strings.HasPrefix(name, harness.Bus) {
		sign = "Server is ready"
		defer c.awaitWhole()
	}
	harness.Eventually(c.t, name+" is back", func() bool { return strings.Contains(p.Stderr.String(), sign) })
}

// rollingRestart is planned, so it must not leave a person any call to settle.
func (c *clustered) rollingRestart() {
	for _, name := range c.Names() {
		p := c.Processes[name]
		p.Signal(syscall.SIGTERM)
		if result := p.Wait(); result.Code != 0 {
			c.t.Errorf("%s stopped with status %d:\n%s", name, result.Code, result.Stderr)
		}
		c.revive(name)
	}
	c.awaitProgress("once all have restarted")
	if n := c.person.settled(); n > 0 {
		c.t.Errorf("a rolling restart left %d calls with an unknown outcome", n)
	}
}

// killReplicas strikes when a write has just taken effect, and config with them.
func (c *clustered) killReplicas() {
	for n := 1; n <= 2; n++ {
		victims := slices.DeleteFunc(slices.Clone(c.Names()), func(name string) bool {
			return name != harness.Replica(name[:strings.LastIndex(name, "-")], n) || strings.HasPrefix(name, harness.Bus)
		})
		c.traps.once(c.t, toolCommitted, func() {
			for _, name := range victims {
				c.Processes[name].Kill()
			}
		})()
		c.awaitProgress("without " + strings.Join(victims, ", "))
		for _, name := range victims {
			c.revive(name)
		}
	}
}

// leader names the server that leads one of a service's streams.
func (c *clustered) leader(service, stream string) (server string) {
	harness.Eventually(c.t, stream+" has a leader", func() bool {
		if found, err := c.accounts[service].JS.Stream(c.ctx, stream); err == nil {
			server = found.CachedInfo().Cluster.Leader
		}
		return server != ""
	})
	return server
}

func (c *clustered) killLeader() {
	leader := c.leader(rpc.Registry, bus.TableStream(bus.CallsTable))
	c.traps.once(c.t, toolCommitted, c.Processes[leader].Kill)()
	c.awaitProgress("without " + leader)
	c.revive(leader)
}

// partition leaves the audit stream's leader alone with the services that are connected to it.
func (c *clustered) partition() {
	leader := c.leader(rpc.Audit, bus.AuditStream)
	var mend func()
	c.traps.once(c.t, toolCommitted, func() { mend = c.cluster.Isolate(leader) })()
	c.awaitProgress("with " + leader + " cut off")
	mend()
	c.awaitWhole()
}
