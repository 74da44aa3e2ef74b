package bus_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
)

// startCluster returns a connection to each of three servers, while they are still finding each other.
func startCluster(t *testing.T) (conns []*bus.Conn) {
	var ports []int
	var routes []string
	var reserved []net.Listener
	for range bus.Replicas {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		ports, routes = append(ports, listener.Addr().(*net.TCPAddr).Port), append(routes, "nats://"+listener.Addr().String())
		reserved = append(reserved, listener)
	}
	for i, port := range ports {
		s, err := server.NewServer(&server.Options{
			ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(),
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}, Routes: server.RoutesFromStr(strings.Join(routes, ",")),
		})
		check(t, errors.Join(err, reserved[i].Close()))
		s.Start()
		t.Cleanup(s.Shutdown)
		conn, err := bus.Connect("test", "", hclog.NewNullLogger(), nats.InProcessServer(s))
		check(t, err)
		t.Cleanup(conn.Close)
		conns = append(conns, conn)
	}
	return conns
}

func TestACluster(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	conns := startCluster(t)
	var tables []*bus.Table[text, *text]
	for _, conn := range conns {
		tables = append(tables, bus.NewTable[text](conn, "test"))
		check(t, tables[len(tables)-1].Ensure(ctx))
	}
	for _, name := range []string{bus.TableStream("test"), bus.BlobStream("test")} {
		stream, err := conns[0].JS.Stream(ctx, name)
		check(t, err)
		if n := stream.CachedInfo().Config.Replicas; n != bus.Replicas {
			t.Errorf("%s has %d replicas", name, n)
		}
	}
	listingsShowTheLastWrite(ctx, t, tables)
	aConflictHasAWinner(ctx, t, tables)
}

func listingsShowTheLastWrite(ctx context.Context, t *testing.T, tables []*bus.Table[text, *text]) {
	var revision uint64
	for i := range 300 {
		var err error
		revision, err = tables[i%3].Put(ctx, "listed", &text{Value: strconv.Itoa(i)}, revision)
		check(t, err)
		var listed []string
		for row, err := range tables[i/3%3].All(ctx, "listed") {
			check(t, err)
			listed = append(listed, row.Value.GetValue())
		}
		if len(listed) != 1 || listed[0] != strconv.Itoa(i) {
			t.Fatalf("after write %d, the table lists %v", i, listed)
		}
	}
}

// aConflictHasAWinner requires that whoever loses a race can read what beat it.
func aConflictHasAWinner(ctx context.Context, t *testing.T, tables []*bus.Table[text, *text]) {
	for i := range 100 {
		var racers sync.WaitGroup
		for _, table := range tables {
			racers.Go(func() {
				key := fmt.Sprint("raced", i)
				if _, err := table.Put(ctx, key, &text{Value: "x"}, 0); err != nil && !errors.Is(err, bus.ErrConflict) {
					t.Error(err)
				}
				if row, err := table.Get(ctx, key); err != nil || row.Value == nil {
					t.Errorf("after the race for %s it holds %v (%v)", key, row.Value, err)
				}
			})
		}
		racers.Wait()
	}
}
