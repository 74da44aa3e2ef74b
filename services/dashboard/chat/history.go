package chat

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const shownTurns = 15

// history is some of a thread's turns, in order.
type history struct {
	turns []*turnView
	// earlier is the address of those before them, if there are any.
	earlier string
}

func (h history) unfinished() bool { return slices.ContainsFunc(h.turns, (*turnView).open) }

// from is the first turn that may yet change or come.
func (h history) from() (turn uint64) {
	for _, t := range h.turns {
		if t.open() {
			return t.number
		}
		turn = t.number + 1
	}
	return turn
}

// history reads the last turns before one, or with 0 the very last.
func (p pages) history(r *http.Request, before uint64) (h history, err error) {
	h.turns, err = p.read(r, before, shownTurns+1)
	if len(h.turns) > shownTurns {
		h.turns = h.turns[1:]
		h.earlier = address(r.PathValue("key")) + "/turns?before=" + strconv.FormatUint(h.turns[0].number, 10)
	}
	return h, err
}

func (p pages) read(r *http.Request, before uint64, last uint32) (turns []*turnView, err error) {
	key := r.PathValue("key")
	stream, err := p.runtime.ReadThread(r.Context(), &runtimev1.ReadThreadRequest{Caller: web.Caller(r), Thread: key, Last: last, Before: before})
	for err == nil {
		var stored *runtimev1.ReadThreadResponse
		if stored, err = stream.Recv(); err == nil {
			turns = append(turns, newTurnView(key, stored))
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	markQueued(turns)
	return turns, nil
}

func (p pages) earlier(w http.ResponseWriter, r *http.Request) error {
	h, err := p.history(r, number(r.FormValue("before")))
	if err != nil {
		return err
	}
	return web.Render(w, r, turnList(h))
}

// whole shows one turn with nothing cut short.
func (p pages) whole(w http.ResponseWriter, r *http.Request) error {
	wanted := number(r.PathValue("turn"))
	turns, err := p.read(r, wanted+1, 1)
	if err != nil {
		return err
	} else if len(turns) == 0 || turns[0].number != wanted {
		return status.Error(codes.NotFound, "The thread has no such turn.")
	}
	turns[0].whole = true
	return web.Render(w, r, turnPage(turns[0]))
}

// number is 0, which no turn has, for what is no number.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 63)
	return n
}
