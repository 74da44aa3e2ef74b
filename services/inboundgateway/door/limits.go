package door

import (
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/parley-agents/parley/pkg/config"
)

// limits counts each principal's calls at this replica.
type limits struct {
	mu     sync.Mutex
	usages map[string]*usage
	pruned time.Time
}

type usage struct {
	rate *rate.Limiter
	open int
	last time.Time
}

func newLimits() *limits { return &limits{usages: map[string]*usage{}} }

func (l *limits) enter(principal string, limit config.RateLimit) (leave func(), refusal *Refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	u := l.usage(principal, limit.PerMinute, now)
	switch {
	case limit.Concurrent > 0 && u.open >= limit.Concurrent:
		return nil, tooMany(fmt.Sprintf("%d calls at once", limit.Concurrent), time.Second)
	case limit.PerMinute > 0 && !u.rate.AllowN(now, 1):
		return nil, tooMany(fmt.Sprintf("%d calls a minute", limit.PerMinute), time.Minute/time.Duration(limit.PerMinute))
	}
	u.open++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		u.open--
	}, nil
}

// usage forgets, now and then, the principals whose allowance is whole again.
func (l *limits) usage(principal string, perMinute int, now time.Time) *usage {
	if now.Sub(l.pruned) > time.Minute {
		l.pruned = now
		maps.DeleteFunc(l.usages, func(_ string, u *usage) bool { return u.open == 0 && now.Sub(u.last) > time.Minute })
	}
	u := l.usages[principal]
	if u == nil {
		u = &usage{}
		l.usages[principal] = u
	}
	if u.last = now; u.rate == nil || u.rate.Burst() != perMinute {
		u.rate = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
	}
	return u
}

func tooMany(limit string, retryAfter time.Duration) *Refusal {
	return &Refusal{Status: http.StatusTooManyRequests, Text: "This credential may make " + limit + ".", RetryAfter: retryAfter}
}
