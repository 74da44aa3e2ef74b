package codeintel

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
)

// language is how to run one server, and what it must be told.
type language struct {
	name    string
	command string
	args    []string
	install string
	// ids gives the protocol's name for the language of each extension.
	ids map[string]string
	// manifests are patterns for the names of files that shape a project.
	manifests []string

	// These keep the server from running the project's code. The workspace's own
	// environment outranks defaults, but not env.
	defaults, env map[string]string
	settings      func(*launch) (any, error)
	// unsafe are patterns for the project files that could undo settings.
	unsafe []string

	// inStep is set for a server that takes in a created or deleted file before
	// it answers the next question. Others are restarted.
	inStep bool
	// loaded is text in the notification by which a server tells that it knows the
	// whole project. Until then it would answer from the part that it has seen.
	loaded string
	// diagnose replaces the protocol's own ways to get diagnostics.
	diagnose diagnoser
}

type object = map[string]any

func fixed(settings object) func(*launch) (any, error) {
	return func(*launch) (any, error) { return settings, nil }
}

func builtIn() languages {
	return languages{{
		name: "go", command: "gopls", install: "go install golang.org/x/tools/gopls@latest",
		ids: map[string]string{".go": "go"}, manifests: []string{"go.mod", "go.sum", "go.work"},
		env:      map[string]string{"GOTOOLCHAIN": "local", "GOPROXY": "off", "GONOPROXY": "none", "GOSUMDB": "off", "GOPACKAGESDRIVER": "off"},
		settings: fixed(object{"pullDiagnostics": true, "symbolScope": "workspace", "symbolMatcher": "caseInsensitive", "linksInHover": false}),
		inStep:   true, diagnose: pullDiagnostics,
	}, {
		name: "typescript", command: "typescript-language-server", args: []string{"--stdio"}, install: installTypeScript,
		ids: map[string]string{
			".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact",
			".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact",
		},
		manifests: []string{"[jt]sconfig*.json", "package*.json", "pnpm-lock.yaml", "yarn.lock", "node_modules"},
		settings:  typeScriptSettings, diagnose: typeScriptDiagnostics,
	}, {
		name: "python", command: "pyright-langserver", args: []string{"--stdio"}, install: "npm install -g pyright",
		ids:       map[string]string{".py": "python", ".pyi": "python"},
		manifests: []string{"pyrightconfig.json", "pyproject.toml", "requirements*.txt", "*.lock"},
		env:       map[string]string{"PYTHONSAFEPATH": "1", "PYTHONPATH": ""},
		settings:  pythonSettings, loaded: " source file", diagnose: pullDiagnostics,
	}, {
		name: "rust", command: "rust-analyzer", install: "rustup component add rust-analyzer rust-src",
		ids: map[string]string{".rs": "rust"}, manifests: []string{"Cargo.toml", "Cargo.lock"},
		// These outrank a project's rust-toolchain.toml and .cargo/config.toml, which can name programs.
		defaults: map[string]string{"RUSTUP_TOOLCHAIN": "stable"},
		env: map[string]string{
			"RUSTUP_AUTO_INSTALL": "0", "CARGO_NET_OFFLINE": "true",
			"RUSTC": "rustc", "RUSTC_WRAPPER": "", "RUSTC_WORKSPACE_WRAPPER": "",
		},
		settings: fixed(object{
			"cargo": object{"buildScripts": object{"enable": false}}, "procMacro": object{"enable": false}, "checkOnSave": false,
			"workspace": object{"symbol": object{"search": object{"kind": "all_symbols"}}},
		}),
		unsafe: []string{"*rust-analyzer.toml", "*rust-project.json"}, loaded: `"quiescent":true`,
	}, {
		name: "c", command: "clangd", install: "apt install clangd (or brew install llvm)",
		ids:       map[string]string{".c": "c", ".h": "cpp", ".cc": "cpp", ".cpp": "cpp", ".cxx": "cpp", ".hh": "cpp", ".hpp": "cpp"},
		manifests: []string{"compile_commands.json", "compile_flags.txt", ".clangd"},
	}}
}

// pythonSettings shows the server the packages of a virtual environment in the
// workspace, whose interpreter it may not run.
func pythonSettings(l *launch) (any, error) {
	packages, _ := fs.Glob(os.DirFS(l.root), "*venv/lib/python*/site-packages")
	return object{"python": object{"analysis": object{"extraPaths": packages, "autoSearchPaths": true}}}, nil
}

// languages is in order of precedence.
type languages []*language

// withConfigured puts the setting first. An entry with a built-in name keeps
// whatever of that language it does not replace, its precautions included.
func withConfigured(configured map[string]config.LanguageServer) (all languages) {
	rest := builtIn()
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		lang := &language{name: name}
		if i := slices.IndexFunc(rest, func(l *language) bool { return l.name == name }); i >= 0 {
			lang = rest[i]
			rest = slices.Delete(rest, i, i+1)
		}
		lang.configure(configured[name])
		all = append(all, lang)
	}
	return append(all, rest...)
}

func (l *language) configure(c config.LanguageServer) {
	if c.Command != "" && filepath.Base(c.Command) != l.command {
		// It is another program, with other habits.
		l.args, l.install, l.inStep, l.loaded, l.diagnose = nil, "", false, "", nil
	}
	l.command = cmp.Or(c.Command, l.command)
	if len(c.Args) > 0 {
		l.args = c.Args
	}
	if len(c.Extensions) > 0 {
		known := l.ids
		l.ids = map[string]string{}
		for _, ext := range c.Extensions {
			ext = "." + strings.ToLower(strings.TrimLeft(ext, "*."))
			l.ids[ext] = cmp.Or(c.LanguageID, known[ext], l.name)
		}
	}
}

func (all languages) of(path string) *language {
	for _, l := range all {
		if l.id(path) != "" {
			return l
		}
	}
	return nil
}

// id is empty for a file of another language.
func (l *language) id(path string) string { return l.ids[strings.ToLower(filepath.Ext(path))] }

func named(path string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, filepath.Base(path))
		return matched
	})
}
