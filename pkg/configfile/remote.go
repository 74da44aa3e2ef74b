package configfile

import (
	"errors"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/document"
)

const maxRemoteChars = 1_000_000

// remoteAgents takes remote_agents out of an agent's tree and reads it, since
// each entry starts from defaults of its own.
func (d *decoder) remoteAgents(root *document.Node) (remotes []config.RemoteAgent) {
	const key = "remote_agents"
	list := root.Take(key)
	if list == nil {
		return nil
	}
	if !list.Is(document.List) {
		decode(d, key, list, &remotes)
		return nil
	}
	for _, child := range list.Children {
		if child.Is(document.Null) {
			continue
		}
		remote, path := config.NewRemoteAgent(), item(key, len(remotes))
		decode(d, path, child, &remote)
		if slices.ContainsFunc(remotes, func(r config.RemoteAgent) bool { return r.Name == remote.Name }) {
			d.check(path+".name", errors.New("is the name of an earlier entry; give each its own"))
		}
		d.checkRemote(path, remote)
		remotes = append(remotes, remote)
	}
	return remotes
}

func (d *decoder) checkRemote(path string, r config.RemoteAgent) {
	d.check(path+".name", required(r.Name))
	d.check(path+".name", CheckAgentName(r.Name))
	d.check(path+".url", checkRemoteURL(r.URL))
	d.check(path+".timeout_seconds", between(r.TimeoutSeconds, 0.1, 24*60*60))
	d.check(path+".auth", oneOf(r.Auth, config.AuthNone, config.AuthBearer, config.AuthAPIKey, config.AuthOAuth2))
	switch {
	case r.Auth != config.AuthNone:
		d.check(path+".credential", required(r.Credential))
	case r.Credential != "":
		d.check(path+".auth", errors.New("must say how the credential is sent: bearer, api_key or oauth2"))
	}
	if r.Auth == config.AuthAPIKey && !httpguts.ValidHeaderFieldName(r.APIKeyHeader) {
		d.check(path+".api_key_header", errors.New("must be a header's name, such as X-API-Key"))
	}
	if r.Auth == config.AuthOAuth2 {
		d.check(path+".client_id", required(r.ClientID))
		d.check(path+".token_url", optional(r.TokenURL, checkRemoteURL(r.TokenURL)))
	}
}

func checkRemoteURL(address string) error {
	if u, err := parseURL(address); err == nil && u.User != nil {
		return errors.New("must not hold a user or a password; use auth and credential")
	}
	return checkURL(address)
}

func (d *decoder) checkRemoteRules(rules config.RemoteRules) {
	d.check("remote_agents.max_message_chars", between(rules.MaxMessageChars, 1, maxRemoteChars))
	d.check("remote_agents.max_reply_chars", between(rules.MaxReplyChars, 1, maxRemoteChars))
}
