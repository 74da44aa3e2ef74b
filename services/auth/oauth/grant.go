package oauth

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

const (
	// A spent refresh token still works for this long, since processes share one.
	grace = 2 * time.Minute
	// A sign-in keeps this many access tokens, and as many spent refresh tokens.
	keptTokens = 100
	longest    = 36_500 * day
	// The lengths of a code_verifier (RFC 7636 §4.1).
	minVerifier, maxVerifier = 43, 128
)

// redeem spends a code. Only a request that would have been good counts as a
// replay, lest somebody who merely saw the code end the sign-in.
func (x *exchange) redeem(signIn *authv1.StoredToken, code string) (*issued, error) {
	grant := signIn.GetGrant()
	switch {
	case !tokenstore.Matches(grant.GetCode(), code):
		return nil, deadGrant()
	case !answers(x.params.Get("code_verifier"), grant.GetCodeChallenge()):
		return nil, fail("invalid_grant", "code_verifier does not answer the code_challenge")
	case cmp.Or(x.params.Get("redirect_uri"), grant.GetRedirectUri()) != grant.GetRedirectUri():
		return nil, fail("invalid_grant", "redirect_uri is not the one that the code was sent to")
	case !isUnspent(signIn):
		return nil, errReplayed
	}
	family := tokenstore.NewToken(signIn.GetToken().GetId())
	grant.Family = tokenstore.Hash(family)
	return x.issue(signIn, family+rand.Text(), signIn.GetToken().GetReach())
}

func answers(verifier, challenge string) bool {
	return len(verifier) >= minVerifier && len(verifier) <= maxVerifier && base64.RawURLEncoding.EncodeToString(tokenstore.Hash(verifier)) == challenge
}

// refresh rotates a refresh token. One that was spent moments ago leads to the
// present one, so that all who share a sign-in end up holding the same.
func (x *exchange) refresh(signIn *authv1.StoredToken, token string) (*issued, error) {
	grant := signIn.GetGrant()
	if !tokenstore.Matches(grant.GetFamily(), familyOf(token)) {
		return nil, deadGrant()
	}
	grant.Rotations = slices.DeleteFunc(grant.Rotations, func(r *authv1.Rotation) bool { return x.now.Sub(r.GetTime().AsTime()) > grace })
	if tokenstore.Matches(grant.GetRefresh(), token) {
		grant.Rotations = appendKept(grant.Rotations, &authv1.Rotation{Spent: grant.GetRefresh(), Salt: rand.Text(), Time: timestamppb.New(x.now)})
	}
	from := slices.IndexFunc(grant.GetRotations(), func(r *authv1.Rotation) bool { return tokenstore.Matches(r.GetSpent(), token) })
	if from < 0 {
		return nil, errReplayed
	}
	for _, rotation := range grant.GetRotations()[from:] {
		token = successor(token, rotation.GetSalt())
	}
	reach, err := x.narrow(signIn)
	if err != nil {
		return nil, err
	}
	return x.issue(signIn, token, reach)
}

// familyOf is a refresh token but for the secret that rotates.
func familyOf(token string) string { return token[:max(0, len(token)-tokenstore.SecretLength)] }

// successor takes both the spent token, which only the client has, and the salt, which only the row has.
func successor(spent, salt string) string {
	mac := hmac.New(sha256.New, []byte(salt))
	mac.Write([]byte(spent))
	return familyOf(spent) + base32.StdEncoding.EncodeToString(mac.Sum(nil))[:tokenstore.SecretLength]
}

// narrow is the reach of the next access token. A client that repeats its first
// wish gets what the administrator made of it.
func (x *exchange) narrow(signIn *authv1.StoredToken) (*callerv1.Reach, error) {
	asked, whole := reachOf(x.params), signIn.GetToken().GetReach()
	if oauthwire.Empty(asked) || proto.Equal(asked, signIn.GetGrant().GetAsked()) {
		return whole, nil
	}
	if len(x.params.Get("scope")) <= maxScope && utf8.ValidString(x.params.Get("scope")) {
		if both := oauthwire.Common(asked, whole); !oauthwire.Empty(both) {
			return both, nil
		}
	}
	return nil, fail("invalid_scope", "this sign-in has only the scope %s", scopeOf(whole))
}

// issue makes refresh the sign-in's refresh token, and adds an access token.
func (x *exchange) issue(signIn *authv1.StoredToken, refresh string, reach *callerv1.Reach) (*issued, error) {
	token, grant := signIn.GetToken(), signIn.GetGrant()
	resource := cmp.Or(x.resource, token.GetResource())
	if !oauthwire.Covers(token.GetResource(), resource) {
		return nil, fail("invalid_target", "this sign-in is for %s alone", token.GetResource())
	}
	refreshLife := span(x.settings.RefreshTokenDays, day)
	accessLife := min(span(x.settings.AccessTokenMinutes, time.Minute), refreshLife)
	access := tokenstore.NewToken(token.GetId())
	live := slices.DeleteFunc(grant.AccessTokens, func(a *authv1.AccessToken) bool { return tokenstore.CheckLive(a, x.now) != nil })
	grant.AccessTokens = appendKept(live, &authv1.AccessToken{
		Hash: tokenstore.Hash(access), Reach: reach, Resource: resource, Created: timestamppb.New(x.now), Expires: timestamppb.New(x.now.Add(accessLife)),
	})
	grant.Refresh, token.Expires = tokenstore.Hash(refresh), timestamppb.New(x.now.Add(refreshLife))
	return &issued{AccessToken: access, Type: "Bearer", ExpiresIn: max(1, int64(accessLife.Seconds())), RefreshToken: refresh, Scope: scopeOf(reach)}, nil
}

func span(count float64, unit time.Duration) time.Duration {
	return time.Duration(math.Round(min(count*float64(unit), float64(longest))))
}

func scopeOf(reach *callerv1.Reach) string { return strings.Join(oauthwire.Scopes(reach), " ") }

func appendKept[T any](list []T, newest T) []T {
	return append(list[max(0, len(list)+1-keptTokens):], newest)
}
