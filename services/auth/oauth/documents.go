package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/go-hclog"
	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/egress"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

const (
	fetchWithin     = 5 * time.Second
	documentHolds   = time.Minute
	cachedDocuments = 256
)

// Claude Code never registers with a server that reads documents, so it is
// registered beforehand, for deployments with no way out. Its codes go only to
// loopback, and its own document, or that document's withdrawal, comes first.
const claudeCode = "https://claude.ai/oauth/claude-code-client-metadata"

var errWithdrawn = errors.New("its publisher says that there is none")

// documents reads client ID metadata documents: a client whose id is an
// address describes itself there, and needs no registration.
type documents struct {
	config *config.Live
	log    hclog.Logger
	guard  *egress.Guard
	now    func() time.Time
	read   *lru.Cache[string, *authv1.Client]
}

func newDocuments(deps service.Deps, network egress.Network, now func() time.Time) *documents {
	read, _ := lru.New[string, *authv1.Client](cachedDocuments) // fails only for a size below 1
	return &documents{config: deps.Config, log: deps.Log, guard: egress.New(network), now: now, read: read}
}

func isDocument(clientID string) bool { return strings.HasPrefix(clientID, "https://") }

func (d *documents) client(ctx context.Context, id string) (*authv1.Client, error) {
	if known, ok := d.read.Get(id); ok && d.now().Sub(known.GetCreated().AsTime()) < documentHolds {
		return known, nil
	}
	if u, err := parseAddress(id); err != nil || len(u.Path) < 2 || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") {
		return nil, fail("invalid_client", "a client_id that is an address needs a path, and no user name, fragment or dot segment")
	}
	p, err := d.profile(ctx, id)
	if err != nil {
		return nil, err
	}
	client := &authv1.Client{Id: id, Name: tokenstore.Name(p.Name), RedirectUris: p.RedirectURIs, Created: timestamppb.New(d.now())}
	d.read.Add(id, client)
	return client, nil
}

func (d *documents) profile(ctx context.Context, id string) (*profile, error) {
	var p profile
	err := d.fetch(ctx, id, &p)
	switch {
	case err == nil:
		return &p, p.checkPublished(id)
	case id == claudeCode && !errors.Is(err, errWithdrawn):
		return &profile{Name: "Claude Code", RedirectURIs: []string{"http://localhost/callback", "http://127.0.0.1/callback"}}, nil
	}
	// The cause would tell a stranger about the networks behind this one.
	d.log.Warn("a client's metadata document was not read", "client", id, "error", err,
		"hint", "a deployment with no way out should set egress_allow, and clients will then register instead")
	return nil, fail("invalid_client", "the document at client_id is out of reach or is no JSON object; Parley's log has the cause")
}

func (p *profile) checkPublished(at string) error {
	switch {
	case p.ID != at:
		return fail("invalid_client", "the document at client_id names another client_id")
	case p.AuthMethod != "" && p.AuthMethod != authNone && !slices.Contains(p.AuthMethods, authNone):
		return fail("invalid_client", "a client with a metadata document must offer the token_endpoint_auth_method none")
	}
	return p.check()
}

func (d *documents) fetch(ctx context.Context, address string, into *profile) error {
	ctx, cancel := context.WithTimeout(ctx, fetchWithin)
	defer cancel()
	policy := d.config.Current().Egress("")
	policy.HTTPSOnly, policy.MaxBytes = true, maxBody
	client, policyErr := d.guard.Client(policy)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err = errors.Join(policyErr, err); err != nil {
		return err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return json.UnmarshalRead(resp.Body, into)
	case http.StatusNotFound, http.StatusGone:
		return errWithdrawn
	}
	return fmt.Errorf("status %d", resp.StatusCode)
}
