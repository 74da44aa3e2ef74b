package toolregistry

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

const ticketLifetime = 24 * time.Hour

var errBadTicket = status.Error(codes.InvalidArgument, "the requestState has expired, or is not this call's; make the call again without it")

func newTickets(conn *bus.Conn) *bus.Table[registryv1.Ticket, *registryv1.Ticket] {
	table := bus.NewTable[registryv1.Ticket](conn, "tickets")
	table.MaxAge = ticketLifetime
	return table
}

func newTicketKey() string { return rand.Text() }

// passOn makes a server's question the result of a relay. The server's own state
// stays here, so the caller can neither read nor forge it.
func (g *gate) passOn(ctx context.Context, call *registryv1.Record, question *toolv1.Question) outcome {
	key, ticket := newTicketKey(), &registryv1.Ticket{Call: sameness(call), State: question.GetState(), Definition: call.GetDefinition()}
	if !strings.HasPrefix(call.GetApprovedBy(), byRule) {
		ticket.ApprovedBy = call.GetApprovedBy()
	}
	if _, err := g.tickets.Put(ctx, digest.Of(key), ticket, 0); err != nil {
		return outcome{lost: err}
	}
	result := fmt.Appendf(nil, `{"resultType":"input_required","inputRequests":%s,"requestState":%q}`, question.GetRequest(), key)
	return outcome{result: &toolv1.Result{Json: result, NeedsInput: true}}
}

// redeem makes call go on from where a ticket left it, and reports whether a
// person's approval comes with it.
func (g *gate) redeem(ctx context.Context, call *registryv1.Record, key string) (bool, error) {
	row, err := g.tickets.Get(ctx, digest.Of(key))
	if err != nil {
		return false, err
	}
	ticket := row.Value
	if ticket.GetCall() != sameness(call) {
		return false, errBadTicket
	}
	if call.Relay.State = ticket.GetState(); ticket.GetApprovedBy() == "" {
		return false, nil
	}
	call.ApprovedBy, call.Definition = ticket.GetApprovedBy(), ticket.GetDefinition()
	return true, nil
}
