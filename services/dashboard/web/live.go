package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/services/dashboard/ui"
)

const (
	verifyEvery = 500 * time.Millisecond
	// A topic is passed on at most this often, however often it is announced.
	topicEvery = 200 * time.Millisecond
	// The count is sent this often unasked, since events can be lost and proxies end a silent stream.
	countEvery = 5 * time.Second
)

var errSignInChanged = errors.New("the sign-in has ended, or its rights have changed")

// Stream answers with a page's one stream: its topics, the navigation's count,
// and whatever feed, if not nil, sends. It ends, and feed's context with it,
// within a second of the sign-in ending or its rights changing. If feed fails
// the page connects again; if it returns nil the rest goes on.
func (rs *Routes) Stream(w http.ResponseWriter, r *http.Request, feed func(context.Context, *Stream) error) error {
	if err := rs.seats.take(Caller(r).GetPrincipal()); err != nil {
		return err
	}
	defer rs.seats.leave(Caller(r).GetPrincipal())
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(rs.open, cancel)()
	group, ctx := errgroup.WithContext(ctx)
	s := &Stream{ctx: ctx, w: w}
	signals, err := rs.subscribe(ctx, r)
	if err != nil {
		return err
	}
	_, replaced := rs.deps.Config.Watch()
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	_ = s.write("ready", "", "ready") // a page that has gone ends the context

	for topic, signal := range signals {
		group.Go(func() error { return rs.relay(s, r, topic, signal) })
	}
	group.Go(func() error { return rs.relayConfig(s, replaced) })
	group.Go(func() error { return rs.keepCount(s, r) })
	group.Go(func() error { return rs.keepVerifying(r.WithContext(ctx)) })
	if feed != nil {
		group.Go(func() error { return feed(ctx, s) })
	}
	if err := group.Wait(); errors.Is(err, errSignInChanged) {
		_ = writeEvent(w, "reload", "", "signed out")
	} else if r.Context().Err() == nil {
		rs.deps.Log.Debug("a page's stream ended", "route", r.Pattern, "error", err)
	}
	return nil
}

// subscribe returns a signal for each topic that the page names and the person may hear.
func (rs *Routes) subscribe(ctx context.Context, r *http.Request) (map[ui.Topic]<-chan struct{}, error) {
	signals := map[ui.Topic]<-chan struct{}{}
	for topic, subjects := range rs.subjects {
		if topic != ui.ApprovalsChanged && (!caller.IsAdmin(Caller(r)) || !slices.Contains(r.Form["topic"], string(topic))) {
			continue
		}
		signal := make(chan struct{}, 1)
		signals[topic] = signal
		for _, subject := range subjects {
			if err := rs.deps.Bus.Subscribe(ctx, subject, raise(signal)); err != nil {
				return nil, err
			}
		}
	}
	// The page is told that it is ready only once NATS has the subscriptions.
	_ = rs.deps.Bus.NATS.FlushTimeout(time.Second)
	return signals, nil
}

func raise(signal chan<- struct{}) nats.MsgHandler {
	return func(*nats.Msg) {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}

func (rs *Routes) relay(s *Stream, r *http.Request, topic ui.Topic, signal <-chan struct{}) error {
	for await(s.ctx, signal) {
		err := s.Changed(topic)
		if err == nil && topic == ui.ApprovalsChanged {
			err = rs.sendCount(s, r)
		}
		if err != nil {
			return err
		}
		await(s.ctx, time.After(topicEvery))
	}
	return s.ctx.Err()
}

func (rs *Routes) relayConfig(s *Stream, replaced <-chan struct{}) error {
	for await(s.ctx, replaced) {
		_, replaced = rs.deps.Config.Watch()
		if err := s.Changed(ui.ConfigChanged); err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

func (rs *Routes) keepCount(s *Stream, r *http.Request) error {
	for {
		if err := rs.sendCount(s, r); err != nil {
			return err
		}
		await(s.ctx, time.After(countEvery))
	}
}

func (rs *Routes) sendCount(s *Stream, r *http.Request) error {
	return s.Send(Swap{Target: "#waiting", How: "innerMorph", Content: ui.Waiting(rs.waiting.count(s.ctx, Caller(r)))})
}

func (rs *Routes) keepVerifying(r *http.Request) error {
	for await(r.Context(), time.After(verifyEvery)) {
		who, err := rs.identify(r)
		if err != nil {
			return err
		}
		if !proto.Equal(who, Caller(r)) {
			return errSignInChanged
		}
	}
	return r.Context().Err()
}

// await reports whether c delivered before ctx ended.
func await[T any](ctx context.Context, c <-chan T) bool {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return false
	}
}
