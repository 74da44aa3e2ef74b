package codeintel

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/confine"
)

// Positions are in UTF-16 units, the default, which every server knows.
const capabilities = `{
"window": {"workDoneProgress": true},
"workspace": {"configuration": true, "workspaceFolders": true, "didChangeWatchedFiles": {"dynamicRegistration": true}},
"textDocument": {
	"hover": {"contentFormat": ["markdown", "plaintext"]},
	"documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
	"publishDiagnostics": {"versionSupport": true},
	"diagnostic": {"dynamicRegistration": true}
},
"experimental": {"serverStatusNotification": true}}`

// server is a running language server.
type server struct {
	*conn
	lang    *language
	process *confine.Process
	log     *log
	news    *news

	// files is the workspace as the server knows it.
	files snapshot
	open  map[string]*document
	// version is the last that any document was given.
	version int
}

func start(ctx context.Context, l *launch, files snapshot) (s *server, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, l.StartTimeout, fmt.Errorf("it gave no answer within %v", l.StartTimeout))
	defer cancel()
	var settings any = object{}
	if l.settings != nil {
		if settings, err = l.settings(l); err != nil {
			return nil, err
		}
	}
	s = &server{lang: l.language, log: l.openLog(), files: files, open: map[string]*document{}}
	if s.process, err = confine.Start(ctx, l.child(s.log)); err != nil {
		s.log.close()
		return nil, fmt.Errorf("start %s: %w", l.command, err)
	}
	s.news = newNews(s.log, settings, l.loaded)
	s.conn = newConn(s.process.Stdout, s.process.Stdin, s.log, s.news.handle)
	if err = s.initialize(ctx, l.root, settings); err == nil {
		return s, nil
	}
	if s.stop(); errors.Is(err, errEnded) {
		return nil, s.obituary()
	}
	return nil, fmt.Errorf("start %s: %w%s", l.command, err, s.log.lastWords())
}

func (s *server) initialize(ctx context.Context, root string, settings any) error {
	var reply struct {
		Capabilities struct{ DiagnosticProvider any }
	}
	err := s.call(ctx, "initialize", object{
		// A confined server cannot see Parley's process, and would take it for dead.
		"processId": nil, "clientInfo": object{"name": "Parley"},
		"rootUri": uriOf(root), "workspaceFolders": []object{{"uri": uriOf(root), "name": filepath.Base(root)}},
		"capabilities": jsontext.Value(capabilities), "initializationOptions": settings,
	}, &reply)
	if err != nil {
		return err
	}
	if reply.Capabilities.DiagnosticProvider != nil {
		s.news.pulls.Store(true)
	}
	return s.notify(ctx, "initialized", object{})
}

func (s *server) stop() {
	s.out.Close()
	s.process.Stop()
	s.loops.Wait()
	s.log.close()
}

// obituary says how a stopped server ended.
func (s *server) obituary() error {
	words := s.log.lastWords()
	if s.lang.install != "" {
		words += "\nIf it is not installed properly: " + s.lang.install
	}
	return fmt.Errorf("%s ended (%s)%s", s.lang.command, s.process.Exit(), words)
}

func uriOf(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// pathOf is empty for what is not a file.
func pathOf(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		return filepath.Clean(u.Path)
	}
	return ""
}
