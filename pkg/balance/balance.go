// Package balance spreads TCP connections over the replicas of the gateway, so
// that they can share one port. It passes bytes on unread, and holds no secret.
package balance

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	dialWithin     = time.Second
	maxConnections = 16384
	acceptPause    = 100 * time.Millisecond
)

// Targets lists the addresses of the replicas, in a steady order.
type Targets func(context.Context) ([]string, error)

// Serve hands each connection to the next target that takes it, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, targets Targets, log hclog.Logger) {
	var open sync.WaitGroup
	defer open.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	room := make(chan struct{}, maxConnections)
	for turn := 0; ctx.Err() == nil; turn++ {
		client, err := listener.Accept()
		if err != nil {
			time.Sleep(acceptPause) // out of descriptors, or stopping
			continue
		}
		room <- struct{}{}
		open.Go(func() {
			defer func() { <-room }()
			defer client.Close()
			if server, err := dial(ctx, targets, turn); err == nil {
				Join(ctx, client, server)
			} else {
				log.Warn("no replica took a connection", "error", err)
			}
		})
	}
}

func dial(ctx context.Context, targets Targets, turn int) (net.Conn, error) {
	addresses, err := targets(ctx)
	for i := range addresses {
		var conn net.Conn
		if conn, err = (&net.Dialer{Timeout: dialWithin}).DialContext(ctx, "tcp", addresses[(turn+i)%len(addresses)]); err == nil {
			return conn, nil
		}
	}
	return nil, errors.Join(errors.New("none can be reached"), err)
}

// Join copies each way between two connections until the server has finished or
// ctx ends, and closes both. A client may stop writing and still be answered.
func Join(ctx context.Context, client, server net.Conn) {
	hangUp := func() { _, _ = client.Close(), server.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	var upstream sync.WaitGroup
	upstream.Go(func() {
		_, err := io.Copy(server, client)
		if half, ok := server.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			hangUp()
		}
	})
	_, _ = io.Copy(client, server) // the client learns of a failure from the close
	hangUp()
	upstream.Wait()
}
