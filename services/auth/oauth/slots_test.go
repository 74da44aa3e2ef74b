package oauth

import (
	"context"
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

type memory map[string]*authv1.Consent

func (m memory) Get(_ context.Context, key string) (bus.Row[authv1.Consent], error) {
	return bus.Row[authv1.Consent]{Key: key, Value: m[key]}, nil
}

func (m memory) Put(_ context.Context, key string, value *authv1.Consent, _ uint64) (uint64, error) {
	m[key] = value
	return 0, nil
}

func TestAFloodDisplacesOnlyItself(t *testing.T) {
	const count = 256
	table, now := memory{}, time.Now()
	s := slots[authv1.Consent, *authv1.Consent]{
		table: table, count: count, now: func() time.Time { return now },
		stay: func(c *authv1.Consent) stay { return stay{c.GetId(), c.GetClientIp(), c.GetExpires().AsTime()} },
	}
	add := func(from string) (kept func() bool) {
		now = now.Add(time.Second)
		added, _ := s.add(t.Context(), func(id string) *authv1.Consent {
			return &authv1.Consent{Id: id, ClientIp: from, Expires: timestamppb.New(now.Add(day))}
		})
		return func() bool {
			row, _ := s.get(t.Context(), added.GetId())
			return row.Value != nil
		}
	}
	before, flooded := add("192.0.2.1"), add("2001:db8:1::")
	for i := range 20 * count {
		add(fmt.Sprintf("2001:db8:%x:%x::", i%4, i))
	}
	if after := add("192.0.2.2"); len(table) != count || !before() || flooded() || !after() {
		t.Errorf("%d rows; kept from before the flood: %v, from its start: %v, from after it: %v", len(table), before(), flooded(), after())
	}
}
