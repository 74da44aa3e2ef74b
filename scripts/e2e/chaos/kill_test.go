package chaos

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// These two are times to kill that no turn marks.
const (
	atRandom      boundary = "at random"
	whileStarting boundary = "at random, and again while it starts"
)

// A kill does not wait for the turns of the rounds before it, up to this many,
// so that it also strikes turns that are recovering.
const roundsInFlight = 3

type kill struct {
	victim string
	at     boundary
}

func seed(t *testing.T) uint64 {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PARLEY_CHAOS_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatalf("PARLEY_CHAOS_SEED must be a whole number: %v", err)
	}
	t.Logf("PARLEY_CHAOS_SEED=%d", seed)
	return seed
}

func TestAFewKills(t *testing.T) {
	t.Parallel()
	seed := seed(t)
	few := func(mode harness.Mode, victims ...string) func(*testing.T) {
		rng, all := rand.New(rand.NewPCG(seed, uint64(len(victims)))), append(boundaries(mode), atRandom)
		// The moment at which a repeat is most tempting is never left to chance.
		kills := []kill{{victims[0], toolCommitted}}
		for _, victim := range victims {
			kills = append(kills, kill{victim, all[rng.IntN(len(all))]})
		}
		return func(t *testing.T) { survive(t, mode, rng, kills) }
	}
	together(t, map[string]func(*testing.T){
		"single": few(harness.Single, harness.All, harness.All, harness.All),
		"split":  few(harness.Split, rpc.Registry, rpc.Runtime, harness.Bus, rpc.MCPHost, rpc.Gateway),
	})
}

// survive makes each kill during a round of new turns, and then checks them all.
func survive(t *testing.T, mode harness.Mode, rng *rand.Rand, kills []kill) {
	w := newWorld(t, mode)
	defer w.check() // even after a time-out, which it explains
	var rounds []<-chan struct{}
	for i, k := range kills {
		if i >= roundsInFlight {
			await(t, rounds[i-roundsInFlight], "the turns of an earlier round end")
		}
		t.Logf("%s kill %d: %s, %s, from turn t%d", time.Now().Format("15:04:05.000"), i+1, k.victim, k.at, w.plans.count())
		struck := w.aim(k, rng)
		rounds = append(rounds, w.round(rng))
		struck()
		w.restart(k.victim)
	}
	for _, round := range rounds {
		await(t, round, "the last turns end")
	}
}

// aim prepares a kill, and returns a function that waits for it.
func (w *world) aim(k kill, rng *rand.Rand) (struck func()) {
	victim := w.Processes[k.victim]
	if k.at != atRandom && k.at != whileStarting {
		return w.traps.once(w.t, k.at, victim.Kill)
	}
	first, second := rng.IntN(150_000), rng.IntN(100_000)
	return func() {
		time.Sleep(time.Duration(first) * time.Microsecond)
		if victim.Kill(); k.at == whileStarting {
			victim = w.Launch(k.victim)
			time.Sleep(time.Duration(second) * time.Microsecond)
			victim.Kill()
		}
	}
}

// round starts a conversation on each API. One of them passes every boundary.
func (w *world) round(rng *rand.Rand) <-chan struct{} {
	var conversations sync.WaitGroup
	thorough := rng.IntN(len(modeltest.APIs()))
	for i, api := range modeltest.APIs() {
		steps := randomSteps(rng)
		if i == thorough {
			steps = []step{{read, write, gated}, {talk}}
		}
		first, second := w.plans.add(api, steps...), w.plans.add(api, randomSteps(rng)[0])
		conversations.Go(func() { w.converse(first, second) })
	}
	ended := make(chan struct{})
	w.crew.Go(func() {
		conversations.Wait()
		close(ended)
	})
	return ended
}
