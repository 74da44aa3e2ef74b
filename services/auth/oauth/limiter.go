package oauth

import (
	"net/http"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/parley-agents/parley/pkg/webrelay"
)

const (
	registrationBurst = 60
	requestBurst      = 120
	refillEvery       = 3 * time.Second
	knownAddresses    = 10_000
	// One site has a whole IPv6 /48.
	siteBits = 48
)

// limiter paces each address at this replica.
type limiter struct {
	burst     int
	now       func() time.Time
	addresses *lru.Cache[netip.Prefix, *rate.Limiter]
}

func newLimiter(burst int, now func() time.Time) *limiter {
	addresses, _ := lru.New[netip.Prefix, *rate.Limiter](knownAddresses) // fails only for a size below 1
	return &limiter{burst: burst, now: now, addresses: addresses}
}

func (l *limiter) admit(r *http.Request) error {
	network := networkOf(webrelay.From(r).GetClientIp())
	allowance := rate.NewLimiter(rate.Every(refillEvery), l.burst)
	if known, found, _ := l.addresses.PeekOrAdd(network, allowance); found {
		allowance = known
	}
	if !allowance.AllowN(l.now(), 1) {
		return fail("temporarily_unavailable", "too many requests from this address; wait a few seconds").with(http.StatusTooManyRequests)
	}
	return nil
}

// networkOf is the addresses that count as one with ip.
func networkOf(ip string) netip.Prefix {
	addr, _ := netip.ParseAddr(ip) // unknown addresses are all one network
	network, _ := addr.Prefix(min(addr.BitLen(), siteBits))
	return network
}
