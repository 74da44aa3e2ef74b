package people

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

// counter admits a burst of failures, and forgives one at every interval.
type counter struct {
	key      string
	burst    int
	interval time.Duration
}

func accountCounter(key, scope string) counter {
	return counter{digest.Of("account", key, scope), 5, time.Minute}
}

// signInCounters counts by network and by name, whether or not anyone has the
// name. A network from which the person has signed in has a count of its own,
// so that strangers elsewhere cannot lock them out of it.
func signInCounters(key string, account *authv1.Account, address string) []counter {
	network, scope := networkOf(address), "elsewhere"
	if slices.Contains(account.GetNetworks(), network) {
		scope = network
	}
	return []counter{{digest.Of("network", network), 20, 15 * time.Second}, accountCounter(key, scope)}
}

// networkOf takes an IPv6 client for its /64, all of which is one subscriber's.
func networkOf(address string) string {
	ip, err := netip.ParseAddr(address)
	if ip = ip.Unmap(); err != nil || ip.Is4() {
		return ip.String()
	}
	return netip.PrefixFrom(ip, 64).Masked().String()
}

// throttle keeps the counts that all replicas share.
type throttle struct {
	table *bus.Table[authv1.Attempts, *authv1.Attempts]
}

func newThrottle(conn *bus.Conn) throttle {
	table := bus.NewTable[authv1.Attempts](conn, "attempts")
	table.MaxAge = 10 * time.Minute // longer than any count takes to clear
	return throttle{table}
}

// charge counts one failure, or refuses the attempt without counting it.
func (t throttle) charge(ctx context.Context, c counter, now time.Time) error {
	_, err := t.table.Update(ctx, c.key, func(attempts *authv1.Attempts) (*authv1.Attempts, error) {
		owed := max(0, attempts.GetClear().AsTime().Sub(now)) + c.interval
		if wait := owed - time.Duration(c.burst)*c.interval; wait > 0 {
			return nil, status.Errorf(codes.ResourceExhausted,
				"too many wrong passwords; try again in %s, or ask an administrator for a login link", wait.Truncate(time.Second)+time.Second)
		}
		return &authv1.Attempts{Clear: timestamppb.New(now.Add(owed))}, nil
	})
	return err
}

// refund takes back the charge of an attempt that was no failure.
func (t throttle) refund(ctx context.Context, c counter) error {
	_, err := t.table.Update(ctx, c.key, func(attempts *authv1.Attempts) (*authv1.Attempts, error) {
		return &authv1.Attempts{Clear: timestamppb.New(attempts.GetClear().AsTime().Add(-c.interval))}, nil
	})
	return err
}
