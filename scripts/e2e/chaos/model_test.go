package chaos

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
)

// place is where in a turn the model is asked.
type place struct {
	turn string
	step int
}

// actor is the strict fake model, following the plans. It goes by the request
// alone, so it repeats a call whose record Parley has lost.
type actor struct {
	*modeltest.Server
	plans *planner
	traps *traps

	mu    sync.Mutex
	asked map[place]int
	// earlier holds, for each turn, the turns that came before it in its last request.
	earlier map[string][]string
	holder  func(place)
}

func newActor(t *testing.T, plans *planner, traps *traps) *actor {
	a := &actor{plans: plans, traps: traps, asked: map[place]int{}, earlier: map[string][]string{}, holder: func(place) {}}
	a.Server = modeltest.New(t, a.answer)
	behind, err := url.Parse(a.URL)
	if err != nil {
		t.Fatal(err)
	}
	// Only a server in front of the model knows when a reply has left.
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // or a quick reply cuts off the proxy's reading of the request
		proxy.ServeHTTP(w, r)
		traps.reach(modelReplied)
	}))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	a.URL = front.URL
	return a
}

func (a *actor) answer(req modeltest.Request) modeltest.Reply {
	var at place
	var turns, results []string
	for _, m := range req.Messages {
		switch m.Role {
		case modeltest.User:
			at, turns, results = place{turn: m.Text}, append(turns, m.Text), nil
		case modeltest.Assistant:
			at.step++
		case modeltest.Tool:
			results = append(results, m.Text)
		}
	}
	a.mu.Lock()
	a.asked[at]++
	a.earlier[at.turn] = turns[:len(turns)-1]
	holder := a.holder
	a.mu.Unlock()
	holder(at)
	a.traps.reach(modelAsked)

	p := a.plans.find(at.turn)
	if p == nil {
		return modeltest.Reply{Status: http.StatusBadRequest, Text: "there is no plan " + at.turn}
	}
	if at.step >= len(p.steps) {
		return modeltest.Reply{Text: replyOf(p.id, believed(p.ops(), results))}
	}
	var reply modeltest.Reply
	for _, o := range p.steps[at.step] {
		reply.Calls = append(reply.Calls, o.call())
	}
	return reply
}

// believed takes a person's word that a call took effect for the call's result.
func believed(ops []op, results []string) []string {
	for i := range min(len(ops), len(results)) {
		if strings.HasSuffix(results[i], confirmation(ops[i].id)) {
			results[i] = ops[i].result()
		}
	}
	return results
}

// mostAsked is the most requests that any one step has cost.
func (a *actor) mostAsked() (most int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, n := range a.asked {
		most = max(most, n)
	}
	return most
}

// hold makes each answer wait for holder.
func (a *actor) hold(holder func(place)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.holder = holder
}

// nearlyDone reports whether a turn has come as far as its last step.
func (a *actor) nearlyDone(p *plan) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.asked[place{p.id, len(p.steps)}] > 0
}
