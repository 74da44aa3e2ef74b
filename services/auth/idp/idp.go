// Package idp accepts the access tokens of an outside identity provider.
//
// A token counts only if one of the provider's keys signed it with an
// asymmetric algorithm, for this deployment, and now. Its scopes are its reach,
// and its issuer and subject together are one principal.
package idp

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// PrincipalPrefix starts "idp:<digest of the issuer>:<subject>".
const PrincipalPrefix = "idp:"

const maxToken = 16 << 10

var errNoKey = errors.New("none of the provider's keys signed it")

func algorithms() []jose.SignatureAlgorithm {
	return []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	}
}

// Provider is whichever one external_access.jwt names at the moment.
type Provider struct {
	config *config.Live
	keys   *keys
	now    func() time.Time
}

// New does no I/O.
func New(deps service.Deps, now func() time.Time) *Provider {
	return &Provider{config: deps.Config, keys: newKeys(deps.Log, now), now: now}
}

func (p *Provider) settings() config.JWT { return p.config.Current().Deployment.ExternalAccess.JWT }

// Verify returns who is calling. It fails with UNAVAILABLE while the provider's keys cannot be had.
func (p *Provider) Verify(ctx context.Context, req *authv1.VerifyRequest) (*callerv1.Caller, error) {
	settings := p.settings()
	if settings.Issuer == "" || req.GetResource() == "" || len(req.GetToken()) > maxToken {
		return nil, tokenstore.ErrUnknown
	}
	signed, err := jose.ParseSignedCompact(req.GetToken(), algorithms())
	if err != nil {
		return nil, refuse(errors.New("it is no JWT with an asymmetric signature"))
	}
	// The claims come first, so that a token for somebody else never causes a fetch.
	c, err := readClaims(signed)
	if err == nil {
		err = c.check(settings, req, p.now())
	}
	if err != nil {
		return nil, refuse(err)
	}
	if err := p.checkSignature(ctx, settings.JWKSURL, signed); err != nil {
		return nil, err
	}
	// The label is a part of thread names, so nothing goes into it that a subject can change.
	principal := principalsOf(settings.Issuer) + url.PathEscape(c.Subject)
	return &callerv1.Caller{
		Kind: callerv1.Kind_KIND_OUTSIDE, Principal: principal, Label: tokenstore.Label(c.Subject, digest.Of(principal)), Reach: oauthwire.Reach(c.scopes()),
	}, nil
}

func (p *Provider) checkSignature(ctx context.Context, jwksURL string, signed *jose.JSONWebSignature) error {
	header := signed.Signatures[0].Protected
	found, err := p.keys.anyFits(ctx, jwksURL, func(key jose.JSONWebKey) bool {
		if header.KeyID != "" && key.KeyID != header.KeyID || !slices.Contains([]string{"", header.Algorithm}, key.Algorithm) {
			return false
		}
		_, err := signed.Verify(key)
		return err == nil
	})
	if err == nil && !found {
		return refuse(errNoKey)
	}
	return err
}

func refuse(why error) error {
	return status.Errorf(codes.Unauthenticated, "the identity provider's token is refused: %v", why)
}

// Recheck holds as long as the principal's issuer is the configured one. The
// provider cannot be asked about a subject, and a turn or an approval must
// outlast the short-lived token that began it.
func (p *Provider) Recheck(principal string) error {
	if issuer := p.settings().Issuer; issuer == "" || !strings.HasPrefix(principal, principalsOf(issuer)) {
		return status.Error(codes.Unauthenticated, "the caller's identity provider is no longer this deployment's")
	}
	return nil
}

func principalsOf(issuer string) string { return PrincipalPrefix + digest.Of(issuer)[:12] + ":" }
