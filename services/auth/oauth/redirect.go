package oauth

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
)

const maxAddress = 512

// parseAddress takes only what every browser reads as Go does, and a person as it is spelt.
func parseAddress(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case len(address) > maxAddress:
		return nil, errors.New("is longer than 512 characters")
	case err != nil, u.Scheme == "", strings.ContainsFunc(address, isUnplain), strings.ContainsFunc(u.Host, isUnplain):
		return nil, errors.New("is no absolute address in plain ASCII")
	case u.User != nil, strings.ContainsAny(address, "#*"):
		return nil, errors.New("has a user name, a fragment or a wildcard")
	}
	return u, nil
}

func isUnplain(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\"<>`, r) }

// checkRedirect admits https, http on the person's own machine, and an application's own scheme.
func checkRedirect(address string) error {
	u, err := parseAddress(address)
	if err != nil {
		return err
	}
	if slices.ContainsFunc([]string{"code", "state", "iss", "error"}, u.Query().Has) {
		return errors.New("has a parameter that the answer would set")
	}
	switch u.Scheme {
	case "https":
		if u.Hostname() == "" {
			return errors.New("has no host")
		}
	case "http":
		if !isLoopback(u) {
			return errors.New("must use https; plain http is only for localhost")
		}
	case "javascript", "vbscript", "data", "file", "blob", "about", "filesystem", "view-source", "intent", "ftp", "ws", "wss":
		return errors.New("has a scheme that no code may be sent to")
	}
	return nil
}

func isLoopback(u *url.URL) bool { return u.Scheme == "http" && oauthwire.IsLoopback(u.Hostname()) }

// redirectOf returns where a client's answer goes: an address that it registered,
// letter for letter but for a loopback port (RFC 8252 §7.3).
func redirectOf(client *authv1.Client, asked string) (string, error) {
	registered := client.GetRedirectUris()
	if asked == "" && len(registered) == 1 {
		return registered[0], nil
	}
	if checkRedirect(asked) != nil || !slices.ContainsFunc(registered, func(r string) bool { return portless(r) == portless(asked) }) {
		return "", fail("invalid_request", "redirect_uri is not one that this application registered")
	}
	return asked, nil
}

func portless(address string) string {
	if u, err := url.Parse(address); err == nil && isLoopback(u) && u.Port() != "" {
		return strings.Replace(address, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
	}
	return address
}

// answer is the address that takes params to a request's client, with its state and our name (RFC 9207).
func answer(request *authv1.StoredConsent, params url.Values) string {
	if state := request.GetState(); len(state) > 0 {
		params.Set("state", string(state))
	}
	params.Set("iss", request.GetIssuer())
	to := request.GetConsent().GetRedirectUri()
	if strings.Contains(to, "?") {
		return to + "&" + params.Encode()
	}
	return to + "?" + params.Encode()
}

func refusal(request *authv1.StoredConsent, f *failure) string {
	return answer(request, url.Values{"error": {f.Code}, "error_description": {f.Description}})
}
