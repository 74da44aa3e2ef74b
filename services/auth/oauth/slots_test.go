package oauth

import (
	"context"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

type memory map[string]*authv1.Client

func (m memory) Get(_ context.Context, key string) (bus.Row[authv1.Client], error) {
	return bus.Row[authv1.Client]{Key: key, Value: m[key]}, nil
}

func (m memory) Put(_ context.Context, key string, value *authv1.Client, _ uint64) (uint64, error) {
	m[key] = value
	return 0, nil
}

func TestAFloodFillsTheSlotsAndLocksNobodyOut(t *testing.T) {
	const count = 64
	table, now := memory{}, time.Now()
	s := slots[authv1.Client, *authv1.Client]{
		table: table, count: count, now: func() time.Time { return now },
		stay: func(c *authv1.Client) (string, time.Time) { return c.GetId(), c.GetExpires().AsTime() },
	}
	var ids []string
	for range 100 * count {
		now = now.Add(time.Second)
		added, _ := s.add(t.Context(), func(id string) *authv1.Client { return &authv1.Client{Id: id, Expires: timestamppb.New(now.Add(day))} })
		ids = append(ids, added.GetId())
	}
	first, _ := s.get(t.Context(), ids[0])
	last, _ := s.get(t.Context(), ids[len(ids)-1])
	if len(table) != count || first.Value != nil || last.Value == nil {
		t.Errorf("%d rows; the first is %v, the last %v", len(table), first.Value, last.Value)
	}
}
