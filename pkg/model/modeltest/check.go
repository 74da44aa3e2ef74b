package modeltest

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	toolName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	callID   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)
)

// check applies the rules that all the APIs share, and returns the scope of the next reply.
func (r *Request) check() (scope string, err error) {
	switch {
	case r.Model == "":
		return "", errors.New("model is missing")
	case len(r.Messages) == 0 || r.Messages[0].Role != User:
		return "", errors.New("the first message must be the user's")
	case r.Last().Role == Assistant:
		return "", errors.New("the conversation must not end with the assistant's message")
	}
	if err := r.checkMessages(); err != nil {
		return "", err
	}
	return r.checkReasoning()
}

func (r *Request) addTool(name string, schema jsontext.Value) error {
	if _, repeated := r.Schemas[name]; repeated || !toolName.MatchString(name) {
		return fmt.Errorf("the tool name %q is repeated or does not match %s", name, toolName)
	}
	if err := checkSchema(r.API, schema); err != nil {
		return fmt.Errorf("invalid schema for %s: %w", name, err)
	}
	r.Tools, r.Schemas[name] = append(r.Tools, name), string(schema)
	return nil
}

// checkMessages also tells each result which tool it came from.
func (r *Request) checkMessages() error {
	var open []Call
	ids := map[string]bool{}
	for i := range r.Messages {
		m := &r.Messages[i]
		if m.Role == Tool {
			answered := slices.IndexFunc(open, func(c Call) bool { return c.ID == m.CallID })
			if answered < 0 || m.Tool != "" && m.Tool != open[answered].Name {
				return fmt.Errorf("message %d: the result %q of %q answers no open call", i, m.CallID, m.Tool)
			}
			m.Tool = open[answered].Name
			open = slices.Delete(open, answered, answered+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		if err := r.checkContent(m, ids); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
		open = slices.Clone(m.Calls)
	}
	if len(open) > 0 {
		return fmt.Errorf("the call %q of %s has no result right after it", open[0].ID, open[0].Name)
	}
	return nil
}

func (r *Request) checkContent(m *Message, ids map[string]bool) error {
	if strings.TrimSpace(m.Text) == "" && m.Images == 0 && len(m.Calls) == 0 {
		return errors.New("it is empty")
	}
	for _, c := range m.Calls {
		arguments := jsontext.Value(c.Arguments)
		switch needsID := r.API != "gemini" || c.ID != ""; {
		case needsID && (ids[c.ID] || !callID.MatchString(c.ID)):
			return fmt.Errorf("the call id %q is repeated or does not match %s", c.ID, callID)
		case !toolName.MatchString(c.Name):
			return fmt.Errorf("the called name %q does not match %s", c.Name, toolName)
		case arguments.Kind() != '{' || !arguments.IsValid():
			return fmt.Errorf("the arguments of %s are not a JSON object", c.Name)
		}
		ids[c.ID] = true
	}
	return nil
}

// checkReasoning verifies every signature. Its scope is the model, and with
// Anthropic also all that came before it. A call's id names its scope, which
// shows when a call of the turn in progress has lost its reasoning.
func (r *Request) checkReasoning() (scope string, err error) {
	prefix := sha256.New()
	fmt.Fprintln(prefix, r.API, r.Model)
	if r.API == "anthropic" {
		fmt.Fprintln(prefix, r.System, r.Tools, r.Schemas)
	}
	turn := r.turnStart()
	for i := range r.Messages {
		m := &r.Messages[i]
		scope = fmt.Sprintf("%x", prefix.Sum(nil))
		m.Reasoned = m.thought != "" || m.signature != ""
		switch {
		case m.Reasoned && (m.thought != thought || m.signature != signature(scope)):
			return "", fmt.Errorf("message %d: its reasoning was altered, or belongs to another model or conversation", i)
		case !m.Reasoned && i > turn && len(m.Calls) > 0 && strings.HasPrefix(m.Calls[0].ID, idPrefix(scope)):
			return "", fmt.Errorf("message %d: the reasoning that came with its calls is missing", i)
		case r.API == "anthropic":
			fmt.Fprintln(prefix, *m)
		}
	}
	return fmt.Sprintf("%x", prefix.Sum(nil)), nil
}

// turnStart is the place of the user's last message.
func (r *Request) turnStart() int {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == User {
			return i
		}
	}
	return 0
}

func signature(scope string) string { return base64.StdEncoding.EncodeToString([]byte(scope[:30])) }
func idPrefix(scope string) string  { return "call_" + scope[:10] + "_" }

// addText adds a block, which must not be blank.
func (m *Message) addText(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("a text block is empty")
	}
	m.Text += text
	return nil
}

func (m *Message) addImage(mediaType string, data []byte) error {
	if kind := http.DetectContentType(data); kind != mediaType || !strings.HasPrefix(kind, "image/") {
		return fmt.Errorf("an image said to be %s is %s", mediaType, kind)
	}
	if base64.StdEncoding.EncodedLen(len(data)) > 5<<20 {
		return errors.New("an image exceeds 5 MB")
	}
	m.Images++
	return nil
}

func (m *Message) addImageURL(url string) error {
	mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	return cmp.Or(err, m.addImage(mediaType, data))
}

// require is nil if ok.
func require(ok bool, message string) error {
	if ok {
		return nil
	}
	return errors.New(message)
}
