package mcpoauth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const loginTime = 15 * time.Minute

// ErrWrongRedirect reports an address that is not the answer to the sign-in in
// progress, which goes on waiting for the right one.
var ErrWrongRedirect = errors.New("that address is not the answer to the latest sign-in; paste the whole address that the browser ended on, or sign in again")

// Begin starts a sign-in and returns the address for the person to open. The
// provider will send their browser on to redirectURL. It replaces any sign-in
// in progress, and leaves a present token in use.
func (c *Client) Begin(ctx context.Context, redirectURL string) (authorizationURL string, err error) {
	rec, _, err := c.load(ctx)
	if err != nil {
		return "", err
	}
	if rec.Challenge == nil {
		rec.Challenge = new(c.provoke(ctx))
	}
	p, err := c.discover(ctx, *rec.Challenge)
	if err != nil {
		return "", err
	}
	if g := rec.Grant; g != nil && g.Client.ClientID == c.settings.ClientID && p.Issuer != "" && g.Client.Issuer != "" && g.Client.Issuer != p.Issuer {
		return "", fmt.Errorf("the server now names the provider %q, but oauth.clientId was used with %q; if the client belongs to the new one, log out first", p.Issuer, g.Client.Issuer)
	}
	client, err := c.register(ctx, p, redirectURL, c.scopes(p, *rec.Challenge, rec.Grant))
	if err != nil {
		return "", err
	}
	l := &login{
		Client: client, State: rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURL: redirectURL,
		Person: c.cfg.Person, NeedsIssuer: p.AuthorizationResponseIssParameterSupported, Expires: time.Now().Add(loginTime),
	}
	if err := c.update(ctx, func(rec *record) bool { rec.Login = l; return true }); err != nil {
		return "", err
	}
	return l.link(p.AuthorizationEndpoint), nil
}

func (l *login) link(endpoint string) string {
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(l.Verifier)}
	if l.Client.Resource != "" {
		options = append(options, oauth2.SetAuthURLParam("resource", l.Client.Resource))
	}
	cfg := oauth2.Config{ClientID: l.Client.ClientID, RedirectURL: l.RedirectURL, Scopes: l.Client.Scopes, Endpoint: oauth2.Endpoint{AuthURL: endpoint}}
	return cfg.AuthCodeURL(l.State, options...)
}

// Finish ends a sign-in, given the whole address that the browser was sent to,
// as received or as pasted.
func (c *Client) Finish(ctx context.Context, redirected string) error {
	answer := parseRedirect(redirected)
	l, err := c.claim(ctx, answer.Get("state"))
	if err != nil {
		return err
	}
	if err := l.check(answer); err != nil {
		return err
	}
	g, err := c.exchange(ctx, l.Client, url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Get("code")},
		"code_verifier": {l.Verifier}, "redirect_uri": {l.RedirectURL},
	})
	if err != nil {
		return fmt.Errorf("%w; sign in again", err)
	}
	return c.update(ctx, func(rec *record) bool { rec.Grant, rec.Challenge = g, nil; return true })
}

// parseRedirect allows for the quotes and line breaks of a terminal.
func parseRedirect(pasted string) url.Values {
	pasted = strings.Trim(strings.Join(strings.Fields(pasted), ""), `"'<>`)
	pasted, _, _ = strings.Cut(pasted, "#")
	values, _ := url.ParseQuery(pasted[strings.IndexByte(pasted, '?')+1:]) // the good pairs are kept
	return values
}

// claim takes the sign-in out of the store, so that its code is spent once.
func (c *Client) claim(ctx context.Context, state string) (l *login, err error) {
	err = c.update(ctx, func(rec *record) bool {
		if l = rec.Login; l != nil && (subtle.ConstantTimeCompare([]byte(l.State), []byte(state)) == 0 || l.Person != c.cfg.Person) {
			l = nil
		}
		rec.Login = nil
		return l != nil
	})
	if err == nil && l == nil {
		err = ErrWrongRedirect
	}
	return l, err
}

// check believes nothing, not even an error, from another issuer (RFC 9207).
func (l *login) check(answer url.Values) error {
	switch {
	case time.Now().After(l.Expires):
		return errors.New("the sign-in was left too long; sign in again")
	case l.Client.Issuer != "" && (l.NeedsIssuer || answer.Has("iss")) && answer.Get("iss") != l.Client.Issuer:
		return fmt.Errorf("the answer comes from the issuer %q, not from %q, so it was not used", answer.Get("iss"), l.Client.Issuer)
	case answer.Has("error"):
		return fmt.Errorf("the provider refused the sign-in: %.300q", strings.TrimSpace(answer.Get("error")+" "+answer.Get("error_description")))
	case answer.Get("code") == "":
		return errors.New("the address holds no code; sign in again, and paste all of it")
	}
	return nil
}

// Logout forgets the sign-in, and asks the provider to revoke it if it can.
func (c *Client) Logout(ctx context.Context) error {
	var old *grant
	err := c.update(ctx, func(rec *record) bool {
		old, rec.Grant, rec.Login, rec.Challenge = rec.Grant, nil, nil, nil
		return true
	})
	if err == nil && old != nil && old.Client.RevocationURL != "" {
		c.revoke(ctx, old)
	}
	return err
}
