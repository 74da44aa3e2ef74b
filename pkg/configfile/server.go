package configfile

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/document"
)

const (
	maxServerName = 128
	maxSeconds    = 365 * 24 * 60 * 60
)

// Server reads one entry of an mcp.json, whose Key is its name. It rewrites
// the entry's tree into Parley's own spelling.
func Server(entry *document.Node, in Workspace) (config.Server, Problems) {
	server, d, name := config.NewServer(), newDecoder(), entry.Key
	if entry.Is(document.Object) {
		d.translate(entry, in)
	}
	decode(d, name, entry, &server)
	d.check(name, checkServerName(name))
	d.check(name, checkTransport(server))
	d.checkServer(name, server)
	return server, d.problems
}

// checkServerName admits the spaces and slashes that other hosts do.
func checkServerName(name string) error {
	if strings.Trim(name, " .") == "" || len(name) > maxServerName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return errors.New("a server's name is 1 to 128 printable characters")
	}
	return nil
}

func checkTransport(s config.Server) error {
	local, remote := strings.TrimSpace(s.Command) != "", s.URL != ""
	switch {
	case local && remote:
		return errors.New("has both a command and a url; keep one")
	case !local && !remote && !s.Disabled:
		return errors.New("needs a command or a url")
	case local && (s.Type == "http" || s.Type == "sse"):
		return errors.New("is of type " + s.Type + ", which needs a url instead of a command")
	case remote && s.Type == "stdio":
		return errors.New("is of type stdio, which needs a command instead of a url")
	case remote && s.Sandbox != nil:
		return errors.New("runs elsewhere, so a sandbox cannot confine it; remove the sandbox")
	}
	return nil
}

func (d *decoder) checkServer(path string, s config.Server) {
	d.check(path+".url", optional(s.URL, checkURL(s.URL)))
	d.check(path+".type", optional(s.Type, oneOf(s.Type, "stdio", "http", "sse")))
	d.check(path+".framing", optional(s.Framing, oneOf(s.Framing, "newline", "content-length")))
	d.checkEach(path+".readOnly", s.ReadOnly, checkGlob)
	d.check(path+".startTimeoutSeconds", between(s.StartTimeoutSeconds, 0.001, maxSeconds))
	d.check(path+".callTimeoutSeconds", between(s.CallTimeoutSeconds, 0.001, maxSeconds))
	d.check(path+".idleSeconds", between(s.IdleSeconds, 0, maxSeconds))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			d.check(path+".env", errors.New("a variable's name cannot be empty or hold '='"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(s.Headers[name]) {
			d.check(path+".headers", errors.New("a header is a name without spaces or colons, and a value on one line"))
		}
	}
	if s.OAuth != nil {
		d.checkOAuth(path+".oauth", *s.OAuth)
	}
	if s.Sandbox != nil {
		d.checkEach(path+".sandbox.read", s.Sandbox.Read, required)
		d.checkEach(path+".sandbox.write", s.Sandbox.Write, required)
	}
}

func (d *decoder) checkOAuth(path string, o config.OAuth) {
	d.check(path+".clientMetadataUrl", optional(o.ClientMetadataURL, checkURL(o.ClientMetadataURL)))
	d.check(path+".authorizationUrl", optional(o.AuthorizationURL, checkURL(o.AuthorizationURL)))
	d.check(path+".tokenUrl", optional(o.TokenURL, checkURL(o.TokenURL)))
	d.check(path+".callbackPort", between(o.CallbackPort, 0, 65535))
}
