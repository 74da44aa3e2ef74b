package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
)

// stack is a connection to a running Parley. The gateway fills in each
// request's caller from the token.
type stack struct {
	*grpc.ClientConn
	// home is empty for a stack named by PARLEY_URL, whose files are not ours.
	home   home.Dir
	status *systemv1.StatusResponse
}

// withStack runs a command against the stack, which it starts if need be. The
// configuration files are in force as they stand.
func withStack(run func(ctx context.Context, s *stack, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := connect(cmd.Context(), true)
		if err != nil {
			return err
		}
		defer s.Close()
		s.warn()
		return run(cmd.Context(), s, args)
	}
}

func (s *stack) warn() {
	for _, problem := range s.status.GetProblems() {
		note("warning: %s", problem)
	}
}

func connect(ctx context.Context, start bool) (*stack, error) {
	if address := os.Getenv("PARLEY_URL"); address != "" {
		token := os.Getenv("PARLEY_TOKEN")
		if token == "" {
			return nil, errors.New("PARLEY_URL is set, so set PARLEY_TOKEN too: the token is in that stack's data/owner.token")
		}
		return dial(ctx, address, token, "")
	}
	dir, err := home.Find()
	if err != nil {
		return nil, err
	}
	run, err := findRunning(ctx, dir)
	if errors.Is(err, errNotRunning) && start {
		if run, err = startDetached(ctx, dir); err == nil {
			note("Started Parley in the background, at %s. `parley down` stops it.", run.URL)
		}
	}
	if err != nil {
		return nil, err
	}
	return dialLocal(ctx, dir, run.URL)
}

func dialLocal(ctx context.Context, dir home.Dir, address string) (*stack, error) {
	token, err := os.ReadFile(dir.OwnerToken())
	if err != nil {
		return nil, fmt.Errorf("read the owner's token: %w; restarting Parley makes a new one", err)
	}
	return dial(ctx, address, string(token), dir)
}

func dial(ctx context.Context, address, token string, dir home.Dir) (*stack, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not an address such as http://127.0.0.1:7420", address)
	}
	creds, host := credentials.NewTLS(nil), u.Host
	if u.Scheme == "http" {
		creds = insecure.NewCredentials()
		if u.Port() == "" {
			host += ":80"
		}
	}
	conn, err := grpc.NewClient("passthrough:///"+host, grpc.WithTransportCredentials(creds),
		grpc.WithPerRPCCredentials(bearer(strings.TrimSpace(token))), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(rpc.MaxMessage)))
	if err != nil {
		return nil, err
	}
	s := &stack{ClientConn: conn, home: dir}
	if err = s.refresh(ctx); err == nil {
		return s, nil
	}
	_ = conn.Close()
	if status.Code(err) == codes.Unavailable {
		err = fmt.Errorf("Parley at %s is not available: %w", address, err)
	}
	return nil, err
}

// refresh returns once every service has the configuration as it now stands.
// A command that edits the configuration calls it before it reports success.
func (s *stack) refresh(ctx context.Context) (err error) {
	s.status, err = systemv1.NewSystemServiceClient(s).Status(ctx, &systemv1.StatusRequest{})
	return err
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
