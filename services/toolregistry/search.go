package toolregistry

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/toolresult"
)

const (
	searchToolName = "search_tools"
	callToolName   = "call_tool"
	defaultHits    = 8
	maxHits        = 50
	maxQueryWords  = 32
	maxServerList  = 2000
	// A word in a tool's name counts this many times one in its description.
	nameWeight = 3
)

// searchTools is what a model gets in place of more tools than its budget holds.
func searchTools(tools []*tool) []*registryv1.CatalogTool {
	servers := map[string]bool{}
	for _, t := range tools {
		servers[t.ref.GetServer()] = true
	}
	delete(servers, "")
	return []*registryv1.CatalogTool{{
		Name: searchToolName, Effect: toolv1.Effect_EFFECT_READ, Ref: &toolv1.Ref{Provider: rpc.Registry, Tool: searchToolName},
		Description: fmt.Sprintf("Finds tools by keywords, and returns each one's name, description and input schema. Run one with %s. "+
			"The tools come from these servers: %.*s.", callToolName, maxServerList, strings.Join(slices.Sorted(maps.Keys(servers)), ", ")),
		InputSchema: []byte(`{"type":"object","properties":{"query":{"type":"string","description":"Words for what the tool should do."},` +
			`"limit":{"type":"integer","description":"How many tools to return; 8 by default."}},"required":["query"]}`),
	}, {
		Name: callToolName, Effect: toolv1.Effect_EFFECT_WRITE, Ref: &toolv1.Ref{Provider: rpc.Registry, Tool: callToolName},
		Description: "Runs a tool that " + searchToolName + " found.",
		InputSchema: []byte(`{"type":"object","properties":{"name":{"type":"string"},` +
			`"arguments":{"type":"object","description":"As the tool's input schema says.","additionalProperties":true}},"required":["name"]}`),
	}}
}

// searchIndex ranks tools by the rarity of the words that they share with a query.
type searchIndex struct {
	tools []*tool
	texts []searchText
}

type searchText struct{ name, description string }

func newSearchIndex(tools []*tool) *searchIndex {
	x := &searchIndex{tools: tools}
	for _, t := range tools {
		x.texts = append(x.texts, searchText{strings.ToLower(t.plain), strings.ToLower(t.spec.GetDescription())})
	}
	return x
}

func (x *searchIndex) find(query string, limit int) []*tool {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	scores, weights := make([]float64, len(x.tools)), make([]float64, len(x.tools))
	for _, word := range words[:min(len(words), maxQueryWords)] {
		rarity := math.Log(1 + float64(len(x.tools))/float64(1+x.weigh(word, weights)))
		for i, weight := range weights {
			scores[i] += weight * rarity
		}
	}
	var hits []int
	for i, score := range scores {
		if score > 0 {
			hits = append(hits, i)
		}
	}
	// Of equal hits, the shortest name has the least that was not asked for.
	slices.SortFunc(hits, func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), len(x.texts[a].name)-len(x.texts[b].name), a-b)
	})
	var found []*tool
	for _, i := range hits[:min(len(hits), limit)] {
		found = append(found, x.tools[i])
	}
	return found
}

// weigh sets each tool's weight for word, and counts the tools that have it.
func (x *searchIndex) weigh(word string, weights []float64) (tools int) {
	if len(word) > len("its") {
		word = strings.TrimSuffix(word, "s")
	}
	for i, text := range x.texts {
		if weights[i] = 0; strings.Contains(text.name, word) {
			weights[i] = nameWeight
		} else if strings.Contains(text.description, word) {
			weights[i] = 1
		}
		if weights[i] > 0 {
			tools++
		}
	}
	return tools
}

// answer runs search_tools.
func (x *searchIndex) answer(arguments []byte) *toolv1.Result {
	var args struct {
		Query string `json:"query"`
		Limit uint   `json:"limit"`
	}
	if json.Unmarshal(arguments, &args) != nil || args.Query == "" {
		return toolresult.Errorf(`%s takes "query", a string, and optionally "limit", a number.`, searchToolName)
	}
	type hit struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Schema      jsontext.Value `json:"input_schema,omitzero"`
	}
	var hits []hit
	for _, t := range x.find(args.Query, int(min(cmp.Or(args.Limit, defaultHits), maxHits))) {
		hits = append(hits, hit{t.name, t.spec.GetDescription(), t.spec.GetInputSchema()})
	}
	if len(hits) == 0 {
		return toolresult.Text("No tool matches. Try other words, or a server's name.")
	}
	text, err := json.Marshal(hits, lenient())
	if err != nil {
		return toolresult.Errorf("The tools could not be listed: %v", err)
	}
	return toolresult.Text(string(text))
}
