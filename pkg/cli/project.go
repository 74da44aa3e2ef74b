package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/configfile"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

var errNoProjects = errors.New("PARLEY_URL is set, and only a local Parley sees this machine's projects; unset it")

// project returns the trusted project that the current directory lies in, or "".
// On a terminal it offers to trust one that is not.
func (s *stack) project(ctx context.Context) (string, error) {
	folder := s.nearestProject()
	if folder == "" {
		return "", nil
	}
	review, err := configv1.NewConfigServiceClient(s).ReviewProject(ctx, &configv1.ReviewProjectRequest{Project: folder})
	switch {
	case status.Code(err) == codes.FailedPrecondition:
		note("warning: this project's servers are off: %s", rpc.Message(err))
		return "", nil
	case err != nil:
		return "", err
	case review.GetTrusted():
		warnOf(review)
		return folder, nil
	case canAsk():
		return s.offerTrust(ctx, folder, review)
	default:
		note("%s %s, so its servers are off; `parley mcp trust` accepts it.", configfile.ProjectFile(folder), standing(review))
		return "", nil
	}
}

// nearestProject is "" also where the current directory has been deleted.
func (s *stack) nearestProject() string {
	dir, err := s.currentDir()
	if err != nil {
		return ""
	}
	return configfile.FindProject(dir, s.home)
}

// currentDir has no links in it, so that a project has one name.
func (s *stack) currentDir() (string, error) {
	if s.home == "" {
		return "", errNoProjects
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func standing(review *configv1.ReviewProjectResponse) string {
	if review.GetChanged() {
		return "has changed since it was trusted"
	}
	return "is not trusted yet"
}

func (s *stack) offerTrust(ctx context.Context, folder string, review *configv1.ReviewProjectResponse) (string, error) {
	note("%s %s.", configfile.ProjectFile(folder), standing(review))
	if err := showReview(review); err != nil {
		return "", err
	}
	if !agrees(ctx, "Trust it?", false) {
		return "", ctx.Err()
	}
	return folder, s.trust(ctx, folder, review)
}

func (s *stack) trust(ctx context.Context, folder string, review *configv1.ReviewProjectResponse) error {
	_, err := configv1.NewConfigServiceClient(s).TrustProject(ctx, &configv1.TrustProjectRequest{Project: folder, Digest: review.GetDigest()})
	return s.edited(ctx, err)
}

func mcpTrustCommand() *cobra.Command {
	return &cobra.Command{
		Use: "trust", Short: "Accept this project's .parley/mcp.json as it now stands", Args: exactly(0),
		RunE: withStack(func(ctx context.Context, s *stack, _ []string) error {
			if s.home == "" {
				return errNoProjects
			}
			folder := s.nearestProject()
			if folder == "" {
				return errors.New("there is no .parley/mcp.json in this folder or above it; `parley mcp add --project` makes one")
			}
			review, err := configv1.NewConfigServiceClient(s).ReviewProject(ctx, &configv1.ReviewProjectRequest{Project: folder})
			if err != nil {
				return err
			}
			if err := showReview(review); err != nil {
				return err
			}
			if err = s.trust(ctx, folder, review); err == nil {
				note("Trusted %s, until it changes.", configfile.ProjectFile(folder))
			}
			return err
		}),
	}
}
