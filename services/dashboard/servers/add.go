package servers

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/parley-agents/parley/pkg/document"
	"github.com/parley-agents/parley/pkg/mcpimport"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// The ways to add a server.
const (
	byCommand = "command"
	byURL     = "url"
	byPaste   = "paste"
)

const maxPasted = 100

var (
	quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	word   = regexp.MustCompile(`(?:[^\s"']|` + quoted.String() + `)+`)
)

func (p *pages) add(w http.ResponseWriter, r *http.Request) error {
	ctx, who := r.Context(), web.Caller(r)
	servers, err := serversIn(r)
	if err != nil {
		return web.Refuse("Nothing was added: %v.", err)
	}
	importer, err := mcpimport.NewImporterFor(ctx, who, p.node.Conn(rpc.Config), p.node.Conn(rpc.Vault))
	if err != nil {
		return err
	}
	var lines []string
	complete := true
	for _, s := range servers {
		result := importer.Import(ctx, mcpimport.Source{}, s)
		lines, complete = append(lines, account(result)), complete && (result.Outcome == mcpimport.Added || result.Outcome == mcpimport.Present)
	}
	switch err := p.config.Settle(ctx, who, nil); {
	case err != nil:
		return err
	case !complete:
		return web.Refuse("%s", strings.Join(lines, "\n"))
	case len(servers) == 1:
		return web.Done(w, r, pathOf(servers[0].Name), lines[0])
	}
	return web.Done(w, r, root, fmt.Sprintf("%.600s", strings.Join(lines, " ")))
}

func account(result mcpimport.Result) string {
	notes := strings.Join(result.Notes, "; ")
	switch result.Outcome {
	case mcpimport.Failed:
		return fmt.Sprintf("%s was not added: %s.", result.Name, notes)
	case mcpimport.NameTaken:
		return fmt.Sprintf("A different server is called %s; remove that one, or choose another name.", result.Name)
	case mcpimport.Present:
		return result.Name + " is there already, and keeps the secrets that it had."
	}
	text := "Added " + result.Name + "."
	if len(result.Secrets) > 0 {
		text += " In the vault: " + strings.Join(result.Secrets, ", ") + "."
	}
	if notes != "" {
		text += fmt.Sprintf(" Note: %.300s.", notes)
	}
	return text
}

// serversIn fails unless every server of the form can be used.
func serversIn(r *http.Request) (servers []mcpimport.Server, err error) {
	if r.FormValue("by") == byPaste {
		servers, err = mcpimport.Pasted([]byte(web.Text(r, "json")))
	} else {
		servers = make([]mcpimport.Server, 1)
		servers[0], err = typedServer(r)
	}
	if len(servers) > maxPasted {
		return nil, fmt.Errorf("it holds %d servers; paste at most %d at a time", len(servers), maxPasted)
	}
	for _, s := range servers {
		err = errors.Join(err, s.Err)
	}
	return servers, err
}

func typedServer(r *http.Request) (s mcpimport.Server, err error) {
	entry, section, separator := &document.Node{Kind: document.Object}, "env", "="
	if r.FormValue("by") == byURL {
		section, separator = "headers", ":"
		entry.Put("url", document.Text(web.Text(r, "url")))
	} else if err := putCommand(entry, web.Text(r, "command")); err != nil {
		return s, err
	}
	plain, plainErr := pairs(web.Text(r, "plain"), separator)
	secrets, secretsErr := pairs(web.Text(r, "secrets"), separator)
	if err := errors.Join(plainErr, secretsErr); err != nil {
		return s, err
	}
	for _, pair := range plain {
		entry.Section(section).Put(pair[0], document.Text(pair[1]))
	}
	s = mcpimport.Given(web.Text(r, "name"), entry)
	for _, pair := range secrets {
		s.AddSecret(section, pair[0], pair[1])
	}
	return s, nil
}

// putCommand splits a line at its spaces. Quotes keep words together, and nothing else is special.
func putCommand(entry *document.Node, line string) error {
	if strings.TrimSpace(word.ReplaceAllString(line, "")) != "" {
		return errors.New("the command has a quote that is not closed")
	}
	words := word.FindAllString(line, -1)
	for i, w := range words {
		words[i] = quoted.ReplaceAllStringFunc(w, func(q string) string { return q[1 : len(q)-1] })
	}
	if len(words) > 0 {
		entry.Put("command", document.Text(words[0]))
	}
	if len(words) > 1 {
		entry.Put("args", document.Texts(words[1:]))
	}
	return nil
}

// pairs reads a name and a value from each line. Its error quotes none of them.
func pairs(text, separator string) (all [][2]string, err error) {
	for i, line := range strings.Split(text, "\n") {
		name, value, found := strings.Cut(line, separator)
		if found {
			all = append(all, [2]string{strings.TrimSpace(name), strings.TrimSpace(value)})
		} else if strings.TrimSpace(line) != "" {
			return nil, fmt.Errorf("line %d of a list has no %q between a name and its value", i+1, separator)
		}
	}
	return all, nil
}
