// Package codeintel answers questions about a workspace's code through
// language servers, which it starts on demand, confines and puts to sleep.
//
// An answer is about the files as they are on disk when it is asked. The tools
// count as reads, so a built-in server is set up to run none of a project's
// code and to download nothing.
package codeintel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/workspace"
)

// Options configures Servers. Every field may be left out.
type Options struct {
	// Configured returns the language_servers setting of the moment.
	Configured func() map[string]config.LanguageServer
	// LogDir receives a log for each language and workspace.
	LogDir string

	// StartTimeout bounds a server's handshake, and CallTimeout a question.
	StartTimeout, CallTimeout time.Duration
	// Idle is how long an unused server is kept.
	Idle       time.Duration
	MaxServers int
}

// Servers owns the language servers of any number of workspaces.
type Servers struct {
	options Options
	pool    *pool
}

// New starts nothing. The program must have called confine.Main.
func New(o Options) *Servers {
	if o.Configured == nil {
		o.Configured = func() map[string]config.LanguageServer { return nil }
	}
	o.StartTimeout, o.CallTimeout = cmp.Or(o.StartTimeout, time.Minute), cmp.Or(o.CallTimeout, time.Minute)
	return &Servers{options: o, pool: newPool(cmp.Or(o.MaxServers, 8), cmp.Or(o.Idle, 10*time.Minute))}
}

// Close ends every call and server, and waits for them.
func (s *Servers) Close() { s.pool.close() }

// A language server reads whatever a source file includes, wherever it lies.
var errStranger = errors.New("the code tools are not offered to outside callers; use grep and read_file")

// question asks a server that is up to date, with d open.
type question func(ctx context.Context, v *view, d *document) (string, error)

// askAbout puts q to the server for the file that a model named.
func (s *Servers) askAbout(ctx context.Context, ws *workspace.Workspace, name string, q question) (string, error) {
	if ws.Outside {
		return "", errStranger
	}
	path, err := ws.Resolve(name)
	if err != nil {
		return "", err
	}
	if _, err := readSource(path); err != nil {
		return "", err
	}
	lang := s.languages().of(path.Name)
	if lang == nil {
		return "", fmt.Errorf("no language server is known for %s; name one under language_servers in config.yaml, or use grep", path.Name)
	}
	return s.ask(ctx, ws, lang, path.Real, q)
}

func (s *Servers) languages() languages { return withConfigured(s.options.Configured()) }

func (s *Servers) ask(ctx context.Context, ws *workspace.Workspace, lang *language, path string, q question) (answer string, err error) {
	l, err := prepare(lang, ws, s.options)
	if err != nil {
		return "", err
	}
	err = s.pool.with(ctx, l.key(), func(ctx context.Context, sup *supervisor) error {
		return sup.run(ctx, l, func(ctx context.Context, server *server) (err error) {
			answer, err = (&view{server: server, ws: ws}).answer(ctx, path, q)
			return err
		})
	})
	return answer, err
}
