package agentruntime

import (
	"strings"
	"testing"
	"time"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// foldOf reads a thread in which "a" is a request, "a:parks" and "a:ends" are its entries.
func foldOf(thread string, at time.Time) *dueReply {
	events := map[string]*threadv1.Event{
		"parks": {Kind: &threadv1.Event_Parked{Parked: &threadv1.Parked{}}},
		"ends":  {Kind: &threadv1.Event_Ended{Ended: &threadv1.Ended{}}},
	}
	reply, turns := &dueReply{id: "ours"}, map[string]uint64{}
	for i, word := range strings.Fields(thread) {
		m := journal.Message{Seq: uint64(i + 1), Time: at}
		if id, event, isEntry := strings.Cut(word, ":"); isEntry {
			m.Entry = &threadv1.Entry{Turn: turns[id], Events: []*threadv1.Event{events[event]}}
		} else {
			turns[id], m.Input = m.Seq, &threadv1.Input{Kind: &threadv1.Input_Request{Request: &threadv1.Request{Id: id, Text: id}}}
		}
		reply.apply(m)
	}
	return reply
}

func TestWhenARepeatedMessageMeansItsFirstTurn(t *testing.T) {
	for _, test := range []struct {
		thread string
		after  time.Duration
		due    bool
	}{
		{"ours", time.Hour, true},
		{"ours ours:ends", time.Minute, true},
		{"ours ours:ends", time.Hour, false},
		{"ours ours:parks ours:ends", time.Hour, true},
		{"a a:parks ours", time.Hour, true},
		{"a a:parks ours a:ends ours:ends", time.Hour, true},
		{"a a:parks a:ends ours ours:ends", time.Hour, false},
		{"ours ours:ends a a:parks", time.Hour, false},
		{"ours ours:parks a ours:ends a:ends", time.Minute, false},
		{"ours ours:parks a a:ends", time.Minute, true},
		{"ours ours:parks uncollected ours:ends uncollected:ends", time.Minute, true},
		{"", 0, false},
	} {
		at := time.Now()
		due := foldOf(test.thread, at).isDue(at.Add(test.after), func(req *threadv1.Request) bool { return req.GetId() == "uncollected" })
		if due != test.due {
			t.Errorf("%v after %q: due is %v", test.after, test.thread, due)
		}
	}
}
