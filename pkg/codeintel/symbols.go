package codeintel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/workspace"
)

// kinds are numbered from 1.
const kinds = `file module namespace package class method property field constructor enum interface function variable
	constant string number boolean array object key null enum-member struct event operator type-parameter`

// symbol is a DocumentSymbol, a SymbolInformation or a WorkspaceSymbol.
type symbol struct {
	Name, Detail   string
	Kind           int
	Location       location
	SelectionRange span
	Children       []symbol
}

func (s symbol) line() int { return cmp.Or(s.SelectionRange, s.Location.Range).Start.Line }

func (s symbol) label() string {
	kind := cmp.Or(lineAt(strings.Fields(kinds), s.Kind-1), "symbol")
	return excerpt(strings.Join(strings.Fields(kind+" "+s.Name+" "+s.Detail), " "))
}

type search struct {
	Path  string `json:"path,omitzero"`
	Query string `json:"query,omitzero"`
}

func (s *Servers) symbols(ctx context.Context, ws *workspace.Workspace, args search) (string, error) {
	if ws.Outside {
		return "", errStranger
	}
	p, err := ws.Resolve(args.Path)
	switch {
	case err != nil:
		return "", err
	case args.Path != "" && (p.Info == nil || !p.Info.IsDir()):
		return s.askAbout(ctx, ws, args.Path, args.outline)
	case args.Query == "":
		return "", errors.New("give a file's path for its outline, or a query to search for")
	}
	return s.searchFolder(ctx, ws, p.Real, args.Query)
}

func (a search) outline(ctx context.Context, v *view, d *document) (string, error) {
	var top []symbol
	if err := v.call(ctx, "textDocument/documentSymbol", d.params(), &top); err != nil {
		return "", err
	}
	return join(a.rows(d.name, "", top), v.lang.command+" found no symbols."), nil
}

func (a search) rows(name, indent string, symbols []symbol) (rows []string) {
	slices.SortStableFunc(symbols, func(a, b symbol) int { return cmp.Compare(a.line(), b.line()) })
	for _, s := range symbols {
		if matches(s.Name, a.Query) {
			rows = append(rows, fmt.Sprintf("%s:%d: %s%s", name, s.line()+1, indent, s.label()))
		}
		rows = append(rows, a.rows(name, indent+"  ", s.Children)...)
	}
	return rows
}

func matches(name, query string) bool {
	return strings.Contains(strings.ToLower(name), strings.ToLower(query))
}

// searchFolder asks the server of each language that dir has. Some know no
// project until a file is open, so each is shown the shallowest.
func (s *Servers) searchFolder(ctx context.Context, ws *workspace.Workspace, dir, query string) (string, error) {
	all, first := s.languages(), map[*language]string{}
	if _, err := walk(ctx, ws, dir, func(path string) {
		if l := all.of(path); l != nil && first[l] == "" {
			if _, err := readNamed(ws, path); err == nil {
				first[l] = path
			}
		}
	}); err != nil {
		return "", err
	}
	var answers, failures []string
	for _, l := range slices.DeleteFunc(all, func(l *language) bool { return first[l] == "" }) {
		if answer, err := s.ask(ctx, ws, l, first[l], findSymbols(dir, query)); err != nil {
			failures = append(failures, fmt.Sprintf("The %s files were not searched: %v", l.name, err))
		} else {
			answers = append(answers, answer)
		}
	}
	if len(answers) == 0 {
		return "", errors.New(join(failures, "no file there has a known language server; use grep"))
	}
	return strings.Join(append(answers, failures...), "\n"), nil
}

func findSymbols(dir, query string) question {
	return func(ctx context.Context, v *view, _ *document) (string, error) {
		var found []symbol
		if err := v.call(ctx, "workspace/symbol", object{"query": query}, &found); err != nil {
			return "", err
		}
		var places []place
		for _, s := range found {
			if p := s.Location.place(s.label()); inside(dir, p.path) {
				places = append(places, p)
			}
		}
		return v.list(places, v.lang.command+" found no symbols."), nil
	}
}
