package tokens

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const mintedPath = "/tokens/minted"

// terms is what the form offers.
type terms struct {
	// agent is the one that every token is for, or "" to choose among agents and servers.
	agent           string
	agents, servers []string
	days            int
}

func termsFor(cfg *config.Config, agent string) terms {
	access := cfg.Deployment.ExternalAccess
	t := terms{agent: agent, days: access.TokenTTLDays}
	if agent == "" {
		t.agents = slices.DeleteFunc(slices.Sorted(maps.Keys(cfg.Agents)), func(name string) bool {
			return !cfg.Agents[name].ExternalAccess.MCP && !cfg.Agents[name].ExternalAccess.A2A
		})
		t.servers = access.Servers
	}
	return t
}

func (t terms) lifetimes() (options []ui.Option) {
	for _, days := range slices.Compact(slices.Sorted(slices.Values([]int{1, 7, 30, 90, 365, t.days}))) {
		options = append(options, ui.Option{Value: strconv.Itoa(days), Label: ui.Count(days, "day")})
	}
	return options
}

func (t *Tokens) mint(w http.ResponseWriter, r *http.Request) error {
	req, err := request(r)
	if err != nil {
		return err
	}
	minted, err := t.auth.MintToken(r.Context(), req)
	if err != nil {
		return err
	}
	if !web.IsHTMX(r) {
		http.SetCookie(w, handOver(r, minted.GetSecret()))
		return web.Redirect(w, r, mintedPath)
	}
	agent := r.FormValue("for")
	return web.Render(w, r, section(termsFor(t.config.Current(), agent), t.list(r, agent, origin(r)), minted))
}

func request(r *http.Request) (*authv1.MintTokenRequest, error) {
	reach := &callerv1.Reach{AllAgents: r.FormValue("all") != "", Agents: r.Form["agent"], Servers: r.Form["server"]}
	if agent := r.FormValue("for"); agent != "" {
		reach = &callerv1.Reach{Agents: []string{agent}}
	}
	switch named := len(reach.GetAgents()) > 0; {
	case named && reach.GetAllAgents():
		return nil, web.Refuse("Choose either every published agent, or some by name.")
	case !named && !reach.GetAllAgents() && len(reach.GetServers()) == 0:
		return nil, web.Refuse("Choose what the token reaches.")
	}
	req := &authv1.MintTokenRequest{Caller: web.Caller(r), Label: web.Text(r, "label"), Reach: reach}
	if text := web.Text(r, "days"); text != "" {
		days, err := strconv.ParseUint(text, 10, 16)
		if err != nil || days == 0 {
			return nil, web.Refuse("Choose after how many days the token ends.")
		}
		req.Ttl = durationpb.New(time.Duration(days) * 24 * time.Hour)
	}
	return req, nil
}

// handOver carries a new token across one redirect. Were it the answer to a
// browser's own POST, a reload would mint another.
func handOver(r *http.Request, secret string) *http.Cookie {
	return &http.Cookie{
		Name: "parley_minted", Value: secret, Path: mintedPath, HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: webrelay.From(r).GetSecure(),
	}
}

func showMinted(w http.ResponseWriter, r *http.Request) error {
	spent, secret := handOver(r, ""), ""
	if c, err := r.Cookie(spent.Name); err == nil {
		secret, spent.MaxAge = c.Value, -1
		http.SetCookie(w, spent)
	}
	return web.Render(w, r, mintedPage(secret))
}
