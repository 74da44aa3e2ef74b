// Package pace sets Go's runtime for a server that is small when idle and
// sometimes very busy. GOGC and GOMAXPROCS in the environment overrule it.
package pace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A sync holds a scheduler slot, and every stream may be in one.
	minProcs = 4
	// A process that allocates busyBytes a second may leave headroom bytes of
	// garbage between collections, however little of its heap is live.
	busyBytes = 32 << 20
	headroom  = 56 << 20
	// A large heap is mostly NATS's cached blocks, which cost a collection little,
	// so it is not left to double.
	leastPercent = 50
	every        = 250 * time.Millisecond
	// Memory is handed back every calmAfter ticks, until NATS's caches have expired.
	calmAfter = 12
	calmUntil = 8 * calmAfter
)

// Run lasts as long as the process.
func Run() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < minProcs {
		runtime.GOMAXPROCS(minProcs)
	}
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var last uint64
	calm := 0
	for range time.Tick(every) {
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), max(samples[1].Value.Uint64(), 4<<20)
		if calm++; float64(allocated-last) > busyBytes*every.Seconds() {
			calm = 0
			debug.SetGCPercent(int(max(leastPercent, 100*headroom/live)))
		} else if calm%calmAfter == 0 && calm <= calmUntil {
			debug.SetGCPercent(100)
			debug.FreeOSMemory()
		}
		last = allocated
	}
}
