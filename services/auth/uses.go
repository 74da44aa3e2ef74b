package auth

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

const (
	// A token's last use is stored no more often than this.
	useEvery    = time.Minute
	waitingUses = 256
)

// uses stores when tokens were last used, off the path of the requests.
type uses struct {
	tokens *tokenstore.Table
	log    hclog.Logger
	ids    chan string
}

func newUses(tokens *tokenstore.Table, log hclog.Logger) *uses {
	return &uses{tokens: tokens, log: log, ids: make(chan string, waitingUses)}
}

func due(token *authv1.Token) bool {
	return token != nil && time.Since(token.GetLastUsed().AsTime()) >= useEvery
}

// note never blocks. A use that finds no room is noted at the token's next one.
func (u *uses) note(token *authv1.Token) {
	if !due(token) {
		return
	}
	select {
	case u.ids <- token.GetId():
	default:
	}
}

func (u *uses) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case id := <-u.ids:
			if err := u.store(ctx, id); err != nil {
				u.log.Debug("a token's last use was not stored", "token", id, "error", err)
			}
		}
	}
}

// store writes over the very row that it read, so it cannot undo a revocation.
func (u *uses) store(ctx context.Context, id string) error {
	row, err := u.tokens.Get(ctx, id)
	if err != nil || !due(row.Value.GetToken()) {
		return err
	}
	row.Value.Token.LastUsed = timestamppb.Now()
	_, err = u.tokens.Put(ctx, id, row.Value, row.Revision)
	return err
}
