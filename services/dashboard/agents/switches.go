package agents

import (
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
)

// toolLists reads an agent's tools and disabled_tools as one switch for each MCP
// server. A switch adds and removes only its server's own glob, mcp__<server>_*.
// It goes by the globs and not by the catalog, so it holds for a server that is
// down, and for the tools that a server gains later.
type toolLists struct {
	tools, disabled []string
	servers         []string
}

func prefixOf(server string) string { return config.ToolName(server, "") }

func globOf(server string) string { return prefixOf(server) + "*" }

// covers reports whether one of the globs takes in any tool that a server could have.
func covers(globs []string, server string) bool {
	return config.Matches(globs, prefixOf(server)+"\x01")
}

// touches reports whether one of the globs may match a tool of the server.
func (l toolLists) touches(globs []string, server string) bool {
	prefix := prefixOf(server)
	return slices.ContainsFunc(globs, func(glob string) bool {
		if i := strings.IndexAny(glob, `*?[\`); i >= 0 && strings.HasPrefix(prefix, glob[:i]) {
			return true
		}
		return strings.HasPrefix(glob, prefix) && !slices.ContainsFunc(l.servers, func(other string) bool {
			longer := prefixOf(other)
			return len(longer) > len(prefix) && strings.HasPrefix(glob, longer)
		})
	})
}

func (l toolLists) uses(server string) bool {
	return l.touches(l.tools, server) && !covers(l.disabled, server)
}

func (l toolLists) usesAll(server string) bool {
	return covers(l.tools, server) && !l.touches(l.disabled, server)
}

func (l toolLists) with(server string, on bool) toolLists {
	glob := globOf(server)
	without := func(globs []string) []string {
		return slices.DeleteFunc(slices.Clone(globs), func(g string) bool { return g == glob })
	}
	switch {
	case on == l.uses(server):
	case on:
		if l.disabled = without(l.disabled); !l.touches(l.tools, server) {
			l.tools = append(slices.Clip(l.tools), glob)
		}
	case l.touches(without(l.tools), server):
		l.disabled = append(slices.Clip(l.disabled), glob)
	default:
		l.tools = without(l.tools)
	}
	return l
}

// switched returns the lists with some servers turned on or off. It refuses if a
// hand-written glob is in the way, or if another server would change with them.
func (l toolLists) switched(turns map[string]bool) (toolLists, error) {
	next := l
	for _, server := range l.servers {
		if on, turned := turns[server]; turned {
			next = next.with(server, on)
		}
	}
	for _, server := range l.servers {
		switch on, turned := turns[server]; {
		case turned && next.uses(server) != on:
			return l, status.Errorf(codes.InvalidArgument, "a wider pattern decides about the server %s; change it under Patterns", server)
		case !turned && (next.uses(server) != l.uses(server) || next.usesAll(server) != l.usesAll(server)):
			return l, status.Errorf(codes.InvalidArgument,
				"this would switch the server %s too, whose tools' names start the same way; name the tools that you mean under Patterns", server)
		}
	}
	return next, nil
}
