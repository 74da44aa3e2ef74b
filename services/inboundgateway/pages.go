package inboundgateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	webv1 "github.com/parley-agents/parley/pkg/gen/parley/web/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

// pages routes to the HTTP handlers of auth and the dashboard, and keeps the
// dashboard's own listener, if it has one.
type pages struct {
	deps            service.Deps
	site            *door.Site
	auth, dashboard *webrelay.Relay
	apart           atomic.Pointer[apart]
	// draining ends the event streams, which would otherwise hold a shutdown up.
	draining context.Context
	drain    context.CancelFunc
}

// apart is the listener that dashboard.listen asks for.
type apart struct {
	address, url string
	listener     net.Listener
}

func newPages(deps service.Deps, site *door.Site) *pages {
	p := &pages{
		deps: deps, site: site,
		auth: webrelay.To(rpc.Auth, deps.RPC.Conn(rpc.Auth)), dashboard: webrelay.To(rpc.Dashboard, deps.RPC.Conn(rpc.Dashboard)),
	}
	p.apart.Store(&apart{})
	p.draining, p.drain = context.WithCancel(context.Background())
	return p
}

// mount claims all that the doors leave of the public address.
func (p *pages) mount(routes *http.ServeMux) {
	toAuth := func(w http.ResponseWriter, r *http.Request) { p.relay(p.auth, w, r, false) }
	toDashboard := func(w http.ResponseWriter, r *http.Request) { p.relay(p.dashboard, w, r, false) }
	for _, path := range []string{"/oauth/", "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"} {
		routes.HandleFunc(path, toAuth)
	}
	for _, path := range []string{"/assets/", "/signin", "/signout", "/welcome/", "/link/", "/oauth/consent", "/oauth/consent/"} {
		routes.HandleFunc(path, toDashboard)
	}
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/api/") || strings.HasPrefix(r.URL.Path, "/.well-known/"):
			http.NotFound(w, r)
		case p.deps.Config.Current().Deployment.Dashboard.Listen != "":
			http.Error(w, "Parley's dashboard is at another address, which `parley status` shows.", http.StatusNotFound)
		default:
			toDashboard(w, r)
		}
	})
}

// ServeHTTP answers on the dashboard's own listener.
func (p *pages) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.relay(p.dashboard, w, r, true) }

func (p *pages) relay(to *webrelay.Relay, w http.ResponseWriter, r *http.Request, private bool) {
	host, ours := p.site.Host(r)
	if !ours && (!private || !p.namesPrivately(host)) {
		http.Error(w, door.ForeignHost, http.StatusForbidden)
		return
	}
	if r.Header.Get("Accept") == "text/event-stream" {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(p.draining, cancel)()
		r = r.WithContext(ctx)
	}
	public := p.site.PublicURL()
	to.Serve(w, r, host, &webv1.Origin{
		ClientIp: p.site.ClientIP(r).String(), PublicUrl: public, DashboardUrl: p.url(),
		Secure: r.TLS != nil || !private && public == "https://"+host || p.site.Forwarded(r, "X-Forwarded-Proto") == "https",
	})
}

// namesPrivately admits an address, which no web page can point elsewhere, and
// the name in dashboard.listen.
func (p *pages) namesPrivately(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	_, err := netip.ParseAddr(name)
	return err == nil || strings.EqualFold(name, (&url.URL{Host: p.apart.Load().address}).Hostname())
}

// url is where people find the dashboard.
func (p *pages) url() string { return cmp.Or(p.apart.Load().url, p.site.PublicURL()) }

// bind makes the dashboard's own listener agree with address. On an error the old one stays.
func (p *pages) bind(ctx context.Context, address string, server *http.Server, work *sync.WaitGroup) error {
	old, next := p.apart.Load(), &apart{address: address}
	if address == old.address {
		return nil
	}
	if address != "" {
		listener, err := bindTCP(ctx, p.deps, address)
		if err != nil {
			return fmt.Errorf("%w; choose another address with `dashboard.listen` in config.yaml", err)
		}
		next.listener, next.url = listener, localURL("http", listener)
		work.Go(func() { accept(server, listener, p.deps) })
	}
	if p.apart.Store(next); old.listener != nil {
		_ = old.listener.Close()
	}
	return nil
}

func accept(server *http.Server, listener net.Listener, deps service.Deps) {
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
		deps.Log.Error("stopped listening", "address", listener.Addr(), "error", err)
	}
}
