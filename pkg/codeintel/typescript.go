package codeintel

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// TypeScript 7 has no tsserver.
const installTypeScript = "npm install -g typescript-language-server typescript@6"

// typeScriptSettings names the TypeScript that is installed with the server,
// which would otherwise run the workspace's own. Plugins are looked for only
// beside it.
func typeScriptSettings(l *launch) (any, error) {
	tsserver := findTSServer(l.program)
	if tsserver == "" {
		return nil, fmt.Errorf("no TypeScript is installed beside %s; install it with: %s", l.program, installTypeScript)
	}
	return object{
		"disableAutomaticTypingAcquisition": true,
		// The syntax server answers sooner, from one file alone.
		"tsserver": object{"path": tsserver, "useSyntaxServer": "never"},
	}, nil
}

func findTSServer(program string) string {
	for dir := resolved(program); dir != "/"; {
		dir = filepath.Dir(dir)
		tsserver := filepath.Join(dir, "node_modules", "typescript", "lib", "tsserver.js")
		if _, err := os.Stat(tsserver); err == nil {
			return tsserver
		}
	}
	return ""
}

// typeScriptDiagnostics asks tsserver itself. What the language server pushes
// comes in instalments, with no version and nothing to mark the last.
func typeScriptDiagnostics(ctx context.Context, s *server, d *document) (found []diagnostic, err error) {
	for _, kind := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var reply struct {
			Success bool `json:"success"`
			Body    []struct {
				Start    struct{ Line, Offset int } `json:"start"`
				Text     string                     `json:"text"`
				Category string                     `json:"category"`
			} `json:"body"`
		}
		params := object{"command": "typescript.tsserverRequest", "arguments": []any{kind, object{"file": d.uri}}}
		if err := s.call(ctx, "workspace/executeCommand", params, &reply); err != nil {
			return nil, err
		}
		if !reply.Success {
			return nil, errUnchecked
		}
		for _, b := range reply.Body {
			found = append(found, diagnostic{
				Range: span{Start: position{b.Start.Line - 1, b.Start.Offset - 1}}, Message: b.Text,
				Severity: slices.Index(severities, b.Category) + 1,
			})
		}
	}
	return found, nil
}
