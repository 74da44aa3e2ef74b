package mcpimport

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
)

// maxSource is generous because Claude Code keeps its history in the same file.
const maxSource = 64 << 20

// Server is one server of a source, in Parley's spelling.
type Server struct {
	Name string
	// Notes says what could not be carried over.
	Notes []string
	// Err says why the server cannot be imported.
	Err   error
	entry *document.Node
	given []givenSecret
}

// Read converts the source's servers.
func (s Source) Read() ([]Server, error) {
	root, err := s.parse()
	if err != nil {
		return nil, errors.New(configfile.ProblemsOf(err).Describe(s.File)[0])
	}
	var servers []Server
	for _, entry := range root.Get(s.section...).Items() {
		switch {
		case entry.Is(document.Null):
			continue
		case !entry.Is(document.Object):
		case s.Host == codex:
			fromCodex(entry)
		case s.Host == gemini:
			fromGemini(entry, root.Get("mcp"))
		case s.Host == claudeCode:
			fromClaudeCode(entry, root.Get("projects", s.Project))
		}
		servers = append(servers, convert(entry))
	}
	return servers, nil
}

func (s Source) parse() (*document.Node, error) {
	data, err := configfile.Read(s.File, maxSource)
	if err == nil && s.Host == codex {
		data, err = tomlToJSON(data)
	}
	if err != nil {
		return nil, err
	}
	doc, err := document.Parse(document.JSONC, data)
	if err != nil {
		return nil, err
	}
	return doc.Root, nil
}

func tomlToJSON(data []byte) ([]byte, error) {
	text, err := document.Decode(data)
	if err != nil {
		return nil, err
	}
	var file struct {
		Servers map[string]any `toml:"mcp_servers" json:"mcp_servers"`
	}
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		syntax := &document.SyntaxError{Message: "this is not valid TOML"} // the library's message may quote a value
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			syntax.Line, _ = at.Position()
		}
		return nil, syntax
	}
	return json.Marshal(file, json.Deterministic(true))
}

// convert reads an entry twice: the first reading takes out what Parley cannot
// apply. If that was a restriction, the server comes in switched off.
func convert(entry *document.Node) Server {
	server := Server{Name: entry.Key, entry: entry}
	_, first := configfile.Server(entry, configfile.Workspace{})
	if _, second := configfile.Server(entry, configfile.Workspace{}); second.Broken() {
		server.Err = second.Errors()[0]
		return server
	}
	for _, problem := range first {
		server.Notes = append(server.Notes, problem.Error())
	}
	if first.Broken() {
		entry.Put("disabled", document.Flag(true))
		server.Notes = append(server.Notes, `it is disabled until you take "disabled" out of its entry`)
	}
	return server
}
