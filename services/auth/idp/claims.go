package idp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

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
	Scope    jwt.Audience `json:"scope"`
	SCP      jwt.Audience `json:"scp"`
	Username string       `json:"preferred_username"`
	Email    string       `json:"email"`
}

func readClaims(payload []byte) (*claims, error) {
	var c claims
	if json.Unmarshal(payload, &c) != nil {
		return nil, errors.New("its claims are malformed")
	}
	return &c, nil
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

func (c *claims) name() string { return cmp.Or(c.Username, c.Email, c.Subject) }
