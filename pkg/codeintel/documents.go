package codeintel

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/parley-agents/parley/pkg/workspace"
)

const (
	maxSource = 4 << 20
	// Past this many changes at once, a restart is cheaper than telling them.
	maxChanges = 50
	maxOpen    = 100
)

// document is a file whose text the server takes from us, and not from the disk.
type document struct {
	path, name, uri string
	text            string
}

func (d *document) params() object { return object{"textDocument": object{"uri": d.uri}} }

func readSource(p workspace.Path) (*document, error) {
	data, err := p.Read(maxSource)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s is not UTF-8 text", p.Name)
	}
	return &document{path: p.Real, name: workspace.Display(p.Name), uri: uriOf(p.Real), text: strings.TrimPrefix(string(data), "\uFEFF")}, nil
}

func readNamed(ws *workspace.Workspace, name string) (*document, error) {
	p, err := ws.Resolve(name)
	if err != nil {
		return nil, err
	}
	return readSource(p)
}

// canFollow reports whether the server can be brought up to date without a restart.
func (s *server) canFollow(files snapshot) bool {
	changes := files.changesSince(s.files)
	for path, kind := range changes {
		if s.lang.id(path) == "" || kind != modified && !s.lang.inStep {
			return false
		}
	}
	return len(changes) <= maxChanges
}

// follow opens each file that changed, since a server may read the disk late or
// never, but must take in a text that it is sent before the next question.
func (s *server) follow(ctx context.Context, ws *workspace.Workspace, files snapshot) error {
	stale := map[string]bool{}
	var events []object
	for path, kind := range files.changesSince(s.files) {
		stale[path], events = true, append(events, object{"uri": uriOf(path), "type": kind})
	}
	crowded := len(s.open) > maxOpen
	for path := range s.open {
		// The scan passes over hidden folders.
		if _, scanned := files.stamps[path]; !scanned {
			stale[path] = true
		}
		if crowded {
			if err := s.close(ctx, path); err != nil {
				return err
			}
		}
	}
	for path := range stale {
		if err := s.refresh(ctx, ws, path); err != nil {
			return err
		}
	}
	if s.files = files; len(events) == 0 {
		return nil
	}
	return s.notify(ctx, "workspace/didChangeWatchedFiles", object{"changes": events})
}

func (s *server) refresh(ctx context.Context, ws *workspace.Workspace, path string) error {
	d, err := readNamed(ws, path)
	if err != nil || d.path != path {
		s.news.outdate(s.version + 1)
		return s.close(ctx, path)
	}
	return s.show(ctx, d)
}

// show tells the server d's text, unless it has it.
func (s *server) show(ctx context.Context, d *document) error {
	known := s.open[d.path]
	if known != nil && known.text == d.text {
		return nil
	}
	s.news.outdate(s.version + 1)
	if known != nil {
		return s.resend(ctx, d)
	}
	s.news.watch(d.path)
	return s.tell(ctx, d, "textDocument/didOpen", object{
		"textDocument": object{"uri": d.uri, "languageId": s.lang.id(d.path), "version": s.version + 1, "text": d.text},
	})
}

func (s *server) resend(ctx context.Context, d *document) error {
	return s.tell(ctx, d, "textDocument/didChange", object{
		"textDocument": object{"uri": d.uri, "version": s.version + 1}, "contentChanges": []object{{"text": d.text}},
		// Without this, clangd says nothing about a text that it has seen.
		"forceRebuild": true,
	})
}

// tell records d as known only once it is on its way.
func (s *server) tell(ctx context.Context, d *document, method string, params object) error {
	if err := s.notify(ctx, method, params); err != nil {
		return err
	}
	s.version++
	s.open[d.path] = d
	return nil
}

func (s *server) close(ctx context.Context, path string) error {
	d := s.open[path]
	if d == nil {
		return nil
	}
	delete(s.open, path)
	s.news.forget(path)
	return s.notify(ctx, "textDocument/didClose", d.params())
}
