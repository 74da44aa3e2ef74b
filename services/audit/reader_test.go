package audit_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/home"
)

// reader is the user that `parley audit nats` hands out.
type reader struct {
	*nats.Conn
	js      jetstream.JetStream
	refused chan error
}

func (r rig) reader() reader {
	access := must(r.client.GetReader(r.t.Context(), &auditv1.GetReaderRequest{Caller: caller.Owner()}))
	refused := make(chan error, 100)
	nc := must(nats.Connect(access.GetUrl(), nats.UserInfo(bus.ReaderUser, access.GetPassword()),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refused <- err })))
	r.t.Cleanup(nc.Close)
	return reader{nc, must(jetstream.New(nc)), refused}
}

func TestReaderReadsTheTrail(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	user := r.reader()
	live := must(user.SubscribeSync(bus.AuditSubject("tool-registry")))
	must(0, user.Flush())
	r.call("seen")
	stream := must(user.js.Stream(t.Context(), bus.AuditStream))
	paged := must(must(stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "pager", FilterSubject: bus.AuditSubject(">")})).Next())
	must(0, paged.DoubleAck(t.Context()))
	for how, data := range map[string][]byte{
		"sub": must(live.NextMsgWithContext(t.Context())).Data, "get": must(stream.GetMsg(t.Context(), 1)).Data, "view": paged.Data(),
	} {
		if !strings.Contains(string(data), "seen") {
			t.Errorf("%s: %s", how, data)
		}
	}
}

func TestReaderIsRefusedAllElse(t *testing.T) {
	user := start(t, home.Dir(t.TempDir())).reader()
	for _, subject := range []string{
		bus.AuditSubject("vault"), bus.TableSubject("config", "current"), bus.VaultChanged,
		"$JS.API.STREAM.PURGE.AUDIT", "$JS.API.STREAM.DELETE.AUDIT", "$JS.API.STREAM.UPDATE.AUDIT", "$JS.API.STREAM.MSG.DELETE.AUDIT",
		"$JS.API.STREAM.CREATE.COPY", "$JS.API.STREAM.INFO.KV_config", "$JS.API.STREAM.MSG.GET.KV_config", "$JS.API.DIRECT.GET.KV_config",
		"$JS.API.CONSUMER.CREATE.KV_config.c", "$JS.API.CONSUMER.DURABLE.CREATE.AUDIT.c",
	} {
		must(0, user.Publish(subject, []byte("{}")))
		user.expectRefusal(t, subject)
	}
	for _, subject := range []string{">", "$KV.>", "_R.>", "parley.thread.>"} {
		must(user.SubscribeSync(subject))
		user.expectRefusal(t, subject)
	}
}

func (user reader) expectRefusal(t *testing.T, subject string) {
	t.Helper()
	select {
	case err := <-user.refused:
		if !strings.Contains(err.Error(), subject) {
			t.Errorf("%s: %v", subject, err)
		}
	case <-time.After(10 * time.Second):
		t.Errorf("%s was allowed", subject)
	}
}

// NATS checks permissions against neither a reply subject nor a deliver subject.
func TestReaderCannotHaveAnswersStored(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	r.call("first")
	user := r.reader()
	overheard := must(r.bus.NATS.SubscribeSync("scratch.>"))
	scratch := must(r.bus.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "SCRATCH", Subjects: []string{"scratch.>"}}))
	must(user.js.CreateConsumer(t.Context(), bus.AuditStream, jetstream.ConsumerConfig{Durable: "pull"}))
	for _, reply := range []string{"scratch.reply", bus.AuditSubject("vault")} {
		for subject, body := range map[string]string{
			"$JS.API.INFO": "", "$JS.API.STREAM.INFO.AUDIT": "", "$JS.API.DIRECT.GET.AUDIT": `{"seq":1}`, "$JS.API.CONSUMER.MSG.NEXT.AUDIT.pull": "1",
		} {
			must(0, user.PublishRequest(subject, reply, []byte(body)))
		}
	}
	for i, field := range []string{"deliver_subject", "DELIVER_SUBJECT"} {
		request := fmt.Appendf(nil, `{"stream_name":"AUDIT","config":{"name":"push%d","ack_policy":"none",%q:"scratch.push"}}`, i, field)
		answer := string(must(user.Request(fmt.Sprint("$JS.API.CONSUMER.CREATE.AUDIT.push", i), request, 10*time.Second)).Data)
		if !strings.Contains(answer, "pull consumers only") || !strings.Contains(answer, "consumer_create_response") {
			t.Errorf("%s: %s", field, answer)
		}
	}
	quiet, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if msg, err := overheard.NextMsgWithContext(quiet); err == nil {
		t.Errorf("a service heard %s", msg.Subject)
	}
	if stored := must(scratch.Info(t.Context())).State.Msgs; stored > 0 {
		t.Errorf("%d messages were stored", stored)
	}
	r.expectIntact()
}
