package mcphost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/yosida95/uritemplate/v3"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
)

// shelfPatience is how long one server may keep the others' listings waiting.
const shelfPatience = 10 * time.Second

// holding is what one server listed.
type holding struct {
	*mcphostv1.Report
	err error
}

// holdings asks all the servers at once.
func (sh shelf) holdings(ctx context.Context) []holding {
	if len(sh.servers) > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, shelfPatience, fmt.Errorf(`no answer within %v; name it in "server" to wait longer`, shelfPatience))
		defer cancel()
	}
	all := make([]holding, len(sh.servers))
	var asking sync.WaitGroup
	for i, s := range sh.servers {
		asking.Go(func() { all[i].Report, all[i].err = s.ask(ctx, &mcphostv1.Query{Kind: sh.listing}) })
	}
	asking.Wait()
	return all
}

// owner finds the one server with the best claim to a resource's URI or a prompt's name.
func (sh shelf) owner(ctx context.Context, key string) (*server, error) {
	if len(sh.servers) == 1 {
		return sh.servers[0], nil
	}
	var owners []*server
	var errs []error
	best := sameScheme
	for i, h := range sh.holdings(ctx) {
		if claim := h.claim(key); claim > best {
			owners, best = sh.servers[i:i+1:i+1], claim
		} else if claim == best {
			owners = append(owners, sh.servers[i])
		}
		if h.err != nil {
			errs = append(errs, fmt.Errorf("%s could not be asked: %w", sh.servers[i].id.name, h.err))
		}
	}
	switch len(owners) {
	case 0:
		missing := fmt.Errorf("no server lists the %s %q; name one in \"server\" to ask it anyway: %s", sh.kind, key, names(sh.servers))
		return nil, errors.Join(missing, errors.Join(errs...))
	case 1:
		return owners[0], nil
	}
	return nil, fmt.Errorf("the %s %q is ambiguous: more than one server has it; name one in \"server\": %s", sh.kind, key, names(owners))
}

// The claims that a server can have to a key, the weakest first. Tools often
// link to resources that are not listed.
const (
	noClaim = iota
	sameScheme
	fitsTemplate
	listsIt
)

func (h holding) claim(key string) int {
	scheme, _, isURI := strings.Cut(key, "://")
	switch {
	case slices.ContainsFunc(h.GetListed(), func(item *mcphostv1.Item) bool { return item.GetKey() == key }):
		return listsIt
	case slices.ContainsFunc(h.GetTemplates(), func(item *mcphostv1.Item) bool { return fits(item.GetKey(), key) }):
		return fitsTemplate
	case isURI && slices.ContainsFunc(slices.Concat(h.GetListed(), h.GetTemplates()), func(item *mcphostv1.Item) bool {
		return strings.HasPrefix(item.GetKey(), scheme+"://")
	}):
		return sameScheme
	}
	return noClaim
}

func fits(template, uri string) bool {
	t, err := uritemplate.New(template)
	return err == nil && t.Match(uri) != nil
}
