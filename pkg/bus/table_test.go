package bus_test

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/bus/embedded"
)

type text = wrapperspb.StringValue

func newTable(t *testing.T) (*bus.Conn, *bus.Table[text, *text]) {
	server, err := embedded.Start(t.TempDir(), hclog.NewNullLogger())
	check(t, err)
	t.Cleanup(server.Stop)
	conn, err := server.Connect("test", hclog.NewNullLogger())
	check(t, err)
	t.Cleanup(conn.Close)
	table := bus.NewTable[text](conn, "test")
	check(t, table.Ensure(t.Context()))
	return conn, table
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoUpdateIsLost(t *testing.T) {
	_, table := newTable(t)
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			if _, err := table.Update(t.Context(), "k", func(v *text) (*text, error) { return &text{Value: v.GetValue() + "x"}, nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if row, err := table.Get(t.Context(), "k"); err != nil || len(row.Value.GetValue()) != 20 {
		t.Fatalf("got %v, %v", row, err)
	}
	if _, err := table.Put(t.Context(), "k", &text{}, 0); !errors.Is(err, bus.ErrConflict) {
		t.Fatalf("a stale write got %v", err)
	}
	if _, err := table.Put(t.Context(), "k.>", &text{}, 0); !errors.Is(err, bus.ErrBadKey) {
		t.Fatalf("a wildcard key got %v", err)
	}
}

func TestAllReadsEveryRowOfAnySize(t *testing.T) {
	_, table := newTable(t)
	const rows, large = 600, 3 << 20
	for i, size := range append(make([]int, rows), large) {
		_, err := table.Put(t.Context(), strconv.Itoa(i), &text{Value: strings.Repeat("x", size)}, 0)
		check(t, err)
	}
	_, err := table.Update(t.Context(), "0", func(*text) (*text, error) { return nil, nil })
	check(t, err)
	count, size := 0, 0
	for row, err := range table.All(t.Context(), ">") {
		check(t, err)
		count, size = count+1, size+len(row.Value.GetValue())
	}
	if count != rows || size != large {
		t.Fatalf("read %d rows of %d bytes", count, size)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	conn, _ := newTable(t)
	cfg := jetstream.StreamConfig{Name: "NEXT", Metadata: map[string]string{"parley.format": strconv.Itoa(bus.Format + 1)}}
	_, err := conn.JS.CreateStream(t.Context(), cfg)
	check(t, err)
	if err := conn.EnsureStream(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "upgrade Parley") {
		t.Fatalf("got %v", err)
	}
}
