package exchanges

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/digest"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/untrusted"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// threadKey names the thread of Parley's own agent on which the exchange took place.
func (x exchange) threadKey() string { return digest.Of(x.Agent, x.Principal, x.Thread) }

// whole looks in the thread for the text whose digest the trail has. If there
// is none, the words stay cut.
func (p pages) whole(r *http.Request, x exchange) (auditlog.Words, error) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	turns, err := p.runtime.ReadThread(ctx, &runtimev1.ReadThreadRequest{Caller: web.Caller(r), Thread: x.threadKey()})
	for err == nil {
		var turn *runtimev1.ReadThreadResponse
		turn, err = turns.Recv()
		texts := textsOf(turn)
		if i := slices.IndexFunc(texts, x.words.AreCutFrom); i >= 0 {
			return auditlog.Words{Text: texts[i]}, nil
		}
	}
	if errors.Is(err, io.EOF) || status.Code(err) == codes.NotFound {
		err = nil
	}
	return x.words, err
}

// textsOf returns everything in a turn that may have been an exchange.
func textsOf(turn *runtimev1.ReadThreadResponse) []string {
	texts := []string{turn.GetRequest().GetText()}
	for _, event := range turn.GetEvents() {
		reply := untrusted.Inside(event.GetResult().GetMessage().GetText())
		_, afterIDs, _ := strings.Cut(reply, "\n\n")
		texts = append(texts, event.GetEnded().GetText(), reply, afterIDs)
		for _, call := range event.GetOutput().GetMessage().GetCalls() {
			texts = append(texts, messageIn(call.GetArguments()))
		}
	}
	return texts
}

// messageIn reads the argument of a2a_send_message, called by itself or through call_tool.
func messageIn(arguments []byte) string {
	var call struct {
		Message string `json:"message"`
		Inner   struct {
			Message string `json:"message"`
		} `json:"arguments"`
	}
	_ = json.Unmarshal(arguments, &call) // other tools have other arguments
	return cmp.Or(call.Message, call.Inner.Message)
}
