package bus

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	ownAPI = "$JS.API."
	// BorrowedAPI takes the place of "$JS.API." in requests about another account's stream.
	BorrowedAPI = "parley.borrowed."
)

// Loan lets services read a table in another's account, and its large values.
type Loan struct {
	Table string
	From  string
	To    []string
	// Consumer, if it has a name, is theirs to pull from. The lender creates it,
	// because whoever configures a consumer can make NATS publish anywhere.
	Consumer jetstream.ConsumerConfig
}

// Streams names what the loan opens.
func (l Loan) Streams() []string { return []string{TableStream(l.Table), BlobStream(l.From)} }

// api is the prefix of requests about stream.
func (c *Conn) api(stream string) string {
	for _, loan := range c.Loans {
		if loan.From != c.service && slices.Contains(loan.Streams(), stream) {
			return BorrowedAPI
		}
	}
	return ownAPI
}

func (c *Conn) createLentConsumers(ctx context.Context, stream string) error {
	for _, loan := range c.Loans {
		if loan.From == c.service && TableStream(loan.Table) == stream && loan.Consumer.Durable != "" {
			if _, err := c.consumer(ctx, stream, loan.Consumer); err != nil {
				return err
			}
		}
	}
	return nil
}
