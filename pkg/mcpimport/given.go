package mcpimport

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
)

// Pasted converts the servers in the text of an mcp.json, or in its set of servers alone.
func Pasted(text []byte) ([]Server, error) {
	doc, err := document.Parse(document.JSONC, text)
	if err != nil {
		return nil, errors.New(configfile.ProblemsOf(err).Describe("mcp.json")[0])
	}
	root := doc.Root
	if root.Get("command").Is(document.String) || root.Get("url").Is(document.String) {
		return nil, errors.New(`the server has no name; write it as {"mcpServers": {"NAME": …}}`)
	}
	var servers []Server
	if all := cmp.Or(root.Get("mcpServers"), root.Get("servers"), root.Get("mcp", "servers"), root); all.Is(document.Object) {
		for _, entry := range all.Items() {
			servers = append(servers, Given(entry.Key, entry))
		}
	}
	if len(servers) == 0 {
		return nil, errors.New(`it holds no server; it should read {"mcpServers": {"NAME": {"command": …}}}`)
	}
	return servers, nil
}

// Given converts one entry.
func Given(name string, entry *document.Node) Server {
	entry.Key = name
	return convert(entry)
}

// AddSecret gives the server a variable or a header, by its section's key, whose
// value goes to the vault as it is, whatever it looks like.
func (s *Server) AddSecret(section, key, value string) {
	s.given = append(s.given, givenSecret{section, key, value})
}

type givenSecret struct{ section, key, value string }

// Literals returns the values that are written out in an entry and look like secrets.
func Literals(entry config.Server) (values []string) {
	text, _ := json.Marshal(entry) // it was read from JSON
	if doc, err := document.Parse(document.JSONC, text); err == nil {
		_, secrets := Server{entry: doc.Root}.Entry(1)
		for _, secret := range secrets {
			values = append(values, secret.Value)
		}
	}
	return values
}
