package rpc

import (
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

// The names of the services, as their certificates carry them.
const (
	Gateway   = "inbound-gateway"
	Runtime   = "agent-runtime"
	Registry  = "tool-registry"
	MCPHost   = "mcp-host"
	Outbound  = "a2a-outbound"
	Auth      = "auth"
	Vault     = "vault"
	Audit     = "audit"
	Config    = "config"
	Dashboard = "dashboard"
)

// assertion says which callers a service may claim to act for.
type assertion func(*callerv1.Caller) bool

func nobody(c *callerv1.Caller) bool { return c == nil }

func anybody(c *callerv1.Caller) bool {
	return c.GetKind() != callerv1.Kind_KIND_UNSPECIFIED && c.GetPrincipal() != ""
}

func outsider(c *callerv1.Caller) bool {
	return anybody(c) && caller.IsOutside(c) && len(c.GetVia()) == 0
}

func atADoor(c *callerv1.Caller) bool { return caller.IsAdmin(c) || outsider(c) }

func outsiderAtADoor(c *callerv1.Caller) bool { return caller.IsOutside(c) && atADoor(c) }

// grant lets the services in from call methods, for the callers that as admits.
type grant struct {
	from []string
	as   assertion
	// cli is the service to which the gateway hands the command line's calls of
	// these methods. Empty keeps them from the command line.
	cli     string
	methods []string
}

// forAdmins opens a service's methods to an administrator at the command line
// or the dashboard.
func forAdmins(service string, methods ...string) grant {
	return grant{from: []string{Gateway, Dashboard}, as: caller.IsAdmin, cli: service, methods: methods}
}

// forPeople opens methods to anyone who is signed in to the dashboard. The
// service itself holds a member to their agents.
func forPeople(methods ...string) grant {
	return grant{from: []string{Dashboard}, as: signedIn, methods: methods}
}

func signedIn(c *callerv1.Caller) bool { return caller.IsAdmin(c) || caller.IsMember(c) }

func byMethod(grants ...[]grant) map[string][]grant {
	table := map[string][]grant{}
	for _, g := range slices.Concat(grants...) {
		for _, method := range g.methods {
			table[method] = append(table[method], g)
		}
	}
	return table
}

// Route returns the service that answers a method for the command line, or ""
// if the command line may not call it.
func Route(method string) string {
	for _, g := range access[method] {
		if g.cli != "" {
			return g.cli
		}
	}
	return ""
}

func authorize(from, method string, as *callerv1.Caller) error {
	for _, g := range access[method] {
		if slices.Contains(g.from, from) && g.as(as) {
			return nil
		}
	}
	return status.Errorf(codes.PermissionDenied, "%s may not call %s for this caller", from, method)
}
