package harness

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/parley-agents/parley/pkg/balance"
)

// Cable is a TCP proxy that can be cut. As in a real partition nothing is
// closed then: the bytes just stop, until it is mended.
type Cable struct {
	Address string

	mu    sync.Mutex
	whole chan struct{} // closed unless the cable is cut
}

// NewCable leads to target until the test ends.
func NewCable(t testing.TB, target string) *Cable {
	c := &Cable{Address: FreeAddress(t), whole: make(chan struct{})}
	c.Mend()
	serve(t, c.Address, func(ctx context.Context, listener net.Listener) {
		var open sync.WaitGroup
		defer open.Wait()
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			open.Go(func() { c.carry(ctx, client, target) })
		}
	})
	return c
}

// Cut stops a whole cable's traffic.
func (c *Cable) Cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.whole = make(chan struct{})
}

// Mend lets a cut cable's traffic go on.
func (c *Cable) Mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.whole)
}

func (c *Cable) await(ctx context.Context) {
	c.mu.Lock()
	whole := c.whole
	c.mu.Unlock()
	select {
	case <-whole:
	case <-ctx.Done():
	}
}

func (c *Cable) carry(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	c.await(ctx)
	if server, err := new(net.Dialer).DialContext(ctx, "tcp", target); err == nil {
		wait := func() { c.await(ctx) }
		balance.Join(ctx, held{client, wait}, held{server, wait})
	}
}

// held is a connection whose reads, and whose end, are seen only after wait.
type held struct {
	net.Conn
	wait func()
}

func (h held) Read(p []byte) (int, error) {
	defer h.wait()
	return h.Conn.Read(p)
}
