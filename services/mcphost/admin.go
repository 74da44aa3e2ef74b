package mcphost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/confine"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/secret"
)

// reloadWithin is how long a reload waits for the slowest server.
const reloadWithin = 15 * time.Second

var plainWord = regexp.MustCompile(`^\w[\w.-]*$`)

// admin lets an administrator see and steer the servers.
type admin struct {
	mcphostv1.UnimplementedHostServiceServer
	fleet *fleet
	audit *auditlog.Writer
	mask  *secret.Mask
	level atomic.Pointer[confine.Level]
}

// serverRequest is a request about one server.
type serverRequest interface {
	GetProject() string
	GetName() string
}

func (a *admin) find(req serverRequest) (*server, error) {
	return pick(a.fleet.view(req.GetProject()), req.GetName())
}

func pick(servers []*server, name string) (*server, error) {
	if i := slices.IndexFunc(servers, func(s *server) bool { return s.id.name == name }); i >= 0 {
		return servers[i], nil
	}
	return nil, grpcstatus.Errorf(codes.NotFound, "there is no MCP server named %q; the servers are: %s", name, names(servers))
}

func (a *admin) ListServers(ctx context.Context, req *mcphostv1.ListServersRequest) (*mcphostv1.ListServersResponse, error) {
	resp := &mcphostv1.ListServersResponse{ConfinementWarning: a.confinementWarning(ctx)}
	for _, s := range a.fleet.survey(ctx, req.GetProject()) {
		resp.Servers = append(resp.Servers, s.describe(s.visible()))
	}
	return resp, nil
}

// confinementWarning probes the system when it is first asked.
func (a *admin) confinementWarning(ctx context.Context) string {
	if a.level.Load() == nil {
		level, err := confine.Probe(ctx)
		if err != nil {
			return "local MCP servers cannot be started: " + err.Error()
		}
		a.level.Store(&level)
	}
	return a.level.Load().Warning()
}

func (s *server) describe(st *status) *mcphostv1.Server {
	if st.described != nil {
		return st.described
	}
	seen := hintOf(st.catalog.GetHandshake())
	d := &mcphostv1.Server{
		Name: s.id.name, Project: s.id.project, State: st.state, Tools: uint32(len(st.tools())), Error: st.problem,
		Transport: "stdio", Revision: seen.Revision, Confinement: string(st.link.confinement()), Host: st.lease.Address(),
		SignedIn: st.link != nil && st.link.signIn != nil && st.link.signIn.HasToken(),
	}
	if st.settings.unusable() {
		d.Transport = ""
	} else if d.Error == "" && st.settings.fault != "" {
		d.Error = st.settings.fault + "; its last good entry stands"
	}
	if st.settings.URL != "" {
		d.Transport = cmp.Or(string(seen.Type), st.settings.Type, "http")
	}
	if st.settings.OAuth != nil {
		d.CallbackPort = uint32(st.settings.OAuth.CallbackPort)
	}
	return d
}

// command spells an `mcp` command about this server so that it can be pasted.
func (s *server) command(verb string) string {
	name := s.id.name
	if !plainWord.MatchString(name) {
		name = "-- '" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return "`parley mcp " + verb + " " + name + "`"
}

func (a *admin) Reload(ctx context.Context, req *mcphostv1.ReloadRequest) (*mcphostv1.ReloadResponse, error) {
	if err := a.audit.Write(ctx, auditlog.By(req.GetCaller(), "mcp.reload", req.GetProject())); err != nil {
		return nil, err
	}
	servers := a.fleet.view(req.GetProject())
	changes := make([]string, len(servers))
	var reloading sync.WaitGroup
	for i, s := range servers {
		reloading.Go(func() {
			report, err := s.do(ctx, &mcphostv1.Errand{Kind: &mcphostv1.Errand_Reload{Reload: &emptypb.Empty{}}}, nil)
			change := report.GetText()
			if err != nil {
				change = message(err)
			}
			if change != "" {
				changes[i] = clean(a.mask, s.id.name+": "+change)
			}
		})
	}
	reloading.Wait()
	return &mcphostv1.ReloadResponse{Changes: slices.DeleteFunc(changes, func(c string) bool { return c == "" })}, nil
}

// reload says what changed, or nothing.
func (s *server) reload(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, reloadWithin)
	defer cancel()
	before := s.current()
	after, err := s.refresh(ctx)
	switch {
	case err != nil:
		return "its tools could not be listed again, so the last list stands: " + message(err)
	case after.state == starting:
		return "still starting"
	case after.state == failed || after.state == needsLogin:
		return after.problem
	case after.state == disabled:
		return ""
	case before.state != ready && before.state != sleeping:
		return fmt.Sprintf("started, with %d tools", len(after.tools()))
	case before.offer.digest != after.offer.digest:
		return fmt.Sprintf("its tools changed; it had %d and has %d", len(before.tools()), len(after.tools()))
	}
	return ""
}

// refresh lists a running server's tools again, and starts any other.
func (s *server) refresh(ctx context.Context) (*status, error) {
	var err error
	if l := s.current().link; l != nil {
		if err = s.relist(ctx, l); err != nil {
			nudge(l.doubted)
		}
	} else {
		s.restart(sleeping, failed, needsLogin)
	}
	return s.settled(ctx), err
}

func (a *admin) Restart(ctx context.Context, req *mcphostv1.RestartRequest) (*mcphostv1.RestartResponse, error) {
	s, err := a.find(req)
	if err != nil {
		return nil, err
	}
	if err := a.audit.Write(ctx, auditlog.By(req.GetCaller(), "mcp.restart", s.id.name)); err != nil {
		return nil, err
	}
	server, err := s.startOver(ctx)
	return &mcphostv1.RestartResponse{Server: server}, err
}

// startOver restarts the server wherever it runs, and waits for the outcome.
func (s *server) startOver(ctx context.Context) (*mcphostv1.Server, error) {
	report, err := s.attend(ctx, &mcphostv1.Errand{Kind: &mcphostv1.Errand_Restart{Restart: &emptypb.Empty{}}})
	return report.GetServer(), err
}

func (a *admin) ReadLog(ctx context.Context, req *mcphostv1.ReadLogRequest) (*mcphostv1.ReadLogResponse, error) {
	s, err := a.find(req)
	if err != nil {
		return nil, err
	}
	report, err := s.attend(ctx, &mcphostv1.Errand{Kind: &mcphostv1.Errand_LogLines{LogLines: req.GetLines()}})
	return &mcphostv1.ReadLogResponse{Text: report.GetText()}, err
}

// attend is do for an administrator.
func (s *server) attend(ctx context.Context, errand *mcphostv1.Errand) (*mcphostv1.Report, error) {
	report, err := s.do(ctx, errand, nil)
	if errors.Is(err, errAway) {
		err = grpcstatus.Errorf(codes.Unavailable, "%s: %v; see `parley status`", s.id.name, err)
	}
	return report, err
}
