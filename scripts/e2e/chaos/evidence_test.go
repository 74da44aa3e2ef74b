package chaos

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// evidence is what was planned, what the fakes saw, and what Parley has stored.
type evidence struct {
	plans map[string]*plan
	sent  []*message

	tallies  map[string]tally
	earlier  map[string][]string
	rejected []string

	// turns holds the stored turns by their message.
	turns map[string][]storedTurn
	// late is the entries that advance a turn after its end, which no transcript shows.
	late    []*threadv1.Entry
	waiting []*registryv1.Record
	// audited counts the tool.call records of each op.
	audited map[string]int
	verify  harness.Result
}

type storedTurn struct {
	events []*threadv1.Event
	// earlier is the messages before it in its thread.
	earlier []string
}

func (e *evidence) readThreads(ctx context.Context, c *client) error {
	list, err := c.runtime.ListThreads(ctx, &runtimev1.ListThreadsRequest{})
	e.turns = map[string][]storedTurn{}
	for _, thread := range list.GetThreads() {
		turns, err := collect(c.runtime.ReadThread(ctx, &runtimev1.ReadThreadRequest{Thread: thread.GetKey()}))
		if err != nil {
			return err
		}
		var earlier []string
		for _, turn := range turns {
			id := turn.GetRequest().GetText()
			e.turns[id], earlier = append(e.turns[id], storedTurn{turn.GetEvents(), earlier}), append(earlier, id)
		}
	}
	return err
}

func (e *evidence) readJournals(ctx context.Context, conn *bus.Conn) error {
	e.late = nil
	for p := range bus.ThreadPartitions {
		ended := map[uint64]bool{}
		for msg, err := range conn.Read(ctx, bus.ThreadStream(p), bus.ThreadSubject(p, "*", "log"), 1) {
			entry := &threadv1.Entry{}
			if err == nil {
				err = conn.Decode(ctx, msg.Header, msg.Data, entry)
			}
			if err != nil {
				return err
			}
			last := entry.GetEvents()[len(entry.GetEvents())-1]
			if ended[entry.GetTurn()] && last.GetDelivered() == nil {
				e.late = append(e.late, entry)
			}
			ended[entry.GetTurn()] = ended[entry.GetTurn()] || last.GetEnded() != nil
		}
	}
	return nil
}

func (e *evidence) readTrail(ctx context.Context, c *client) error {
	batches, err := collect(c.audit.Export(ctx, &auditv1.ExportRequest{Filter: &auditv1.Filter{Action: "tool.call"}}))
	e.audited = map[string]int{}
	for _, batch := range batches {
		for _, line := range batch.GetRecords() {
			var record auditlog.Record
			if err := json.Unmarshal(line, &record); err != nil {
				return err
			}
			e.audited[opOf(record.Arguments)]++
		}
	}
	return err
}
