package mcpclient_test

import (
	"context"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpclient/mcptest"
)

const question = `{"message":"Sure?","requestedSchema":{"type":"object"}}`

// puppet is a session whose server does nothing with a call but hand it to the test.
type puppet struct {
	*mcpclient.Session
	t                *testing.T
	calls, cancelled chan *mcptest.Request
}

func newPuppet(t *testing.T, opts mcpclient.Options) *puppet {
	p := &puppet{t: t, calls: make(chan *mcptest.Request, 1), cancelled: make(chan *mcptest.Request, 1)}
	p.Session = overPipes(t, mcptest.Server{
		"tools/call":              func(r *mcptest.Request) { p.calls <- r },
		"notifications/cancelled": func(r *mcptest.Request) { p.cancelled <- r },
	}.Serve, opts)
	return p
}

func (p *puppet) start(ctx context.Context, person string) (*mcptest.Request, <-chan ended) {
	done := callAside(ctx, p.Session, mcpclient.Call{Tool: "t", Person: person})
	return receive(p.t, p.calls), done
}

func askAside(r *mcptest.Request) <-chan []byte {
	response := make(chan []byte, 1)
	go func() { response <- []byte(r.Ask("elicitation/create", question)) }()
	return response
}

func TestAQuestionNeverReachesTheWrongPerson(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		asker, other string
		cancelled    bool
		action       string
	}{
		"two people":                {"ada", "bob", false, "cancel"},
		"an unattended call asks":   {"", "bob", false, "cancel"},
		"nobody attends":            {"", "", false, "decline"},
		"a cancelled call goes on":  {"ada", "bob", true, "cancel"},
		"an unattended one goes on": {"", "bob", true, "cancel"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPuppet(t, mcpclient.Options{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			asker, askerDone := p.start(ctx, c.asker)
			if c.cancelled {
				cancel()
				receive(t, askerDone)
			}
			other, otherDone := p.start(t.Context(), c.other)
			wantText(t, receive(t, askAside(asker)), c.action)
			other.Reply(`{"mine":true}`)
			wantText(t, receive(t, otherDone).Result, "mine")
		})
	}
}

func TestAQuestionAmongOnePersonsCallsFindsItsCall(t *testing.T) {
	t.Parallel()
	p := newPuppet(t, mcpclient.Options{})
	other, otherDone := p.start(t.Context(), "ada")
	asker, askerDone := p.start(t.Context(), "ada")
	asker.Send(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":` + question + `}`)
	other.Reply(`{"mine":true}`)
	wantText(t, receive(t, otherDone).Result, "mine")
	if q := receive(t, askerDone).Question; q == nil || string(q.Request) != question {
		t.Errorf("the question: %+v", q)
	}
}

func TestAParkedCallEnds(t *testing.T) {
	t.Parallel()
	for name, timeout := range map[string]time.Duration{"when abandoned": 0, "when left too long": time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			p := newPuppet(t, mcpclient.Options{AnswerTimeout: timeout})
			r, done := p.start(t.Context(), "ada")
			response := askAside(r)
			q := receive(t, done).Question
			if timeout == 0 {
				p.Abandon(q.State)
			}
			wantText(t, receive(t, response), `"cancel"`)
			if id := receive(t, p.cancelled).Param("requestId"); id != string(r.ID) || p.Parked() != 0 {
				t.Errorf("cancelled %s of %s, and %d are parked", id, r.ID, p.Parked())
			}
			_, err := p.Call(bounded(t), answering(mcpclient.Call{Tool: "t", Person: "ada"}, q, `{"action":"accept"}`))
			wantKind(t, err, unknown)
		})
	}
}

func TestAParkedCallOutlivesItsContextAndKeepsItsResult(t *testing.T) {
	t.Parallel()
	p := newPuppet(t, mcpclient.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	r, done := p.start(ctx, "ada")
	askAside(r)
	q := receive(t, done).Question
	cancel()
	r.Reply(`{"tired":"of waiting"}`)
	check(t, p.Ping(bounded(t)))
	c := mcpclient.Call{Tool: "t", Person: "ada"}
	_, err := p.Call(bounded(t), answering(c, q, "yes"))
	wantKind(t, err, unknown)
	wantText(t, call(t, p.Session, answering(c, q, `{"action":"accept"}`)).Result, "tired")
	if len(p.cancelled)+len(p.calls) > 0 {
		t.Error("the call was cancelled or sent again")
	}
}

func TestAServerCannotAskForEver(t *testing.T) {
	t.Parallel()
	s := calling(t, mcptest.Replying(`{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create"}}}`), mcpclient.Options{})
	_, err := s.Call(bounded(t), mcpclient.Call{Tool: "t"})
	wantKind(t, err, unknown)
	wantText(t, []byte(err.Error()), "rounds")
}
