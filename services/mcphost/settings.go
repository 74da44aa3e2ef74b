package mcphost

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/mcpimport"
	"github.com/parley-agents/parley/pkg/secret"
)

// settings is a server's entry, with its references unexpanded.
type settings struct {
	config.Server
	// launch is a digest of the parts that only a restart can change.
	launch string
	// fault is what is wrong with the entry as the file now has it.
	fault string
}

// settingsOf covers a file's faulty entries too, so that they show as failed.
func settingsOf(file config.Project) map[string]*settings {
	all := map[string]*settings{}
	for name, entry := range file.Servers {
		all[name] = newSettings(entry)
	}
	for name, fault := range file.Faults {
		all[name] = newSettings(file.Servers[name])
		all[name].fault = fault
	}
	return all
}

// unusable reports whether the entry is faulty and has no good version to fall back on.
func (s *settings) unusable() bool { return s.fault != "" && s.Command == "" && s.URL == "" }

func newSettings(entry config.Server) *settings {
	launch := entry
	launch.Disabled, launch.ReadOnly = false, nil
	launch.StartTimeoutSeconds, launch.CallTimeoutSeconds, launch.IdleSeconds = 0, 0, 0
	data, _ := json.Marshal(launch, json.Deterministic(true)) // it was read from JSON
	return &settings{Server: entry, launch: digest.Of(string(data))}
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// timeLimit is the cause of a context that a setting ended.
type timeLimit struct {
	setting string
	limit   time.Duration
}

func (t timeLimit) Error() string {
	return fmt.Sprintf("timed out after %v; raise %q if it needs longer", t.limit, t.setting)
}

func (t timeLimit) apply(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, t.limit, t)
}

func (s *settings) startLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return timeLimit{"startTimeoutSeconds", seconds(s.StartTimeoutSeconds)}.apply(ctx)
}

func (s *settings) callLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return timeLimit{"callTimeoutSeconds", seconds(s.CallTimeoutSeconds)}.apply(ctx)
}

// expand returns the entry with its references resolved. From then on, a key
// that is written out in it stays out of errors and logs.
func (s *settings) expand(ctx context.Context, secrets *secret.Resolver) (config.Server, error) {
	for _, value := range mcpimport.Literals(s.Server) {
		secrets.Mask.AddDoubtful(value)
	}
	var errs []error
	entry := s.rewrite(func(value string) string {
		value, err := secrets.Expand(ctx, value)
		errs = append(errs, err)
		return value
	})
	return entry, errors.Join(errs...)
}

// names reports whether the entry refers to a secret in the vault.
func (s *settings) names(name string) (found bool) {
	s.rewrite(func(value string) string {
		found = found || slices.Contains(secret.VaultNames(value), name)
		return value
	})
	return found
}

// rewrite returns a copy of the entry with change applied to each value that
// may hold a reference.
func (s *settings) rewrite(change func(string) string) config.Server {
	list := func(values []string) (changed []string) {
		for _, value := range values {
			changed = append(changed, change(value))
		}
		return changed
	}
	table := func(values map[string]string) map[string]string {
		changed := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			changed[name] = change(values[name])
		}
		return changed
	}
	e := s.Server
	e.Command, e.Args, e.Env, e.Cwd = change(e.Command), list(e.Args), table(e.Env), change(e.Cwd)
	e.URL, e.Headers = change(e.URL), table(e.Headers)
	if e.Sandbox != nil {
		e.Sandbox = &config.Sandbox{Read: list(e.Sandbox.Read), Write: list(e.Sandbox.Write), Network: e.Sandbox.Network}
	}
	if e.OAuth != nil {
		o := *e.OAuth
		o.ClientID, o.ClientSecret, o.Scopes = change(o.ClientID), change(o.ClientSecret), list(o.Scopes)
		o.ClientMetadataURL, o.AuthorizationURL, o.TokenURL = change(o.ClientMetadataURL), change(o.AuthorizationURL), change(o.TokenURL)
		e.OAuth = &o
	}
	return e
}
