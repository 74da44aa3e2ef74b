package idp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
)

const (
	// The provider's clock may be this far ahead of ours.
	skew       = time.Minute
	maxSubject = 255
)

type claims struct {
	jwt.Claims `json:",embed"`
	// Providers send one string or a list, which is also how an audience is read.
	Scope jwt.Audience `json:"scope"`
	SCP   jwt.Audience `json:"scp"`
	// Cognito and Keycloak say in these what a token is for.
	Use  string `json:"token_use"`
	Type string `json:"typ"`
	// BoundTo names a key that the sender must prove to hold (RFC 7800).
	BoundTo map[string]jsontext.Value `json:"cnf"`
}

// readClaims takes only a bearer access token: a provider signs other kinds with the same keys.
func readClaims(token *jose.JSONWebSignature) (*claims, error) {
	var c claims
	mediaType, _ := token.Signatures[0].Protected.ExtraHeaders[jose.HeaderType].(string)
	switch err := json.Unmarshal(token.UnsafePayloadWithoutVerification(), &c); {
	case err != nil:
		return nil, errors.New("its claims are malformed")
	case slices.ContainsFunc([]string{mediaType, c.Use, c.Type}, isOtherKind):
		return nil, errors.New("it is no access token, but an ID, refresh or logout token")
	case len(c.BoundTo) > 0:
		return nil, errors.New("it is bound to a key (cnf), and Parley takes only bearer tokens")
	}
	return &c, nil
}

func isOtherKind(kind string) bool {
	kind = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(kind), "application/"), "+jwt")
	return slices.Contains([]string{"id", "id_token", "refresh", "offline", "logout"}, kind)
}

func (c *claims) check(settings config.JWT, req *authv1.VerifyRequest, now time.Time) error {
	switch {
	case c.Issuer != settings.Issuer:
		return errors.New("its iss is not external_access.jwt.issuer")
	case !c.isFor(settings.Audience, req):
		return errors.New("its aud does not name what was called")
	case c.Subject == "" || len(c.Subject) > maxSubject:
		return fmt.Errorf("it needs a sub of at most %d bytes", maxSubject)
	case c.Expiry == nil || !now.Before(c.Expiry.Time()):
		return errors.New("it has expired, or has no exp")
	case c.NotBefore.Time().After(now.Add(skew)), c.IssuedAt.Time().After(now.Add(skew)):
		return errors.New("it is not valid yet")
	}
	return nil
}

func (c *claims) isFor(configured string, req *authv1.VerifyRequest) bool {
	if configured != "" {
		return c.Audience.Contains(configured)
	}
	return slices.ContainsFunc(c.Audience, func(address string) bool {
		bound, ours := oauthwire.Resource(req.GetPublicUrl(), address)
		return ours && oauthwire.Covers(bound, req.GetResource())
	})
}

func (c *claims) scopes() []string {
	return strings.Fields(strings.Join(slices.Concat(c.Scope, c.SCP), " "))
}
