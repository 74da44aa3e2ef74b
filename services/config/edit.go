package config

import (
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/configfile"
)

func brokenFile(path string, problems configfile.Problems) error {
	return status.Errorf(codes.FailedPrecondition, "%s; fix the file first", strings.Join(problems.Errors().Describe(path), "\n"))
}
