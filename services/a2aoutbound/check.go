package a2aoutbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/config"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/a2aoutbound/peer"
)

const (
	maxCheckTime = 20 * time.Second
	// probeTask is an id that no remote has. It is a UUID, since some take nothing else.
	probeTask = "00000000-0000-4000-8000-000000000000"
)

// Error codes of JSON-RPC and A2A. An agent that keeps no tasks may answer with any of them.
const (
	taskNotFound   = -32001
	unsupported    = -32004
	methodNotFound = -32601
	invalidParams  = -32602
	internalError  = -32603
)

// checker answers `parley remote check`.
type checker struct {
	remotev1.UnimplementedRemoteServiceServer
	deps    service.Deps
	remotes *remotes
}

func (c *checker) Check(ctx context.Context, req *remotev1.CheckRequest) (*remotev1.CheckResponse, error) {
	cfg := c.deps.Config.Current()
	if cfg.Agents[req.GetAgent()] == nil {
		return nil, status.Errorf(codes.NotFound, "there is no agent %.80q; `parley agents list` shows them", req.GetAgent())
	}
	r, err := c.remotes.find(ctx, cfg, req.GetAgent(), req.GetName())
	if err != nil {
		return &remotev1.CheckResponse{Steps: []*remotev1.Step{{Name: "entry", Detail: c.deps.Secrets.Mask.Text(rpc.Message(err))}}}, nil
	}
	record := auditlog.By(req.GetCaller(), "remote.check", r.display())
	record.Agent = r.agent
	if err := c.deps.Audit.Write(ctx, record); err != nil {
		return nil, err
	}
	r.TimeoutSeconds = min(r.TimeoutSeconds, maxCheckTime.Seconds())
	ctx, cancel := context.WithTimeout(ctx, r.timeLimit())
	defer cancel()
	return &remotev1.CheckResponse{Steps: (&walk{remote: r}).steps(ctx)}, nil
}

// walk takes the steps of a call one by one. Each says what it found.
type walk struct {
	*remote
	found  *peer.Card
	client *peer.Client
}

func (w *walk) steps(ctx context.Context) (steps []*remotev1.Step) {
	for _, step := range []struct {
		name string
		take func(context.Context) (string, error)
	}{
		{"entry", w.entry}, {"address", w.address}, {"card", w.readCard}, {"endpoint", w.chooseEndpoint}, {"credential", w.signIn}, {"request", w.probe},
	} {
		detail, err := step.take(ctx)
		if err != nil {
			w.forget(err)
			return append(steps, &remotev1.Step{Name: step.name, Detail: w.cause(err)})
		}
		steps = append(steps, &remotev1.Step{Name: step.name, Ok: true, Detail: shorten(w.mask(detail), maxErrorChars)})
	}
	return steps
}

func (w *walk) entry(context.Context) (string, error) {
	detail := fmt.Sprintf("%s, auth %s", w.base, w.Auth)
	if w.AllowInsecureHTTP && !w.rules.AllowInsecureHTTP {
		detail += "; its allow_insecure_http is overruled by remote_agents.allow_insecure_http in config.yaml"
	}
	return detail, nil
}

func (w *walk) address(ctx context.Context) (string, error) {
	addrs, err := w.guard.Check(ctx, w.policy, w.base)
	return fmt.Sprintf("%s is %v, which the egress rules admit", w.base.Hostname(), addrs), err
}

func (w *walk) readCard(ctx context.Context) (detail string, err error) {
	w.cards.drop(w.cardKey)
	if w.found, err = w.card(ctx); err != nil {
		if strings.Contains(err.Error(), "x509:") {
			err = fmt.Errorf("%w; for a private CA, start Parley with SSL_CERT_FILE naming its certificate", err)
		}
		return "", err
	}
	return fmt.Sprintf("%q at %s; skills: %d", w.found.Name, w.found.Address, len(w.found.Skills)), nil
}

func (w *walk) chooseEndpoint(ctx context.Context) (string, error) {
	endpoint, err := w.endpoint(ctx, w.found)
	if err != nil {
		return "", err
	}
	return endpoint.String(), nil
}

func (w *walk) signIn(ctx context.Context) (detail string, err error) {
	w.client, err = w.connect(ctx)
	return map[string]string{
		config.AuthNone:   "none is sent",
		config.AuthBearer: "a bearer token is at hand",
		config.AuthAPIKey: "a key for the " + w.APIKeyHeader + " header is at hand",
		config.AuthOAuth2: "the token endpoint gave an access token",
	}[w.Auth], err
}

// probe asks for a task that does not exist: an agent that says so has let us in.
func (w *walk) probe(ctx context.Context) (string, error) {
	_, err := w.client.Get(ctx, probeTask)
	answer, answered := errors.AsType[*peer.RemoteError](err)
	switch {
	case peer.IsUnauthorized(err):
		return "", fmt.Errorf("the remote did not let us in; check the entry's auth and credential: %w", err)
	case err == nil, answered && (answer.Code == taskNotFound || answer.Code == http.StatusNotFound && w.client.Endpoint.IsREST()):
		return "the endpoint let us in and speaks A2A; no message was sent", nil
	case answered && slices.Contains([]int{methodNotFound, invalidParams, internalError, unsupported}, answer.Code):
		return fmt.Sprintf("the endpoint answers, but not that the task is unknown, so only a message will show whether it works: %v", err), nil
	}
	return "", err
}
