package a2aoutbound_test

import (
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/config"
)

func (r *rig) dialledNothingElse() {
	r.strays.Range(func(address, _ any) bool {
		r.t.Errorf("%s passed the guard", address)
		return true
	})
}

func anyOrigin(e *config.RemoteAgent, _ *config.Config) { e.SameOriginEndpoint = false }

func TestTheConfiguredAddressPassesTheGuard(t *testing.T) {
	r := newRig(t)
	r.hosts = map[string]string{"inside.example": "10.0.0.5", "cloud.example": "169.254.169.254", "here.example": "127.0.0.1", "acme.example": "93.184.216.34"}
	for _, test := range []struct {
		url, want string
		edit      edit
	}{
		{"http://acme.example", "must use https", anyOrigin},
		{"https://inside.example", "not a public address", anyOrigin},
		{"https://here.example", "this machine", anyOrigin},
		{"https://cloud.example", "metadata", func(_ *config.RemoteAgent, c *config.Config) { c.Deployment.EgressPrivate = []string{"0.0.0.0/0"} }},
		{"https://127.0.0.1", "this machine", func(e *config.RemoteAgent, _ *config.Config) { e.AllowInsecureHTTP = false }},
		{"https://127.0.0.1", "this machine", func(_ *config.RemoteAgent, c *config.Config) { c.Deployment.RemoteAgents.AllowInsecureHTTP = false }},
		{"https://acme.example", "deployment's egress_deny", func(_ *config.RemoteAgent, c *config.Config) { c.Deployment.EgressDeny = []string{"acme.example"} }},
		{"https://acme.example", "agent's egress_allow", func(_ *config.RemoteAgent, c *config.Config) {
			c.Agents["assistant"].EgressAllow = []string{"b.example"}
		}},
	} {
		r.use(test.url, test.edit)
		r.on("t").send("hi").is(unsent, test.want)
		r.on("t").call("a2a_discover_agent", `{"agent":"acme"}`).is(unsent, test.want)
		r.outside().send("hi").is(unsent, "egress rules refuse").lacks("10.0.0.5")
	}
	r.dialledNothingElse()
}

func TestWhatACardNamesPassesTheGuard(t *testing.T) {
	r := newRig(t)
	f, other := r.fake(says("hello")), r.fake(says("from the other"))
	// The test certificate is for example.com, which the injected dialer leads to the fake.
	r.hosts = map[string]string{"example.com": "93.184.216.34", "inside.example": "10.0.0.5"}
	r.servers.Store("93.184.216.34:443", strings.TrimPrefix(f.url, "https://"))
	r.secret("ACME", "the-key")
	for endpoint, want := range map[string]string{
		"https://inside.example/rpc": "not a public address", "https://169.254.169.254/": "metadata",
		"http://example.com/rpc": "must use https", "file:///card": "no http or https", other.url: "this machine",
	} {
		f.show(cardFor(endpoint))
		r.use("https://example.com", signedIn("bearer"))
		r.on("t").send("hi").is(unsent, "not at the configured origin")
		r.use("https://example.com", signedIn("bearer"), anyOrigin)
		r.on("t").send("hi").is(unsent, want)
	}
	equal(t, r.vault.reads.Load(), 0)

	f.show(cardFor("/rpc"))
	r.use("https://example.com", signedIn("oauth2"), func(e *config.RemoteAgent, _ *config.Config) { e.TokenURL = "https://inside.example/token" })
	r.on("t").send("hi").is(unsent, "not a public address")
	r.dialledNothingElse()

	r.use("https://example.com")
	r.on("t").send("hi").is("result", "hello")
	f.show(cardFor(other.url + "/rpc"))
	r.use(f.url, anyOrigin)
	r.on("t").send("hi").is("result", "from the other")
}
