package chat

import (
	"context"
	"slices"
	"strconv"
	"time"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	// A page is drawn no more often than this, and less often as a draft grows, since it is sent whole.
	drawEvery    = 40 * time.Millisecond
	restPerByte  = 4 * time.Microsecond
	advanceEvery = time.Second
)

// part is how much of a turn is out of date on the page.
type part int

const (
	theDraft part = iota + 1
	theClock
	theTurn
	// allOfIt means that the page may not have the turn at all.
	allOfIt
)

// feed keeps one page's turns up to date. It holds only those that may still change.
type feed struct {
	page     *web.Stream
	key      string
	turns    []*turnView
	stale    map[*turnView]part
	caughtUp bool

	updates chan *runtimev1.WatchThreadResponse
	// decided signals that the last call that waited for a person no longer does.
	decided chan struct{}
}

func (f *feed) run(ctx context.Context) error {
	clock := time.NewTicker(advanceEvery)
	defer clock.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-clock.C:
			if len(f.turns) > 0 && f.turns[0].running() {
				f.outdate(f.turns[0], theClock)
			}
		case <-f.decided:
			if len(f.turns) > 0 {
				f.turns[0].timeline.decided(time.Now())
				f.outdate(f.turns[0], theTurn)
			}
		case update := <-f.updates:
			f.take(update)
			for range len(f.updates) {
				f.take(<-f.updates)
			}
		}
		if err := f.draw(); err != nil {
			return err
		}
		f.rest(ctx)
	}
}

func (f *feed) rest(ctx context.Context) {
	pause := drawEvery
	if len(f.turns) > 0 {
		pause += restPerByte * time.Duration(f.turns[0].draft.Len())
	}
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}

func (f *feed) outdate(t *turnView, p part) { f.stale[t] = max(f.stale[t], p) }

func (f *feed) take(update *runtimev1.WatchThreadResponse) {
	entry, live := update.GetEntry(), update.GetLive()
	i := slices.IndexFunc(f.turns, func(t *turnView) bool { return t.number == max(entry.GetTurn(), live.GetTurn()) })
	switch {
	case update.GetCaughtUp():
		f.caughtUp = true
	case update.GetTurn() != nil:
		t := newTurnView(f.key, update.GetTurn())
		t.midway, f.turns = !f.caughtUp, append(f.turns, t)
		f.outdate(t, allOfIt)
	case i < 0:
	case entry != nil:
		f.turns[i].add(entry.GetEvents())
		f.outdate(f.turns[i], theTurn)
	case f.turns[i].hear(live):
		f.outdate(f.turns[i], theTurn)
	default:
		f.outdate(f.turns[i], theDraft)
	}
}

func (f *feed) draw() error {
	for _, t := range markQueued(f.turns) {
		t.midway = false
		f.outdate(t, theTurn)
	}
	moved := false
	for i, t := range f.turns {
		moved = moved || f.stale[t] >= theTurn
		if err := f.drawTurn(t, history{turns: f.turns[:i+1]}.from()); err != nil {
			return err
		}
	}
	for clear(f.stale); len(f.turns) > 0 && !f.turns[0].open(); {
		f.turns = slices.Delete(f.turns, 0, 1)
	}
	if moved {
		return f.page.Changed(threadsChanged)
	}
	return nil
}

// drawTurn also tells the page from which turn on to ask, should it connect again.
func (f *feed) drawTurn(t *turnView, from uint64) error {
	switch f.stale[t] {
	case 0:
		return nil
	case theDraft:
		return f.page.Send(web.Swap{Target: "#" + t.id() + " .draft", How: "innerMorph", Content: draft(t)})
	case allOfIt:
		if err := f.page.Send(web.Swap{Target: "#turns:not(:has(#" + t.id() + "))", How: "beforeend", Content: turnSlot(t)}); err != nil {
			return err
		}
	}
	return f.page.Send(web.Swap{Target: "#" + t.id(), How: "outerMorph", Content: turnBlock(t), ID: strconv.FormatUint(from, 10)})
}
