package chat

import (
	"context"
	"errors"
)

// interruptible runs work with a context that Ctrl-C ends, with ErrInterrupted as its cause.
func (s *session) interruptible(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer beside(ctx, func(ctx context.Context) {
		select {
		case <-s.interrupts:
			cancel(ErrInterrupted)
		case <-ctx.Done():
		}
	})()
	defer cancel(nil)
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), ErrInterrupted) {
		return ErrInterrupted
	}
	return err
}

// beside runs work in a goroutine, which stop cancels and waits for.
func beside(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}
