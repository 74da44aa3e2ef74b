package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// gemini gives calls no ids, so results must come in their order.
type gemini struct{}

type geminiRequest struct {
	SystemInstruction geminiContent   `json:"systemInstruction"`
	Contents          []geminiContent `json:"contents"`
	Tools             []struct {
		FunctionDeclarations []struct {
			Name        string         `json:"name"`
			Description string         `json:"description"`
			Schema      jsontext.Value `json:"parametersJsonSchema"`
		} `json:"functionDeclarations"`
	} `json:"tools"`
	GenerationConfig struct {
		MaxOutputTokens int `json:"maxOutputTokens"`
		ThinkingConfig  struct {
			ThinkingLevel string `json:"thinkingLevel"`
		} `json:"thinkingConfig"`
	} `json:"generationConfig"`
}

type geminiContent struct {
	Role  string `json:"role"`
	Parts []part `json:"parts"`
}

type part struct {
	Text             string `json:"text"`
	ThoughtSignature string `json:"thoughtSignature"`
	InlineData       *struct {
		MIMEType string `json:"mimeType"`
		Data     []byte `json:"data"`
	} `json:"inlineData"`
	FunctionCall *struct {
		ID   string         `json:"id"`
		Name string         `json:"name"`
		Args jsontext.Value `json:"args"`
	} `json:"functionCall"`
	FunctionResponse *struct {
		ID       string            `json:"id"`
		Name     string            `json:"name"`
		Response map[string]string `json:"response"`
	} `json:"functionResponse"`
}

func (gemini) key(h http.Header) string { return h.Get("X-Goog-Api-Key") }

func (gemini) parse(r *http.Request, body []byte, req *Request) error {
	var in geminiRequest
	var system Message
	model, streaming := strings.CutSuffix(r.PathValue("method"), ":streamGenerateContent")
	err := strict(body, &in)
	err = cmp.Or(err, require(streaming && r.URL.Query().Get("alt") == "sse", "only streams of events are served"),
		system.addParts(in.SystemInstruction.Parts))
	req.Model, req.System, req.Reasoning = model, system.Text, strings.ToLower(in.GenerationConfig.ThinkingConfig.ThinkingLevel)
	for _, t := range in.Tools {
		for _, f := range t.FunctionDeclarations {
			err = cmp.Or(err, req.addTool(f.Name, f.Schema))
		}
	}
	for _, c := range in.Contents {
		err = cmp.Or(err, c.addTo(req))
	}
	return err
}

func (c geminiContent) addTo(req *Request) error {
	role := map[string]string{"user": User, "model": Assistant}[c.Role]
	switch {
	case role == "" || len(c.Parts) == 0:
		return errors.New("a content needs parts, and the role user or model")
	case c.Parts[0].FunctionResponse != nil:
		return c.addResults(req)
	}
	m := Message{Role: role}
	err := m.addParts(c.Parts)
	req.Messages = append(req.Messages, m)
	return err
}

func (c geminiContent) addResults(req *Request) error {
	if len(req.Messages) == 0 || len(req.Last().Calls) != len(c.Parts) || slices.ContainsFunc(c.Parts, func(p part) bool { return p.FunctionResponse == nil }) {
		return errors.New("the number of function response parts must equal the number of function call parts")
	}
	for _, p := range c.Parts {
		r := p.FunctionResponse
		req.Messages = append(req.Messages, Message{
			Role: Tool, CallID: r.ID, Tool: r.Name, Text: r.Response["output"] + r.Response["error"], IsError: r.Response["error"] != "",
		})
	}
	return nil
}

func (m *Message) addParts(parts []part) (err error) {
	for _, p := range parts {
		if p.ThoughtSignature != "" && p.ThoughtSignature != "skip_thought_signature_validator" {
			m.thought, m.signature = thought, p.ThoughtSignature
		}
		switch {
		case p.FunctionCall != nil && m.Role == Assistant:
			err = cmp.Or(err, require(len(m.Calls) > 0 || p.ThoughtSignature != "", "function call is missing a thought_signature"))
			m.Calls = append(m.Calls, Call{p.FunctionCall.ID, p.FunctionCall.Name, string(p.FunctionCall.Args)})
		case p.InlineData != nil:
			err = cmp.Or(err, require(p.InlineData.MIMEType != "image/gif", "unsupported MIME type"), m.addImage(p.InlineData.MIMEType, p.InlineData.Data))
		default:
			err = cmp.Or(err, require(p.Text != "" || p.ThoughtSignature != "", "a part has no data"))
			m.Text += p.Text
		}
	}
	return err
}

func candidate(p obj) obj { return obj{"content": obj{"role": "model", "parts": []obj{p}}} }

func (gemini) stream(out *events, a answer) {
	for _, piece := range pieces(a.Text) {
		out.send(obj{"candidates": []obj{candidate(obj{"text": piece})}})
	}
	for i, c := range a.Calls {
		arguments := jsontext.Value(cmp.Or(c.Arguments, "{}"))
		if !arguments.IsValid() {
			return // this API sends a call whole or not at all
		}
		p := obj{"functionCall": obj{"name": c.Name, "args": arguments}}
		if i == 0 {
			p["thoughtSignature"] = a.signature
		}
		out.send(obj{"candidates": []obj{candidate(p)}})
	}
}

func (gemini) end(out *events, a answer) {
	p, withCalls := obj{"text": ""}, "STOP"
	if len(a.Calls) == 0 {
		p["thoughtSignature"] = a.signature
	}
	if slices.ContainsFunc(a.Calls, func(c Call) bool { return !jsontext.Value(cmp.Or(c.Arguments, "{}")).IsValid() }) {
		withCalls = "MALFORMED_FUNCTION_CALL"
	}
	last := candidate(p)
	last["finishReason"] = a.reason("STOP", withCalls, "MAX_TOKENS", "SAFETY")
	out.send(obj{"candidates": []obj{last}, "usageMetadata": obj{
		"promptTokenCount": a.tokens, "cachedContentTokenCount": CachedTokens,
		"candidatesTokenCount": OutputTokens - ReasoningTokens, "thoughtsTokenCount": ReasoningTokens,
	}})
}

func (gemini) fault(status int, message string) obj {
	kinds := map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
	return obj{"error": obj{"code": status, "message": message, "status": cmp.Or(kinds[status], "INTERNAL")}}
}

func (gemini) tooLong(tokens, limit int) string {
	return fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, limit)
}
