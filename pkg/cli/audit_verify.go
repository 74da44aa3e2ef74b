package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

type verdict struct {
	Intact      bool           `json:"intact"`
	Problems    []trailProblem `json:"problems"`
	Messages    uint64         `json:"messages"`
	Records     uint64         `json:"records"`
	Checkpoints uint64         `json:"checkpoints"`
	ExpiredUpTo uint64         `json:"expired_up_to"`
	SignedUpTo  uint64         `json:"signed_up_to"`
	Digest      []byte         `json:"digest"`
	PublicKey   []byte         `json:"public_key"`
}

type trailProblem struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Cause string `json:"cause"`
}

func auditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "verify", Short: "Check that no record was altered, removed or inserted", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := auditv1.NewAuditServiceClient(s).Verify(ctx, &auditv1.VerifyRequest{})
		if err != nil {
			return err
		}
		v := newVerdict(resp)
		if *asJSON {
			err = printJSON(v)
		} else {
			printVerdict(resp)
		}
		if err == nil && !v.Intact {
			err = errors.New("the audit trail is not intact; keep a copy of Parley's data folder as evidence, and see docs/audit.md")
		}
		return err
	})
	return cmd
}

func newVerdict(resp *auditv1.VerifyResponse) verdict {
	v := verdict{
		Intact: len(resp.GetProblems()) == 0, Messages: resp.GetMessages(), Records: resp.GetRecords(), Checkpoints: resp.GetCheckpoints(),
		ExpiredUpTo: resp.GetExpired(), SignedUpTo: resp.GetHead().GetSequence(), Digest: resp.GetHead().GetDigest(), PublicKey: resp.GetPublicKey(),
	}
	for _, p := range resp.GetProblems() {
		v.Problems = append(v.Problems, trailProblem{p.GetFirst(), p.GetLast(), p.GetCause()})
	}
	return v
}

func printVerdict(report *auditv1.VerifyResponse) {
	for _, line := range auditlog.Findings(report) {
		fmt.Println(printable(line))
	}
}
