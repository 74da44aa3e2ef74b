package mcphost_test

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkCall(b *testing.B) {
	for _, n := range []int{5, 5000} {
		b.Run(fmt.Sprintf("tools=%d", n), func(b *testing.B) {
			r := rigFor(b)
			var tools strings.Builder
			for i := range n - 2 {
				fmt.Fprintf(&tools, `{"name":"tool%d","inputSchema":{}}`+"\n", i)
			}
			r.add("s").put("tools", tools.String())
			r.start()
			equal(r, r.await("s", ready).GetTools(), uint32(n))
			req := r.request("s", "id", `{}`)
			b.ReportAllocs()
			for b.Loop() {
				check(r.send(b.Context(), req).err)
			}
		})
	}
}

func BenchmarkStartFiftyServers(b *testing.B) {
	r := rigFor(b)
	for i := range 50 {
		r.add(fmt.Sprint("s", i))
	}
	for b.Loop() {
		r.start()
		for name := range r.cfg.Servers {
			r.await(name, ready)
		}
		b.StopTimer()
		r.stack.Stop()
		b.StartTimer()
	}
}
