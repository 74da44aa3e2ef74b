package model

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// unsigned is what Gemini takes in place of a signature, on a call that it did not make.
const unsigned = "skip_thought_signature_validator"

// geminiAPI is Google's streamGenerateContent.
type geminiAPI struct{}

type geminiTools struct {
	FunctionDeclarations []geminiFunction `json:"functionDeclarations"`
}

type geminiFunction struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parametersJsonSchema"`
}

type geminiContent struct {
	Role  string       `json:"role,omitzero"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text             *string       `json:"text,omitzero"`
	Thought          bool          `json:"thought,omitzero"`
	InlineData       *geminiBlob   `json:"inlineData,omitzero"`
	FunctionCall     *geminiCall   `json:"functionCall,omitzero"`
	FunctionResponse *geminiResult `json:"functionResponse,omitzero"`
	ThoughtSignature string        `json:"thoughtSignature,omitzero"`
}

type geminiBlob struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

type geminiCall struct {
	ID   string         `json:"id,omitzero"`
	Name string         `json:"name"`
	Args jsontext.Value `json:"args"`
}

type geminiResult struct {
	ID       string `json:"id,omitzero"`
	Name     string `json:"name"`
	Response struct {
		Output string `json:"output,omitzero"`
		Error  string `json:"error,omitzero"`
	} `json:"response"`
}

type geminiSettings struct {
	GenerationConfig struct {
		MaxOutputTokens int `json:"maxOutputTokens,omitzero"`
		ThinkingConfig  struct {
			ThinkingLevel string `json:"thinkingLevel"`
		} `json:"thinkingConfig,omitzero"`
	} `json:"generationConfig"`
}

func (geminiAPI) reader(d *draft) reader { return &geminiReader{draft: d} }

func (geminiAPI) locate(u *url.URL, model string) {
	base := strings.TrimRight(u.Path, "/")
	if !strings.HasPrefix(path.Base(base), "v1") {
		base += "/v1beta"
	}
	u.Path = base + "/models/" + strings.TrimPrefix(model, "models/") + ":streamGenerateContent"
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&alt=sse", "&")
}

func (geminiAPI) authorize(h http.Header, key string) {
	if key != "" {
		h.Set("X-Goog-Api-Key", key)
	}
}

func (geminiAPI) open(b *body, system string, tools []tool) {
	if len(tools) > 0 {
		b.member("tools", []geminiTools{{convert(tools, func(t tool) geminiFunction {
			return geminiFunction{t.name, t.description, t.schema.value()}
		})}})
	}
	if system != "" {
		b.member("systemInstruction", geminiContent{Parts: []geminiPart{{Text: &system}}})
	}
	b.openList("contents")
}

func (geminiAPI) input(b *body, in input) {
	if len(in.results) > 0 {
		b.add(&geminiContent{"user", convert(in.results, geminiResponse)})
	}
	if user := in.withResultImages(); user.text != "" {
		b.add(&geminiContent{"user", append([]geminiPart{{Text: &user.text}}, convert(user.images, geminiImage)...)})
	}
}

func geminiResponse(r result) geminiPart {
	out := &geminiResult{ID: geminiID(r.call), Name: r.call.name}
	if r.failed {
		out.Response.Error = r.text
	} else {
		out.Response.Output = r.text
	}
	return geminiPart{FunctionResponse: out}
}

func geminiImage(i image) geminiPart {
	if i.mediaType == "image/gif" {
		return geminiPart{Text: new("(A GIF image is left out: this model cannot read one.)")}
	}
	return geminiPart{InlineData: &geminiBlob{i.mediaType, i.data}}
}

// geminiID is the id that Gemini gave a call, if it gave one; else the order decides.
func geminiID(c call) string {
	if strings.HasPrefix(c.id, madeID) {
		return ""
	}
	return c.id
}

func geminiCallOf(c call) *geminiCall { return &geminiCall{geminiID(c), c.name, c.arguments} }

func (geminiAPI) output(b *body, text string, calls []call) {
	out := &geminiContent{Role: "model"}
	if text != "" {
		out.Parts = append(out.Parts, geminiPart{Text: &text})
	}
	signature := unsigned
	for _, c := range calls {
		out.Parts = append(out.Parts, geminiPart{FunctionCall: geminiCallOf(c), ThoughtSignature: signature})
		signature = "" // only the first of parallel calls has one
	}
	b.add(out)
}

func (geminiAPI) settings(req Request, _ *url.URL, _ *body) any {
	s := &geminiSettings{}
	s.GenerationConfig.MaxOutputTokens = req.Endpoint.MaxOutputTokens
	s.GenerationConfig.ThinkingConfig.ThinkingLevel = strings.ToUpper(req.Reasoning)
	return s
}
