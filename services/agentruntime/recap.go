package agentruntime

import (
	"strings"
	"time"

	"github.com/parley-agents/parley/pkg/caller"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

const (
	recapEvery = time.Second
	maxRecap   = 256 << 10
)

// withRecap has a slow answer told again from its start now and then, for a
// person who began to watch while it was being written.
func (w *worker) withRecap(onText func(string)) func(string) {
	if onText == nil || !caller.IsPerson(w.turn.Request.GetCaller()) {
		return onText
	}
	var soFar strings.Builder
	told := time.Now()
	return func(text string) {
		onText(text)
		if soFar.WriteString(text); time.Since(told) >= recapEvery && soFar.Len() <= maxRecap {
			told = time.Now()
			w.tell(&threadv1.Live{Kind: &threadv1.Live_SoFar{SoFar: soFar.String()}})
		}
	}
}
