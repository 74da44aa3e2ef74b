//go:build bench

package bench

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/endpoint"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	webv1 "github.com/parley-agents/parley/pkg/gen/parley/web/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/auth"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

var storedTokens = flag.Int("stored-tokens", 100_000, "how many tokens TestCheckingAToken mints")

// The check is timed where the gateway makes it, since a whole call's noise is
// larger than the target. The mean includes asking auth again twice a second.
func TestCheckingAToken(t *testing.T) {
	const site = "https://agents.example.com"
	provider, cfg := signintest.NewProvider(t), config.Default()
	cfg.Deployment.ExternalAccess.MCP.Enabled, cfg.Deployment.ExternalAccess.JWT = true, config.JWT{Issuer: provider.URL, JWKSURL: provider.URL}
	gateway := servicetest.Start(t, home.Dir(t.TempDir()), cfg, service.Named(rpc.Auth, auth.New)).Deps[rpc.Gateway]
	client := authv1.NewAuthServiceClient(gateway.RPC.Conn(rpc.Auth))
	mint := &authv1.MintTokenRequest{Caller: caller.Owner(), Label: "bench", Reach: &callerv1.Reach{AllAgents: true}}
	inParallel(*storedTokens, func(int) error {
		_, err := client.MintToken(t.Context(), mint)
		return err
	})

	tokens := door.NewTokens(gateway)
	for _, kind := range []struct{ name, token string }{
		{"a minted token", must(client.MintToken(t.Context(), mint)).GetSecret()},
		{"an OAuth token", accessToken(t, gateway, site)},
		{"an identity provider's token of 1 KiB", provider.Token(site, signintest.Claims{"groups": strings.Repeat("x", 500)})},
	} {
		header := "Bearer " + kind.token
		check := func() { must(tokens.CallerAt(t.Context(), header, "mcp", site, endpoint.MCPPath)) }
		check()
		checks, began := 0.0, time.Now()
		for ; time.Since(began) < 2*time.Second; checks++ {
			check()
		}
		atMost(t, "Checking "+kind.name+", of "+strconv.Itoa(*storedTokens), 1000*ms(time.Since(began))/checks, 10, "µs")
	}
	atMost(t, "Listing a page of an agent's tokens", ms(timed(21, func() {
		must(client.ListTokens(t.Context(), &authv1.ListTokensRequest{Caller: caller.Owner(), Agent: config.DefaultAgent}))
	})), 50, "ms")
}

// accessToken signs a client in.
func accessToken(t *testing.T, gateway service.Deps, site string) string {
	conn := gateway.RPC.Conn(rpc.Auth)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		webrelay.To(rpc.Auth, conn).Serve(w, r, r.Host, &webv1.Origin{PublicUrl: site})
	}))
	defer front.Close()
	c := signintest.Registered(t, front.URL, "bench")
	id := c.Begin()
	must(authv1.NewOAuthServiceClient(conn).DecideConsent(t.Context(),
		&authv1.DecideConsentRequest{Caller: caller.Owner(), Id: id, Allow: true, Reach: &callerv1.Reach{AllAgents: true}}))
	return c.Redeem(c.Resume(id).Param("code")).Access
}
