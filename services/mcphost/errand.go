package mcphost

import (
	"context"
	"errors"
	"fmt"
	"time"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
)

const (
	// An errand waits this long for a server that is between replicas.
	moveWithin = drainGrace + 10*time.Second
	// A holder that cannot be reached, or has not moved in yet, is tried again after this.
	handAgain = 25 * time.Millisecond
)

// errAway means that nothing was done, since the server is not held where it was sought.
var errAway = errors.New("no replica of mcp-host holds it, or the one that does cannot be reached")

// onProgress takes the progress of a call. Other errands have none.
type onProgress func(*toolv1.Progress)

// do has an errand done by whichever replica holds the server. It seeks again
// only while it knows that nothing was done.
func (s *server) do(ctx context.Context, errand *mcphostv1.Errand, progress onProgress) (*mcphostv1.Report, error) {
	var overdue <-chan time.Time
	for {
		st := s.current()
		report, err := s.offerTo(ctx, st, errand, progress)
		if !errors.Is(err, errAway) {
			return report, err
		}
		if overdue == nil {
			overdue = time.After(moveWithin)
		}
		select {
		case <-st.replaced:
		case <-time.After(handAgain):
		case <-overdue:
			return nil, mcpclient.NotSent(errAway)
		case <-ctx.Done():
			return nil, mcpclient.NotSent(fmt.Errorf("%w: %w", errAway, context.Cause(ctx)))
		}
	}
}

func (s *server) offerTo(ctx context.Context, st *status, errand *mcphostv1.Errand, progress onProgress) (*mcphostv1.Report, error) {
	switch {
	case !st.away:
		return s.perform(ctx, errand, progress)
	case st.holder != nil:
		return s.hand(ctx, st.holder, errand, progress)
	}
	return nil, errAway
}

// perform does an errand here. Its report is masked.
func (s *server) perform(ctx context.Context, errand *mcphostv1.Errand, progress onProgress) (report *mcphostv1.Report, err error) {
	switch kind := errand.GetKind().(type) {
	case *mcphostv1.Errand_Call:
		return s.call(ctx, kind.Call, progress)
	case *mcphostv1.Errand_Query:
		return s.query(ctx, kind.Query)
	case *mcphostv1.Errand_Abandon:
		if l := s.current().link; l != nil {
			l.session.Abandon(kind.Abandon)
		}
	case *mcphostv1.Errand_Restart:
		s.restart()
		report = &mcphostv1.Report{Server: s.describe(s.settled(ctx))}
	case *mcphostv1.Errand_Reload:
		report = &mcphostv1.Report{Text: clean(s.deps.Secrets.Mask, s.reload(ctx))}
	case *mcphostv1.Errand_Diagnose:
		report = &mcphostv1.Report{Diagnosis: s.diagnose(ctx)}
	case *mcphostv1.Errand_LogLines:
		report = &mcphostv1.Report{}
		report.Text, err = s.log.end(int(min(kind.LogLines, maxLogRead)))
	default:
		return nil, mcpclient.NotSent(errors.New("the replica that holds it runs an older Parley, which cannot do this"))
	}
	if s.current().away { // it left meanwhile, and these errands can be done twice
		return nil, errAway
	}
	return report, err
}
