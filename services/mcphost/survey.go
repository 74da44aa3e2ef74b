package mcphost

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/telemetry"
	"github.com/parley-agents/parley/services/mcphost/lease"
)

// peekWithin is well inside the time that the gate gives a listing.
const peekWithin = 500 * time.Millisecond

// sighting is how a server that is held elsewhere stood when its holder was asked.
type sighting struct {
	*status
	asked time.Time
}

// survey is view, having asked the other replicas how their servers stand.
func (f *fleet) survey(ctx context.Context, project string) []*server {
	servers := f.view(project)
	if f.leases == nil {
		return servers
	}
	byHolder := map[*lease.Peer][]*server{}
	for _, s := range servers {
		if st := s.current(); st.away {
			byHolder[st.holder] = append(byHolder[st.holder], s)
		}
	}
	var asking sync.WaitGroup
	for holder, held := range byHolder {
		asking.Go(func() { f.peek(ctx, holder, held) })
	}
	asking.Wait()
	return servers
}

// peek takes a server that no holder answers for to be starting, with the tools that it had.
func (f *fleet) peek(ctx context.Context, holder *lease.Peer, servers []*server) {
	asked, last := time.Now(), make([]*status, len(servers))
	req := &mcphostv1.PeekRequest{ConfigRevision: f.deps.Config.Current().Revision}
	for i, s := range servers {
		last[i] = s.visible()
		req.Servers = append(req.Servers, &mcphostv1.PeekRequest_Wanted{Server: s.id.ref(), HaveDigest: last[i].offer.digest})
	}
	sightings := sightingsOf(ctx, holder, req)
	ctx, cancel := context.WithTimeout(ctx, peekWithin/2)
	defer cancel()
	for i, s := range servers {
		at := slices.IndexFunc(sightings, func(seen *mcphostv1.Sighting) bool { return seen.GetServer().GetName() == s.id.name })
		if at >= 0 {
			s.sight(asked, statusOf(sightings[at], last[i]))
		} else {
			s.sight(asked, s.unanswered(ctx, last[i]))
		}
	}
}

func sightingsOf(ctx context.Context, holder *lease.Peer, req *mcphostv1.PeekRequest) []*mcphostv1.Sighting {
	if holder == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(telemetry.Outgoing(ctx), peekWithin)
	defer cancel()
	resp, _ := mcphostv1.NewPeerServiceClient(holder.Conn).Peek(ctx, req) // a failure is no sightings
	return resp.GetSightings()
}

func statusOf(seen *mcphostv1.Sighting, last *status) *status {
	st := &status{
		settings: last.settings, state: seen.GetServer().GetState(), problem: seen.GetServer().GetError(), began: seen.GetBegan().AsTime(),
		catalog: seen.GetCatalog(), offer: last.offer, described: seen.GetServer(),
	}
	if seen.GetDigest() != last.offer.digest {
		st.offer = offer{tools: seen.GetCatalog().GetTools(), digest: seen.GetDigest()}
	}
	return st
}

func (s *server) unanswered(ctx context.Context, last *status) *status {
	own := s.current()
	st := &status{settings: last.settings, state: own.state, problem: own.problem, began: own.began, catalog: last.catalog, offer: last.offer}
	if st.catalog == nil {
		st.catalog = s.catalogs.recall(ctx, s.id, st.settings)
		st.offer = offered(st.catalog, st.settings.ReadOnly)
	}
	return st
}

// sight never puts an older sighting in the place of a newer.
func (s *server) sight(asked time.Time, st *status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if asked.After(s.sighted.asked) {
		s.sighted = sighting{st, asked}
	}
}

// visible is how the server stands, wherever it is held, as of the last survey.
func (s *server) visible() *status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seen := s.sighted.status; s.status.away && seen != nil && seen.settings.launch == s.status.settings.launch {
		return seen
	}
	return s.status
}

func (p *peers) Peek(ctx context.Context, req *mcphostv1.PeekRequest) (*mcphostv1.PeekResponse, error) {
	if err := p.fleet.deps.Config.Wait(ctx, req.GetConfigRevision()); err != nil {
		return nil, err
	}
	resp := &mcphostv1.PeekResponse{}
	for _, wanted := range req.GetServers() {
		if s, st := p.held(wanted.GetServer()); s != nil {
			resp.Sightings = append(resp.Sightings, s.sighting(st, wanted.GetHaveDigest()))
		}
	}
	return resp, nil
}

func (s *server) sighting(st *status, haveDigest string) *mcphostv1.Sighting {
	seen := &mcphostv1.Sighting{Server: s.describe(st), Began: timestamppb.New(st.began), Digest: st.offer.digest}
	if st.catalog != nil {
		seen.Catalog = &mcphostv1.Catalog{Resources: st.catalog.GetResources(), Prompts: st.catalog.GetPrompts(), Handshake: st.catalog.GetHandshake()}
		if haveDigest != st.offer.digest {
			seen.Catalog.Tools = st.offer.tools
		}
	}
	return seen
}
