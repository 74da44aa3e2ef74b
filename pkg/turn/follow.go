// Package turn follows one turn to its end for a door or the command line,
// through restarts of whatever lies between. The message is stored at most
// once, and each stored event is seen once.
package turn

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

const (
	// RetryAfter is the pause before a turn that was interrupted is followed again.
	RetryAfter = 200 * time.Millisecond
	// AcceptWithin is how long a request may go unanswered before it is refused.
	AcceptWithin = 3 * time.Second
)

// ErrUnconfirmed means that nobody said that the message is stored. Most often
// it is not, but an answer can be lost too.
var ErrUnconfirmed = errors.New("the message was not accepted")

// Follower sends one message. Its hooks may be nil.
type Follower struct {
	Runtime runtimev1.RuntimeServiceClient
	Request *runtimev1.AskRequest
	// OnUpdate sees everything but the end.
	OnUpdate func(*runtimev1.AskResponse)
	// OnLost is told when an accepted turn can no longer be heard.
	OnLost func(error)

	accepted, lost bool
	seen           int
}

// Accepted reports whether the message is known to be on disk. From then on,
// Request has the id and the thread of the turn that is followed.
func (f *Follower) Accepted() bool { return f.accepted }

// Run returns how the turn ended. Once the message is accepted, only ctx or a
// refusal makes it give up.
func (f *Follower) Run(ctx context.Context) (*threadv1.Ended, error) {
	if f.Request.Id == "" {
		f.Request.Id = rand.Text()
	}
	for giveUp := time.Now().Add(AcceptWithin); ; {
		ended, err := f.listen(ctx)
		f.Request.Again = true
		if err == nil || ctx.Err() != nil || !Interrupted(err) {
			return ended, err
		}
		if !f.Accepted() && time.Now().After(giveUp) {
			return nil, fmt.Errorf("%w: %w", ErrUnconfirmed, err)
		}
		if f.Accepted() && !f.lost && f.OnLost != nil {
			f.OnLost(err)
		}
		f.lost = true
		if Pause(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// Pause waits for RetryAfter, or until ctx ends.
func Pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(RetryAfter):
	}
}

// Interrupted reports whether a stream from the runtime broke off, and is worth opening again.
func Interrupted(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.Canceled || errors.Is(err, io.EOF)
}

func (f *Follower) listen(ctx context.Context) (*threadv1.Ended, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := f.Runtime.Ask(ctx, f.Request)
	if err != nil {
		return nil, err
	}
	for events := 0; ; {
		update, err := stream.Recv()
		if err != nil {
			return nil, err
		}
		if accepted := update.GetAccepted(); accepted != nil {
			f.Request = proto.CloneOf(f.Request) // the call may still be reading it
			f.accepted, f.lost, f.Request.Id, f.Request.Thread = true, false, accepted.GetRequestId(), accepted.GetThread()
		}
		if event := update.GetEvent(); event != nil {
			if ended := event.GetEnded(); ended != nil {
				return ended, nil
			}
			if events++; events <= f.seen {
				continue
			}
			f.seen = events
		}
		if f.OnUpdate != nil {
			f.OnUpdate(update)
		}
	}
}
