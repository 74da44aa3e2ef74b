package inboundgateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const checkWithin = 2 * time.Second

// system reports on the whole deployment.
type system struct {
	systemv1.UnimplementedSystemServiceServer
	deps          service.Deps
	pages         *pages
	site          *door.Site
	started       time.Time
	listenProblem atomic.Pointer[error]
}

func (s *system) Status(ctx context.Context, req *systemv1.StatusRequest) (*systemv1.StatusResponse, error) {
	return s.status(ctx, req.GetCaller()), nil
}

func (s *system) GetAddress(context.Context, *systemv1.GetAddressRequest) (*systemv1.GetAddressResponse, error) {
	return &systemv1.GetAddressResponse{PublicUrl: s.site.PublicURL(), DashboardUrl: s.pages.url()}, nil
}

func (s *system) status(ctx context.Context, who *callerv1.Caller) *systemv1.StatusResponse {
	syncCtx, cancel := context.WithTimeout(ctx, checkWithin)
	defer cancel()
	synced, err := configv1.NewConfigServiceClient(s.deps.RPC.Conn(rpc.Config)).Sync(syncCtx, &configv1.SyncRequest{Caller: who})
	report := &systemv1.StatusResponse{Started: timestamppb.New(s.started), Services: s.check(ctx, s.deps.Services, synced.GetRevision())}
	report.PublicUrl, report.DashboardUrl = s.site.PublicURL(), s.pages.url()
	report.Problems = slices.Clone(s.deps.Config.Current().Problems)
	if err != nil {
		report.Problems = append(report.Problems, "changes to the configuration files may not be in force: "+rpc.Message(err))
	}
	if err := s.deps.Bus.Room(0); err != nil {
		report.Problems = append(report.Problems, err.Error())
	}
	for _, service := range report.GetServices() {
		if warning := service.GetWarning(); warning != "" && !slices.Contains(report.Problems, warning) {
			report.Problems = append(report.Problems, warning)
		}
	}
	if err := s.listenProblem.Load(); err != nil && *err != nil {
		report.Problems = append(report.Problems, "still listening as before: "+(*err).Error())
	}
	return report
}

// check asks services, all at once, whether they are ready and have revision.
func (s *system) check(ctx context.Context, names []string, revision uint64) []*systemv1.ServiceStatus {
	ctx, cancel := context.WithTimeout(ctx, checkWithin)
	defer cancel()
	statuses := make([]*systemv1.ServiceStatus, len(names))
	var checks sync.WaitGroup
	for i, name := range names {
		statuses[i] = &systemv1.ServiceStatus{Name: name}
		checks.Go(func() {
			resp, err := systemv1.NewHealthServiceClient(s.deps.RPC.Conn(name)).Check(ctx, &systemv1.CheckRequest{ConfigRevision: revision})
			if statuses[i].Warning = resp.GetWarning(); err != nil {
				statuses[i].Error = "not ready: " + rpc.Message(err)
			}
		})
	}
	checks.Wait()
	return statuses
}

// ready reports whether calls can be served, which they can without config and the dashboard.
func (s *system) ready(ctx context.Context) error {
	if !s.deps.Bus.NATS.IsConnected() {
		return errors.New("NATS is not ready")
	}
	needed := slices.DeleteFunc(slices.Clone(s.deps.Services), func(name string) bool { return name == rpc.Config || name == rpc.Dashboard })
	for _, status := range s.check(ctx, needed, 0) {
		if status.GetError() != "" {
			return fmt.Errorf("%s is not ready", status.GetName())
		}
	}
	return nil
}

func (s *system) serveReady(w http.ResponseWriter, r *http.Request) {
	err := s.ready(r.Context())
	if s.deps.Bus.Room(0) != nil {
		err = errors.New("the disk is full")
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
