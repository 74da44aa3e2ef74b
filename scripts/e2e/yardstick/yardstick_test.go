package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// Parsing only: nothing here is dialled.
func TestOnlyLoopbackURLsParse(t *testing.T) {
	for url, ok := range map[string]bool{
		"http://127.0.0.1:1/mcp": true, "http://localhost:1": true, "http://[::1]:1/": true,
		"http://192.0.2.1:1/": false, "http://0.0.0.0:1/": false, "http://:1/": false, "": false,
		"http://127.0.0.1.invalid:1/": false, "http://127.0.0.1:1@host.invalid:1/": false,
	} {
		if _, err := parseEndpoint(url); (err == nil) != ok {
			t.Errorf("%q: err = %v", url, err)
		}
	}
}

func TestRawSurvivesEscapesAndTruncation(t *testing.T) {
	doc := raw(` {"a":"\\\"}\\", "b" : [1,{"c":"]"}], "d":{"e":true}}`)
	if got := string(doc.get("d", "e")); got != "true" {
		t.Errorf("d.e = %q", got)
	}
	for n := range doc {
		doc[:n].get("d", "e")
	}
}

func TestEcho(t *testing.T) {
	for in, want := range map[string]string{
		`{"id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`:              `"2025-03-26"`,
		`{"id":1,"method":"initialize","params":{"protocolVersion":"2026-07-28"}}`:              `"2025-11-25"`,
		`{"id":"x","method":"tools/call","params":{"name":"echo","arguments":{"text":"a\"b"}}}`: `"text":"a\"b"`,
		`{"id":1,"method":"tools/list"}`:                                                        `"dummy_1"`,
		`{"id":1,"method":"server/discover"}`:                                                   `-32601`,
	} {
		var out strings.Builder
		if err := serveEcho(strings.NewReader(in+"\n"), &out, newEchoServer(2, true)); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %q, %v", in, out.String(), err)
		}
	}
}

func TestModelScript(t *testing.T) {
	const user, tools = `{"role":"user","content":[{"type":"text","text":"hi"}]}`, `"tools":[{"function":{"name":"x_echo"}}]`
	for in, want := range map[string]string{
		`{"messages":[` + user + `]}`:                                              `"content":"hi"`,
		`{"stream":true,"messages":[` + user + `],` + tools + `}`:                  `"name":"x_echo","arguments":"{\"text\":\"hi\"}"`,
		`{"messages":[` + user + `,{"role":"tool","content":"ho"}],` + tools + `}`: `"content":"ho"`,
	} {
		w := httptest.NewRecorder()
		new(modelServer).ServeHTTP(w, httptest.NewRequest("POST", "/v1/chat/completions", strings.NewReader(in)))
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s: got %s", in, w.Body)
		}
	}
}

func TestDriversRejectWrongAnswers(t *testing.T) {
	const text = "0123456789abcdef"
	mcp := func(c *conn) callFunc { call, _ := openMCP(c, "2026-07-28", "echo", "text"); return call }
	a2a := func(c *conn) callFunc { return openA2A(c, false) }
	for _, tc := range []struct {
		open   func(*conn) callFunc
		result string
		ok     bool
	}{
		{mcp, `{"content":[{"text":"TEXT"}]}`, true},
		{mcp, `{"content":[{"text":"other"}]}`, false},
		{mcp, `{"content":[{"text":"TEXT"}],"isError":true}`, false},
		{a2a, `{"message":{"role":"ROLE_AGENT","parts":[{"text":"TEXT"}]}}`, true},
		{a2a, `{"kind":"task","status":{"state":"completed"},"artifacts":[{"parts":[{"text":"TEXT"}]}]}`, true},
		{a2a, `{"task":{"status":{"state":"TASK_STATE_COMPLETED"},"history":[{"parts":[{"text":"TEXT"}]}]}}`, false},
	} {
		srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			event := "data: {\"id\":1,\ndata: \"result\":" + strings.ReplaceAll(tc.result, "TEXT", text) + "}\n\n"
			respond(w, "text/event-stream", []byte(": ping\n\n"+event))
		}))
		target, _ := parseEndpoint(srv.URL)
		c := &conn{endpoint: target, timeout: 5 * time.Second}
		if err := tc.open(c)(1, []byte(text)); (err == nil) != tc.ok {
			t.Errorf("%s: err = %v", tc.result, err)
		}
		c.close()
		srv.Close()
	}
}
