//go:build long

package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	leastKills     = 200
	stacksEachMode = 2
)

func TestKillsAtEveryBoundary(t *testing.T) {
	seed, total := seed(t), 0
	stacks := map[string]func(*testing.T){}
	for _, mode := range []harness.Mode{harness.Single, harness.Split} {
		kills := everyKill(mode)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(kills), func(i, j int) { kills[i], kills[j] = kills[j], kills[i] })
		for share := range slices.Chunk(kills, (len(kills)+stacksEachMode-1)/stacksEachMode) {
			total += len(share)
			rng := rand.New(rand.NewPCG(seed, uint64(total)))
			stacks[fmt.Sprint(mode, "-", len(stacks))] = func(t *testing.T) { survive(t, mode, rng, share) }
		}
	}
	if t.Logf("%d kills", total); total < leastKills {
		t.Errorf("want at least %d kills", leastKills)
	}
	together(t, stacks)
}

// everyKill pairs each process with each boundary, more than once for the ones that carry a turn.
func everyKill(mode harness.Mode) (kills []kill) {
	victims := slices.Repeat([]string{harness.All}, 6)
	if mode == harness.Split {
		victims = append(harness.Services(), harness.Bus, harness.Bus, rpc.Runtime, rpc.Registry)
	}
	for _, victim := range victims {
		for _, at := range append(boundaries(mode), atRandom, whileStarting) {
			kills = append(kills, kill{victim, at})
		}
	}
	return kills
}
