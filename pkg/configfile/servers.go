package configfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/document"
)

// ServerSections lists the keys under which hosts keep their servers, ours first.
func ServerSections() []string { return []string{"mcpServers", "servers"} }

// ServerFile is what an mcp.json holds.
type ServerFile struct {
	Servers map[string]config.Server
	// Faulty names the entries that cannot be used. They cost the others nothing.
	Faulty []string
	// Faults has the first problem of each of them.
	Faults map[string]string
	// Unreadable means that it is not known which servers the file meant.
	Unreadable bool
}

// Servers reads an mcp.json.
func Servers(data []byte, in Workspace) (ServerFile, Problems) {
	doc, err := document.Parse(document.JSONC, data)
	if err != nil {
		return ServerFile{Unreadable: true}, ProblemsOf(err)
	}
	d := newDecoder()
	all := d.serverEntries(doc.Root)
	if d.problems.Broken() {
		return ServerFile{Unreadable: true}, d.problems
	}
	file := ServerFile{Servers: map[string]config.Server{}, Faults: map[string]string{}}
	for _, entry := range d.members("", all) {
		if entry.Is(document.Null) {
			continue
		}
		server, problems := Server(entry, in)
		if d.problems = append(d.problems, problems...); problems.Broken() || d.faulty[join("", entry.Key)] {
			file.Faulty = append(file.Faulty, entry.Key)
			file.Faults[strings.ToValidUTF8(entry.Key, "\uFFFD")] = faultOf(problems)
		} else {
			file.Servers[entry.Key] = server
		}
	}
	return file, d.problems
}

func faultOf(entry Problems) string {
	if !entry.Broken() {
		return "mcp.json has more than one entry of this name"
	}
	return strings.ToValidUTF8(entry.Describe("mcp.json")[0], "\uFFFD")
}

// serverEntries gathers the entries of every section into one object.
func (d *decoder) serverEntries(root *document.Node) *document.Node {
	all := &document.Node{Kind: document.Object}
	if !root.Is(document.Object) && !root.Is(document.Null) {
		d.fail(root.Line, "", errors.New(`the file must hold { "mcpServers": { … } }`))
		return all
	}
	for _, n := range d.members("", root) {
		switch {
		case !slices.Contains(ServerSections(), n.Key):
			d.otherSetting(n)
		case n.Is(document.Object) || len(n.Children) == 0 && n.Text == "":
			all.Children = append(all.Children, n.Children...)
		default:
			d.fail(n.Line, n.Key, fmt.Errorf("must be a set of servers by name, not %v", n.Kind))
		}
	}
	return all
}

// otherSetting judges a key beside the servers. Other hosts keep their own settings there.
func (d *decoder) otherSetting(n *document.Node) {
	switch {
	case slices.Contains([]string{"$schema", "inputs", "globalShortcut", "preferences"}, n.Key), isComment(n.Key):
	case Suggest(n.Key, ServerSections()) != "":
		d.fail(n.Line, "", unknown("key", n.Key, ServerSections()))
	case n.Get("command") != nil || n.Get("url") != nil:
		d.warn(n.Line, n.Key, `looks like a server; move it inside "mcpServers" to use it`)
	default:
		d.warn(n.Line, n.Key, `is ignored; only "mcpServers" is read`)
	}
}
