package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/workspace"
)

const (
	maxContext = 100
	maxWorkers = 8
	batchSize  = 32
	// The walk runs this many batches ahead of the answer. Each holds a folder open.
	batchesAhead = 64

	showContent = "content"
	showFiles   = "files_with_matches"
	showCount   = "count"
)

type grepArgs struct {
	Pattern        string `json:"pattern"`
	Path           string `json:"path,omitzero"`
	Glob           string `json:"glob,omitzero"`
	IgnoreCase     bool   `json:"ignore_case,omitzero"`
	Literal        bool   `json:"literal,omitzero"`
	Context        uint   `json:"context,omitzero"`
	Mode           string `json:"output_mode,omitzero"`
	Limit          uint   `json:"limit,omitzero"`
	IncludeIgnored bool   `json:"include_ignored,omitzero"`
}

func (a grepArgs) check() error {
	switch {
	case a.Context > maxContext:
		return fmt.Errorf("context is at most %d lines", maxContext)
	case !slices.Contains([]string{"", showContent, showFiles, showCount}, a.Mode):
		return fmt.Errorf("output_mode is %s, %s or %s", showContent, showFiles, showCount)
	case a.Glob != "":
		return checkGlob(a.Glob)
	}
	return nil
}

// grepping is one search: a walk hands batches of files to workers, and their
// results join the answer in the order of the walk.
type grepping struct {
	args    grepArgs
	pattern *pattern
	answer  *answer
	// Each batch goes to both.
	todo, inOrder chan *batch
	filling       *batch
	unreadable    int
}

// batch is files of one folder.
type batch struct {
	folder     *workspace.Folder
	names      []string
	results    []string
	unreadable int
	done       chan struct{}
}

func grep(ctx context.Context, ws *workspace.Workspace, args grepArgs) (*toolv1.Result, error) {
	p, badPattern := compile(args)
	starts, err := ws.Find(args.Path)
	if err = cmp.Or(badPattern, args.check(), err); err != nil {
		return nil, err
	}
	g := &grepping{args: args, pattern: p, answer: newAnswer(args.Limit)}
	for _, start := range starts {
		if err == nil && start.Info.IsDir() {
			err = g.tree(ctx, ws, start)
		} else if err == nil {
			err = g.file(ctx, start)
		}
	}
	return g.answer.result("No line matches.", g.unreadable, err)
}

func (g *grepping) file(ctx context.Context, p workspace.Path) error {
	file, err := p.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	s := g.newScanner()
	if err := s.scan(ctx, p.Name, file, p.Info.Size()); err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	return g.take(s.results)
}

func (g *grepping) take(results []string) error {
	for _, result := range results {
		if err := g.answer.add(result); err != nil {
			return err
		}
	}
	return nil
}

func (g *grepping) tree(ctx context.Context, ws *workspace.Workspace, start workspace.Path) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	g.todo, g.inOrder = make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	var running sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		running.Go(func() { g.work(ctx) })
	}
	running.Go(func() { g.collect(ctx, stop) })
	w := walk{includeIgnored: g.args.IncludeIgnored, depth: -1, visit: g.visitor(ws)}
	err := w.from(ctx, ws, start)
	g.flush()
	close(g.todo)
	close(g.inOrder)
	running.Wait()
	if err = cmp.Or(context.Cause(ctx), err); err == nil { // how far ahead the walk got is chance
		g.unreadable += w.unreadable
	}
	return err
}

func (g *grepping) visitor(ws *workspace.Workspace) func(*workspace.Folder, fs.DirEntry, string) error {
	glob, negated := strings.CutPrefix(cmp.Or(g.args.Glob, "*"), "!")
	if rest, absolute := strings.CutPrefix(glob, ws.Dir+"/"); absolute && !ws.Outside {
		glob = "/" + rest
	}
	wanted := filterOf(strings.TrimPrefix(glob, "./"), negated)
	return func(in *workspace.Folder, entry fs.DirEntry, path string) error {
		matches := slices.ContainsFunc(wanted, func(w wildcard) bool {
			return w.matches(path) || w.anchored && w.matches(in.Join(entry.Name()))
		})
		if entry.Type().IsRegular() && matches != negated {
			g.enqueue(in, entry.Name())
		}
		return nil
	}
}

func (g *grepping) enqueue(in *workspace.Folder, name string) {
	if b := g.filling; b == nil || b.folder != in || len(b.names) == batchSize {
		g.flush()
		in.Hold()
		g.filling = &batch{folder: in, done: make(chan struct{})}
	}
	g.filling.names = append(g.filling.names, name)
}

func (g *grepping) flush() {
	if g.filling != nil {
		g.inOrder <- g.filling
		g.todo <- g.filling
		g.filling = nil
	}
}

func (g *grepping) work(ctx context.Context) {
	s := g.newScanner()
	for b := range g.todo {
		for _, name := range b.names {
			if ctx.Err() != nil || s.full() {
				break
			}
			if err := s.scanEntry(ctx, b.folder, name); err != nil && !errors.Is(err, errBinary) {
				b.unreadable++
			}
		}
		b.results, s.results, s.size = s.results, nil, 0
		b.folder.Close()
		close(b.done)
	}
}

func (g *grepping) collect(ctx context.Context, stop context.CancelCauseFunc) {
	for b := range g.inOrder {
		if <-b.done; ctx.Err() != nil {
			continue
		}
		g.unreadable += b.unreadable
		if err := g.take(b.results); err != nil {
			stop(err)
		}
	}
}
