package auth

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

const (
	day      = 24 * time.Hour
	maxDays  = 36_500
	maxLabel = 64
)

// A label has no colon, since it is a part of thread names: mcp::<label>::<thread>.
var validLabel = regexp.MustCompile(`^[\pL\pN]([\pL\pM\pN ._@'()+-]*[\pL\pM\pN._)+-])?$`)

func checkLabel(label string) error {
	if len([]rune(label)) > maxLabel || !validLabel.MatchString(label) {
		return status.Errorf(codes.InvalidArgument,
			"the label %.80q will not do: use up to %d letters, digits, spaces and . _ - + @ ' ( ), starting with a letter or digit", label, maxLabel)
	}
	return nil
}

func checkReach(cfg *config.Config, reach *callerv1.Reach) error {
	switch named := len(reach.GetAgents()) > 0; {
	case named && reach.GetAllAgents():
		return status.Error(codes.InvalidArgument, "give --agent or --all-agents, not both")
	case !named && !reach.GetAllAgents() && len(reach.GetServers()) == 0:
		return status.Error(codes.InvalidArgument, "say what the token reaches: --agent NAME or --all-agents")
	}
	return cmp.Or(checkKnown("agent", reach.GetAgents(), cfg.Agents), checkKnown("MCP server", reach.GetServers(), cfg.Servers))
}

func checkKnown[T any](kind string, names []string, known map[string]T) error {
	for _, name := range names {
		if _, ok := known[name]; !ok {
			return status.Errorf(codes.InvalidArgument, "there is no %s %.80q; the configuration has %s",
				kind, name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(known)), ", "), "none"))
		}
	}
	return nil
}

func lifetime(cfg *config.Config, asked *durationpb.Duration) (time.Duration, error) {
	ttl := time.Duration(min(cfg.Deployment.ExternalAccess.TokenTTLDays, maxDays)) * day
	if asked != nil {
		ttl = asked.AsDuration()
	}
	if ttl <= 0 || ttl > maxDays*day {
		return 0, status.Errorf(codes.InvalidArgument, "a token lives longer than 0 and at most %d days; give a --ttl such as 24h or 30d", maxDays)
	}
	return ttl, nil
}
