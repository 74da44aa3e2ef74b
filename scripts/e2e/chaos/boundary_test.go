package chaos

import (
	"bytes"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// boundary is a point between two steps of a turn.
type boundary string

// The fakes hold a turn at modelAsked, toolEntered and toolCommitted. The others
// are overheard, so the turn runs on for the moment that it takes to react.
const (
	inputAccepted   boundary = "input accepted"
	modelAsked      boundary = "model request arrived"
	modelReplied    boundary = "model reply sent"
	intentStored    boundary = "intent stored"
	approvalWaiting boundary = "approval waiting"
	approvalGiven   boundary = "approval given"
	callStarted     boundary = "call record started"
	callAudited     boundary = "call audited"
	toolEntered     boundary = "tool entered"
	toolCommitted   boundary = "tool committed"
	resultSaved     boundary = "result saved"
	replyStored     boundary = "reply stored"
)

// boundaries leaves out, for one process, the one that only a service can overhear.
func boundaries(mode harness.Mode) []boundary {
	all := []boundary{
		inputAccepted, modelAsked, modelReplied, intentStored, approvalWaiting, approvalGiven,
		callAudited, toolEntered, toolCommitted, resultSaved, replyStored,
	}
	if mode == harness.Split {
		all = append(all, callStarted)
	}
	return all
}

// traps runs a test's actions in whichever goroutine reaches their boundary.
type traps struct {
	mu      sync.Mutex
	actions map[boundary]func()
}

// always runs action each time that any turn reaches b.
func (tr *traps) always(b boundary, action func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.actions[b] = action
}

// once runs action the next time, and holds all who follow until it is over.
// The function that it returns waits for that.
func (tr *traps) once(t *testing.T, b boundary, action func()) (wait func()) {
	sprung := make(chan struct{})
	tr.always(b, sync.OnceFunc(func() {
		action()
		close(sprung)
	}))
	return func() {
		t.Helper()
		await(t, sprung, "a turn reaches "+string(b))
	}
}

func (tr *traps) reach(b boundary) {
	tr.mu.Lock()
	action := tr.actions[b]
	tr.mu.Unlock()
	if action != nil {
		action()
	}
}

// stored reaches the boundary that a stored event marks, if any.
func (tr *traps) stored(event *threadv1.Event) {
	switch {
	case len(event.GetOutput().GetMessage().GetCalls()) > 0:
		tr.reach(intentStored)
	case event.GetParked() != nil && event.GetParked().GetWaits()[0].GetState() == registryv1.State_STATE_WAITING:
		tr.reach(approvalWaiting)
	case event.GetResult() != nil:
		tr.reach(resultSaved)
	case event.GetEnded() != nil:
		tr.reach(replyStored)
	}
}

func (tr *traps) hearEntry(msg *nats.Msg) {
	if entry := (&threadv1.Entry{}); proto.Unmarshal(msg.Data, entry) == nil {
		for _, event := range entry.GetEvents() {
			tr.stored(event)
		}
	}
}

func (tr *traps) hearRecord(msg *nats.Msg) {
	if record := (&registryv1.Record{}); proto.Unmarshal(msg.Data, record) == nil && record.GetState() == registryv1.State_STATE_STARTED {
		tr.reach(callStarted)
	}
}

func (tr *traps) hearAudit(msg *nats.Msg) {
	if bytes.Contains(msg.Data, []byte(`"tool.call"`)) {
		tr.reach(callAudited)
	}
}

// overhear joins a split stack's NATS as three of its users, across its restarts.
func (w *world) overhear() {
	w.bus, w.gate = w.Connect(rpc.Runtime), w.Connect(rpc.Registry)
	w.must(w.bus.Subscribe(w.ctx, "parley.turn.*.*.log", w.traps.hearEntry))
	w.must(w.gate.Subscribe(w.ctx, bus.TableSubject(bus.CallsTable, ">"), w.traps.hearRecord))
	w.trail = w.Connect(bus.ReaderUser)
	w.must(w.trail.Subscribe(w.ctx, bus.AuditSubject(rpc.Registry), w.traps.hearAudit))
}

// awaitHearing returns once the next message on NATS will be overheard. One
// process lets in only its audit reader, with a new password at each start.
func (w *world) awaitHearing() {
	w.t.Helper()
	if w.bus != nil {
		for _, conn := range []*bus.Conn{w.bus, w.gate, w.trail} {
			harness.Eventually(w.t, "NATS is heard", func() bool { return conn.NATS.IsConnected() && conn.NATS.Flush() == nil })
		}
		return
	}
	var reader *auditv1.GetReaderResponse
	w.insist("find the audit reader", func() (err error) {
		reader, err = w.client.audit.GetReader(w.ctx, &auditv1.GetReaderRequest{})
		return err
	})
	conn, err := nats.Connect(reader.GetUrl(), nats.UserInfo(bus.ReaderUser, reader.GetPassword()), nats.NoReconnect(), nats.Timeout(harness.Patience))
	w.must(err)
	w.t.Cleanup(conn.Close)
	_, err = conn.Subscribe(bus.AuditSubject(rpc.Registry), w.traps.hearAudit)
	w.must(err)
	w.must(conn.Flush())
}

func await(t *testing.T, event <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(harness.Patience):
		t.Fatalf("timed out waiting until %s", what)
	}
}
