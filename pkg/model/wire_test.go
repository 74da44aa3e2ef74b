package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/model/modeltest"
)

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func ask(t testing.TB, api, address string, more ...*modelv1.Message) (model.Reply, error) {
	client := model.NewClient()
	defer client.Close()
	return client.Generate(t.Context(), model.Request{
		Endpoint: model.Endpoint{Name: "local:m", API: api, BaseURL: address, Key: "the-secret-key", Model: "m"},
		Prompt:   model.NewPrompt("", nil), Messages: append([]*modelv1.Message{user("Go.")}, more...),
	})
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func deltas(each ...string) string {
	for i, delta := range each {
		each[i] = `{"choices":[{"delta":` + delta + `}]}`
	}
	return events(append(each, "[DONE]")...)
}

func pieces(each ...string) string {
	for i, piece := range each {
		each[i] = `{"tool_calls":[` + piece + `]}`
	}
	return deltas(each...)
}

func canned(t testing.TB, status int, body string) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if strings.HasPrefix(body, "{") {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func TestChatAsOtherServersSpeakIt(t *testing.T) {
	const two = `|a{"x":1}|a{"x":2}`
	for name, test := range map[string]struct{ body, want string }{
		"no ids or indexes": {pieces(`{"function":{"name":"a","arguments":"{\"x\""}}`, `{"function":{"arguments":":1}"}}`,
			`{"function":{"name":"a","arguments":"{\"x\":2}"}}`), two},
		"every index is 0": {pieces(`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}}`,
			`{"index":0,"id":"2","function":{"name":"a","arguments":"{\"x\":2}"}}`), two},
		"one id for all": {pieces(`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}}`,
			`{"index":1,"id":"1","function":{"name":"a","arguments":"{\"x\":2}"}}`), two},
		"interleaved by index": {pieces(`{"index":1,"id":"1","function":{"name":"a"}},{"index":2,"id":"2","function":{"name":"a"}}`,
			`{"index":2,"id":null,"function":{"name":null,"arguments":"{\"x\":2}"}}`, `{"index":1,"function":{"arguments":"{\"x\":1}"}}`), two},
		"interleaved by id": {pieces(`{"id":"1","function":{"name":"a"}},{"id":"2","function":{"name":"a"}}`,
			`{"id":"1","function":{"arguments":"{\"x\":1}"}}`, `{"id":"2","function":{"arguments":"{\"x\":2}"}}`), two},
		"name in every piece": {pieces(`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\""}}`,
			`{"index":0,"id":"1","function":{"name":"a","arguments":":1}"}}`, `{"index":0,"id":"1","function":{"name":"a","arguments":""}}`), `|a{"x":1}`},
		"arguments as an object": {pieces(`{"function":{"name":"a","arguments":{"x":9007199254740993}}}`), `|a{"x":9007199254740993}`},
		"not streamed": {`{"choices":[{"message":{"content":"Hi","tool_calls":[{"function":{"name":"a","arguments":""}},{"function":{"name":"a"}}]}}]}`,
			"Hi|a{}|a{}"},
		"content in parts":             {deltas(`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"Hi"}]}`), "Hi"},
		"a spoken refusal":             {deltas(`{"refusal":"I cannot."}`), "I cannot."},
		"invalid UTF-8":                {deltas("{\"content\":\"a\xffb\"}"), "a\uFFFDb"},
		"comments, CRLF and no [DONE]": {": PROCESSING\r\n\r\n" + `data:{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}],"error":null}`, "Hi"},
	} {
		t.Run(name, func(t *testing.T) {
			reply, err := ask(t, model.OpenAIChat, canned(t, 200, test.body))
			if err != nil {
				t.Fatal(err)
			}
			got, ids := reply.Message.GetText(), map[string]bool{"": true}
			for _, c := range reply.Message.GetCalls() {
				equal(t, "id is empty or repeated", ids[c.GetId()], false)
				got, ids[c.GetId()] = got+"|"+c.GetName()+string(c.GetArguments()), true
			}
			equal(t, "reply", got, test.want)
		})
	}
}

func TestOpaqueReasoningGoesBackUnchanged(t *testing.T) {
	for _, test := range []struct{ api, body, want string }{
		{model.OpenAIChat, deltas(`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"One ","format":"f"}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"two","signature":"S"},{"type":"reasoning.encrypted","data":"D"}],"content":"Hi"}`),
			`[{"type":"reasoning.text","index":0,"text":"One two","signature":"S","format":"f"},{"type":"reasoning.encrypted","data":"D"}]`},
		{model.OpenAIChat, pieces(`{"id":"1","function":{"name":"a"},"extra_content":{"google":{"thought_signature":"S"}}}`),
			`"extra_content":{"google":{"thought_signature":"S"}}`},
		{model.Anthropic, events(`{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"D"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"thinking","thinking":"","signature":"S"}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"Hi"}}`, `{"type":"message_stop"}`),
			`[{"type":"redacted_thinking","data":"D"},{"type":"thinking","thinking":"","signature":"S"},{"type":"text","text":"Hi"}]`},
		{model.OpenAIResponses, events(`{"type":"response.completed","response":{"output":[{"type":"message","phase":"commentary","content":[{"text":"Hi"}]}]}}`),
			`"phase":"commentary"`},
		{model.Gemini, events(`{"candidates":[{"content":{"parts":[{"functionCall":{"id":"7","name":"a"},"thoughtSignature":"Uw=="}]},"finishReason":"FUNCTION_CALL"}]}`),
			`{"functionCall":{"id":"7","name":"a","args":{}},"thoughtSignature":"Uw=="}`},
	} {
		requests := make(chan string, 2)
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			requests <- string(body)
			_, _ = io.WriteString(w, test.body)
		})
		reply, err := ask(t, test.api, address)
		if err == nil {
			_, err = ask(t, test.api, address, reply.Message, user("And?"))
		}
		if err != nil {
			t.Fatal(err)
		}
		<-requests
		contains(t, <-requests, test.want)
	}
}

func TestErrorsAsProvidersWriteThem(t *testing.T) {
	const chat, retry, shorten, stop = model.OpenAIChat, "true false 0s", "false true 0s", "false false 0s"
	for _, test := range []struct {
		api              string
		status           int
		body, want, says string
	}{
		{chat, 200, events(`{"choices":[{"delta":{"content":"Hi"}}]}`, `{"error":{"code":502,"message":"Upstream"}}`, "[DONE]"), retry, "Upstream"},
		{chat, 200, `data: {"choices":[{"delta":{"content":"H`, retry, "cannot be read"},
		{chat, 200, events("[DONE]"), retry, "broke off"},
		{chat, 200, `{"error":"out of memory"}`, retry, "out of memory"},
		{chat, 200, `{"status":"ok"}`, stop, "base_url"},
		{chat, 200, "<html>Welcome", stop, "web page"},
		{chat, 200, deltas(`{"content":"` + strings.Repeat("x", 9<<20) + `"}`), stop, "8 MiB"},
		{chat, 200, strings.Repeat(events(`{"choices":[{"delta":{"content":"`+strings.Repeat("x", 1<<16)+`"}}]}`), 130) + events("[DONE]"), stop, "8 MiB"},
		{chat, 200, strings.Repeat(events(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"a","arguments":"{}"}}]}}]}`), 2000), stop, "1024 calls"},
		{chat, 429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}`, stop, "billing"},
		{chat, 400, `{"error":{"code":400,"message":"the request exceeds the available context size","type":"exceed_context_size_error"}}`, shorten, "context_tokens"},
		{chat, 400, `{"object":"error","message":"This model's maximum context length is 4096 tokens.","code":400}`, shorten, "4096"},
		{chat, 502, "<html>" + strings.Repeat("Bad gateway ", 9000), retry, "502"},
		{model.Anthropic, 200, events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), retry, "Overloaded"},
		{model.Anthropic, 413, `{"type":"error","error":{"type":"request_too_large","message":"Too large"}}`, shorten, "Too large"},
		{model.OpenAIResponses, 200, events(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"Long"}}}`), shorten, "Long"},
		{model.OpenAIResponses, 200, events(`{"type":"error","code":"invalid_prompt","message":"Flagged"}`), stop, "Flagged"},
		{model.Gemini, 429, `{"error":{"code":429,"message":"Quota","details":[{},{"retryDelay":"21s"}]}}`, "true false 21s", "Quota"},
		{model.Gemini, 400, `{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}`, stop, "parley models login local"},
		{model.Gemini, 200, events(`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`), stop, "PROHIBITED_CONTENT"},
		{model.Gemini, 200, events(`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`), retry, "MALFORMED"},
	} {
		_, err := ask(t, test.api, canned(t, test.status, test.body))
		e := modelError(t, err)
		equal(t, e.Error(), fmt.Sprint(e.Retryable, e.ContextExceeded, e.RetryAfter), test.want)
		equal(t, "the text is short", len(e.Error()) < 800, true)
		contains(t, e.Error(), test.says)
	}
}

func TestRetryAfterMayBeADate(t *testing.T) {
	_, err := ask(t, model.OpenAIChat, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	equal(t, "wait", modelError(t, err).RetryAfter.Round(10*time.Minute), time.Hour)
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	address := serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP)
	for _, api := range modeltest.APIs() {
		_, err := ask(t, api, address)
		contains(t, modelError(t, err).Error(), "redirects to "+elsewhere)
	}
}

func TestAServerThatIsDownIsNamedWithoutItsSecrets(t *testing.T) {
	address := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := ask(t, model.OpenAIChat, address+"/v1?token=hidden")
	e := modelError(t, err)
	contains(t, e.Error(), strings.TrimPrefix(address, "http://"))
	equal(t, e.Error(), e.Retryable && !strings.Contains(e.Error(), "hidden"), true)
}

func TestBaseURLsAsPeopleWriteThem(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, "<"+r.RequestURI+">", http.StatusTeapot) })
	for _, test := range [][3]string{
		{model.OpenAIChat, "", "/v1/chat/completions"},
		{model.OpenAIChat, "/api/v4/", "/api/v4/chat/completions"},
		{model.OpenAIChat, "/v1/chat/completions", "/v1/chat/completions"},
		{model.OpenAIResponses, "/openai?api-version=1", "/openai/responses?api-version=1"},
		{model.Anthropic, "/v1/", "/v1/messages"},
		{model.Anthropic, "/proxy", "/proxy/v1/messages"},
		{model.Gemini, "/v1", "/v1/models/m:streamGenerateContent?alt=sse"},
		{model.Gemini, "/proxy/", "/proxy/v1beta/models/m:streamGenerateContent?alt=sse"},
	} {
		_, err := ask(t, test[0], address+test[1])
		contains(t, modelError(t, err).Error(), "<"+test[2]+">")
	}
}

func TestConnectionsAreKept(t *testing.T) {
	var peers sync.Map
	c := converse(t, model.OpenAIChat)
	c.req.Endpoint.BaseURL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		_, _ = io.WriteString(w, deltas(`{"content":"Hi"}`))
		w.(http.Flusher).Flush()
	})
	connections := 0
	for range 40 {
		c.add(user("Go."))
		c.reply(modeltest.Reply{})
	}
	for range peers.Range {
		connections++
	}
	equal(t, fmt.Sprint(connections, " connections are few"), connections < 10, true)
}
