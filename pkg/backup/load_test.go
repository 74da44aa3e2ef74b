package backup

import (
	"runtime"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
)

func TestAChunkWaitsForItsListenerAndArrivesOnce(t *testing.T) {
	conns := connect(t, home.Dir(t.TempDir()))
	sender, listener := conns[rpc.Audit], conns[rpc.Vault]
	before, sent := sender.NATS.Stats().InMsgs, make(chan error, 1)
	go func() {
		_, err := (&upload{ctx: t.Context(), conn: sender, subject: "chunks"}).Write([]byte("one"))
		sent <- err
	}()
	for sender.NATS.Stats().InMsgs == before { // until NATS has said that nobody listens
		runtime.Gosched()
	}
	chunks := must(listener.NATS.Subscribe("chunks", func(msg *nats.Msg) { _ = msg.Respond(nil) }))
	if err := <-sent; err != nil || must(chunks.Delivered()) != 1 {
		t.Errorf("delivered %d times: %v", must(chunks.Delivered()), err)
	}
}
