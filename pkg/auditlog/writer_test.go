package auditlog_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
)

func start(t *testing.T) (*servicetest.Stack, service.Deps) {
	s := servicetest.Start(t, home.Dir(t.TempDir()), config.Default())
	return s, s.Deps[rpc.Registry]
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWaitingRecordsShareChainedMessages(t *testing.T) {
	const writers = 200
	_, deps := start(t)
	var all sync.WaitGroup
	for i := range writers {
		deps.Audit.Note(auditlog.Record{Action: "a.note", Detail: strings.Repeat("x", 4000)})
		all.Go(func() {
			if err := deps.Audit.Write(t.Context(), auditlog.Record{Action: "a.write", Target: strconv.Itoa(i)}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	var last auditlog.Link
	records := 0
	for msg, err := range deps.Bus.Read(t.Context(), bus.AuditStream, ">", 1) {
		check(t, err)
		link := auditlog.LinkOf(msg.Header)
		if link.Number != last.Number+1 || link.Prev != last.Hash || link.Hash != link.Sum(msg.Subject, msg.Data) {
			t.Errorf("%v does not follow %v", link, last)
		}
		last, records = link, records+strings.Count(string(msg.Data), "\n")
	}
	if records != 2*writers || last.Number > writers {
		t.Errorf("%d records in %d messages", records, last.Number)
	}
}

func TestAnyRecordIsStoredAsOneSmallLineWithoutSecrets(t *testing.T) {
	_, deps := start(t)
	deps.Secrets.Mask.Add("hunter2")
	huge := strings.Repeat("é", 1<<20)
	for want, r := range map[string]auditlog.Record{
		`{"n":9007199254740993,"n":1e400}`: {Arguments: []byte("{\n\"n\": 9007199254740993, \"n\": 1e400}")},
		`"arguments":{"k":"[secret]"}`:     {Arguments: []byte(`{"k":"hunter\u0032"}`), Detail: "hunter2", Target: "hunter2", Thread: "hunter2"},
		`"preview":"{oops [secret]"`:       {Arguments: []byte(`{oops hunter2`)},
		`"preview":"1\n2"`:                 {Result: []byte("1\n2")},
		`"bytes":2097154`:                  {Result: []byte(`"` + huge + `"`)},
		"\"result\":\"\ufffd\"":            {Result: []byte("\"\xff\""), Detail: "\xff"},
		`é…"`:                              {Caller: huge, Principal: huge, Agent: huge, Call: huge, Outcome: huge, Via: strings.Split(huge, "")},
	} {
		r.Action = "a.write"
		check(t, deps.Audit.Write(t.Context(), r))
		msg, err := deps.Bus.Last(t.Context(), bus.AuditStream, bus.AuditSubject(rpc.Registry))
		check(t, err)
		line, readable := string(msg.Data), 0
		for range auditlog.Records(msg.Data) {
			readable++
		}
		if readable != 1 || strings.Count(line, "\n") != 1 || len(line) > 16<<10 || !strings.Contains(line, want) || strings.Contains(line, "hunter") {
			t.Errorf("want %s in %.400s", want, line)
		}
	}
}

func TestStoppingStoresNotesAndRefusesWrites(t *testing.T) {
	s, deps := start(t)
	w := auditlog.NewWriter("late", deps.Bus, deps.Secrets.Mask, deps.Log)
	w.Note(auditlog.Record{Action: "a.note"})
	ended, end := context.WithCancel(t.Context())
	end()
	w.Run(ended)
	if notes := s.Audited("a.note"); len(notes) != 1 || notes[0].Service != "late" || notes[0].Time.IsZero() {
		t.Errorf("notes: %v", notes)
	}
	if err := w.Write(t.Context(), auditlog.Record{Action: "a.write"}); !errors.Is(err, bus.ErrUnavailable) {
		t.Errorf("a write after the end: %v", err)
	}
}

func TestNotesOutlastALongOutageInOrder(t *testing.T) {
	const rounds = 300
	s, deps := start(t)
	stream, err := deps.Bus.JS.Stream(t.Context(), bus.AuditStream)
	check(t, err)
	resize := func(limit int32) {
		cfg := stream.CachedInfo().Config
		cfg.MaxMsgSize = limit
		_, err := deps.Bus.JS.UpdateStream(t.Context(), cfg)
		check(t, err)
	}
	resize(1)
	for i := range rounds {
		deps.Audit.Note(auditlog.Record{Action: "a.note", Target: strconv.Itoa(i)})
		if deps.Audit.Write(t.Context(), auditlog.Record{Action: "a.write"}) == nil {
			t.Fatal("a record that was not stored was acknowledged")
		}
	}
	resize(-1)
	servicetest.Eventually(t, "the notes are stored", func() bool { return len(s.Audited("a.note")) == rounds })
	for i, note := range s.Audited("a.note") {
		if note.Target != strconv.Itoa(i) {
			t.Fatalf("note %d is %s", i, note.Target)
		}
	}
	if refused := s.Audited("a.write"); len(refused) > 0 {
		t.Errorf("%d refused records were stored", len(refused))
	}
}
