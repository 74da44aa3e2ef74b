package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const metaPrefix = "io.modelcontextprotocol/"

// terms are what was agreed with the server. They do not change once in use:
// renewing a session makes new ones.
type terms struct {
	info      Info
	meta      jsontext.Value // what every request carries when there is no handshake
	sessionID string
	announced []List // the listings whose changes the server announces
	unwatch   context.CancelFunc
}

func (t *terms) stateless() bool { return t.meta != nil }

func (t *terms) mirrorsParams() bool { return t.stateless() && t.info.Type == TypeHTTP }

func hasHandshake(revision string) bool {
	return slices.Contains([]string{Revision20241105, Revision20250326, Revision20250618, Revision20251125}, revision)
}

func (s *Session) clientInfo() jsontext.Value {
	return encode(map[string]string{"name": "parley", "version": s.opts.Version})
}

// capabilities declares roots only if there are some: a server that gets an
// empty list may drop the folders on its command line. An empty elicitation
// object means forms in every revision.
func (s *Session) capabilities() jsontext.Value {
	if len(s.opts.Roots) == 0 {
		return jsontext.Value(`{"elicitation":{}}`)
	}
	return jsontext.Value(`{"elicitation":{},"roots":{}}`)
}

// statelessTerms are those on which server/discover is asked.
func (s *Session) statelessTerms() *terms {
	return &terms{info: Info{Hint: Hint{Revision: Revision20260728}}, meta: encode(object{
		metaPrefix + "protocolVersion":    encode(Revision20260728),
		metaPrefix + "clientInfo":         s.clientInfo(),
		metaPrefix + "clientCapabilities": s.capabilities(),
	})}
}

func (s *Session) initializeRequest(revision string) *request {
	return &request{method: methodInitialize, extra: encode(object{
		"protocolVersion": encode(revision),
		"clientInfo":      s.clientInfo(),
		"capabilities":    s.capabilities(),
	})}
}

// discover asks for terms with no handshake.
func (s *Session) discover(ctx context.Context) (*terms, error) {
	x, _, err := s.attempt(ctx, s.statelessTerms(), &request{method: methodDiscover}, nil)
	if slices.Contains(supportedRevisions(err), Revision20260728) {
		x, _, err = s.attempt(ctx, s.statelessTerms(), &request{method: methodDiscover}, nil)
	}
	if err != nil {
		return nil, err
	}
	result := asObject(x.reply.result)
	var revisions []string
	if decode(result["supportedVersions"], &revisions) != nil || !slices.Contains(revisions, Revision20260728) {
		return nil, fmt.Errorf("the server speaks the MCP revisions %q", revisions)
	}
	t := s.statelessTerms()
	t.learn(result, asObject(result["_meta"])[metaPrefix+"serverInfo"])
	return t, nil
}

// supportedRevisions are those that a refusal of our revision names.
func supportedRevisions(err error) (revisions []string) {
	if e, ok := errors.AsType[*Error](err); ok {
		_ = decode(asObject(e.Data)["supported"], &revisions) // most errors name none
	}
	return revisions
}

// initialize opens the handshake, which confirm ends.
func (s *Session) initialize(ctx context.Context) (*terms, error) {
	x, _, err := s.attempt(ctx, &terms{}, s.initializeRequest(Revision20251125), nil)
	// A server should counter with its own revision, but some refuse.
	if older := slices.DeleteFunc(supportedRevisions(err), func(r string) bool { return !hasHandshake(r) }); len(older) > 0 {
		s.repaired("it refuses a newer revision instead of offering its own; %s was asked for", slices.Max(older))
		x, _, err = s.attempt(ctx, &terms{}, s.initializeRequest(slices.Max(older)), nil)
	}
	if err != nil {
		return nil, err
	}
	result := asObject(x.reply.result)
	if result == nil {
		return nil, errMalformed
	}
	t := &terms{sessionID: x.sessionID}
	t.learn(result, result["serverInfo"])
	if t.info.Revision = text(result["protocolVersion"]); t.info.Revision > Revision20260728 {
		return nil, fmt.Errorf("the server speaks only the MCP revision %q; update Parley", t.info.Revision)
	}
	if !hasHandshake(t.info.Revision) {
		s.repaired("its handshake names the revision %q, which is not one that has a handshake; the basics were assumed", t.info.Revision)
		t.info.Revision = Revision20250326
	}
	return t, nil
}

func (t *terms) learn(result object, serverInfo jsontext.Value) {
	server, capabilities := asObject(serverInfo), asObject(result["capabilities"])
	t.info.Name, t.info.Version = text(server["name"]), text(server["version"])
	t.info.Instructions = text(result["instructions"])
	has := func(list List) bool {
		capability := capabilities[string(list)]
		if asObject(capability)["listChanged"].Kind() == 't' {
			t.announced = append(t.announced, list)
		}
		return capability.Kind() == '{' || capability.Kind() == 't'
	}
	t.info.HasTools, t.info.HasResources, t.info.HasPrompts = has(Tools), has(Resources), has(Prompts)
}

// confirm ends any handshake, puts the terms to use and watches for changes.
func (s *Session) confirm(ctx context.Context, t *terms) error {
	if !t.stateless() {
		err := s.transport.notify(ctx, t, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
		if err != nil {
			return fmt.Errorf("end the handshake: %w", err)
		}
	}
	var watching context.Context
	watching, t.unwatch = context.WithCancel(s.ctx)
	if old := s.terms.Swap(t); old.unwatch != nil {
		defer old.unwatch()
	}
	s.watch(watching, t)
	return nil
}

// renew replaces terms that the server no longer honours, once for all the
// requests that were refused on them.
func (s *Session) renew(ctx context.Context, stale *terms) error {
	select {
	case s.renewing <- struct{}{}:
		defer func() { <-s.renewing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.terms.Load() != stale {
		return nil
	}
	t, err := s.negotiateHTTP(ctx, stale.info.Hint)
	if err == nil {
		err = s.confirm(ctx, t)
	}
	if err != nil {
		return fmt.Errorf("renew the session: %w", err)
	}
	s.repaired("its session expired; a new one was opened")
	s.changed(Tools, Resources, Prompts)
	return nil
}
