package agentruntime

import (
	"testing"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service/servicetest"
)

func TestACallerWhoLeavesIsKnownBeforeTheDiskAnswers(t *testing.T) {
	u := newUnanswered(servicetest.Start(t, home.Dir(t.TempDir()), config.Default()).Deps[rpc.Runtime])
	if err := u.load(t.Context()); err != nil {
		t.Fatal(err)
	}
	req, known := &threadv1.Request{Id: "1", Thread: "t", Text: "hi"}, false
	u.store.Bus.Room = func(int) error {
		known = u.has(req)
		return bus.ErrUnavailable
	}
	if u.begin(req, true).leave(t.Context()); !known {
		t.Error("the same message would have begun a second turn")
	}
}
