package balance_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/balance"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// replica answers with its name and what it heard, once the client has finished.
func replica(t *testing.T, name string) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, name, string(must(io.ReadAll(conn))))
			conn.Close()
		}
	}()
	return listener
}

func TestConnectionsGoToEachReplicaThatAnswers(t *testing.T) {
	a, b, front := replica(t, "a"), replica(t, "b"), must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		balance.Serve(ctx, front, func(context.Context) ([]string, error) {
			return []string{a.Addr().String(), "no address", b.Addr().String()}, nil
		}, hclog.NewNullLogger())
	}()
	var answers string
	for i := range 4 {
		conn := must(net.Dial("tcp", front.Addr().String())).(*net.TCPConn)
		must(fmt.Fprint(conn, i))
		must(0, conn.CloseWrite())
		answers += string(must(io.ReadAll(conn)))
		conn.Close()
	}
	if want := "a0b1b2a3"; answers != want {
		t.Errorf("got %s, want %s", answers, want)
	}
	stop()
	<-stopped
}
