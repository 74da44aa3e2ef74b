package mcphost

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

const (
	bytesPerToken = 4
	// Past these, a server gets advice.
	costlyTokens = 10_000
	slowStart    = 10 * time.Second
)

func (a *admin) Diagnose(req *mcphostv1.DiagnoseRequest, stream mcphostv1.HostService_DiagnoseServer) error {
	servers, err := pickAll(a.fleet.view(req.GetProject()), req.GetNames())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	var examining sync.WaitGroup
	defer examining.Wait()
	defer cancel()
	reports := make(chan *mcphostv1.DiagnoseResponse, len(servers))
	for _, s := range servers {
		examining.Go(func() { reports <- s.examine(ctx) })
	}
	for range servers {
		if err := stream.Send(<-reports); err != nil {
			return err
		}
	}
	return nil
}

func pickAll(servers []*server, names []string) (picked []*server, err error) {
	if len(names) == 0 {
		return servers, nil
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		s, err := pick(servers, name)
		if err != nil {
			return nil, err
		}
		picked = append(picked, s)
	}
	return picked, nil
}

// examine has the server diagnosed wherever it runs.
func (s *server) examine(ctx context.Context) *mcphostv1.DiagnoseResponse {
	report, err := s.attend(ctx, &mcphostv1.Errand{Kind: &mcphostv1.Errand_Diagnose{Diagnose: &emptypb.Empty{}}})
	if err != nil {
		return &mcphostv1.DiagnoseResponse{Server: &mcphostv1.Server{Name: s.id.name, Project: s.id.project, State: failed, Error: message(err)}}
	}
	return report.GetDiagnosis()
}

func (s *server) diagnose(ctx context.Context) *mcphostv1.DiagnoseResponse {
	st, err := s.refresh(ctx)
	report := &mcphostv1.DiagnoseResponse{Server: s.describe(st), StartTook: durationpb.New(st.took), Stderr: s.log.latest.Load().end()}
	if err != nil && st.state == ready {
		report.Server.Error = clean(s.deps.Secrets.Mask, "it runs, but its tools cannot be listed: "+message(err))
	}
	if st.link != nil {
		report.Repairs = st.link.allRepairs(s.deps.Secrets.Mask)
	}
	size := 0
	for _, t := range st.tools() {
		size += len(t.GetName()) + len(t.GetDescription()) + len(t.GetInputSchema())
	}
	report.ToolTokens = uint32((size + bytesPerToken - 1) / bytesPerToken)
	report.Advice = s.advise(st, report)
	return report
}

func (s *server) advise(st *status, report *mcphostv1.DiagnoseResponse) (advice []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			advice = append(advice, fmt.Sprintf(format, args...))
		}
	}
	tools, broken := st.tools(), st.state != needsLogin && st.settings.fault == "" && report.GetServer().GetError() != ""
	reads := slices.ContainsFunc(tools, func(t *toolv1.Tool) bool { return t.GetEffect() == toolv1.Effect_EFFECT_READ })
	add(st.state == disabled, `remove "disabled" from its entry to use it`)
	add(st.settings.fault != "", "mend its entry; the change applies when the file is saved")
	add(st.state == needsLogin, "sign in with %s", s.command("login"))
	add(broken, "mend the cause above, with %s for more, and run %s", s.command("logs"), s.command("restart"))
	add(broken && st.settings.Sandbox != nil, "its sandbox must name the files that it runs from, and allow the network if it downloads them")
	add(st.state == ready && len(tools) == 0 && !hasResources(st) && !hasPrompts(st), "it offers nothing; check its arguments and credentials")
	add(len(tools) > 0 && !reads, `none of its tools is marked read-only, so each needs approval; name those that only read in "readOnly"`)
	add(report.GetToolTokens() > costlyTokens, "its tools are costly in every request; narrow them with an agent's tools or disabled_tools")
	add(st.state == ready && st.took > slowStart, "it is slow to start; if npx or uvx fetches it each time, install it and name it in \"command\"")
	return advice
}
