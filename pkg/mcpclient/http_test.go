package mcpclient_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/http2"

	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpstdio"
)

// peek reads a POST's method and id, and leaves its body in place.
func peek(r *http.Request) (method, id string) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var m struct {
		Method string         `json:"method"`
		ID     jsontext.Value `json:"id"`
	}
	_ = json.Unmarshal(body, &m)
	return m.Method, string(m.ID)
}

// onCall is the SDK's server with sessions, but for what it does with a call.
func onCall(fault func(w http.ResponseWriter, r *http.Request, id string)) http.Handler {
	sdk := newSDKServer(mcpclient.Revision20251125).streamable(mcp.StreamableHTTPOptions{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if method, id := peek(r); method == "tools/call" || r.Header.Get("Last-Event-ID") != "" {
			fault(w, r, id)
		} else {
			sdk.ServeHTTP(w, r)
		}
	})
}

func respond(w http.ResponseWriter, status int, kind, body string) {
	w.Header().Set("Content-Type", kind)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func TestACallIsSentOnce(t *testing.T) {
	t.Parallel()
	const jsonType, streamType = "application/json", "text/event-stream"
	const toolError = `{"jsonrpc":"2.0","id":ID,"error":{"code":-32000,"message":"the database session expired"}}`
	for name, c := range map[string]struct {
		status           int
		kind, body, want string
	}{
		"dies":                {0, "", "", unknown},
		"500":                 {500, jsonType, "oops", unknown},
		"502":                 {502, "text/html", "<html>", unknown},
		"503":                 {503, jsonType, "", unknown},
		"408":                 {408, jsonType, "", unknown},
		"202":                 {202, jsonType, "", unknown},
		"a page":              {200, "text/html", "<html>", unknown},
		"a stream ends":       {200, streamType, ": hello\n\n", unknown},
		"half an event":       {200, streamType, `data: {"jsonrpc":"2.0","id":ID,"res`, unknown},
		"400":                 {400, jsonType, "bad session", notSent},
		"401":                 {401, jsonType, "", notSent},
		"429":                 {429, jsonType, "", notSent},
		"an error":            {200, jsonType, toolError, answered},
		"an error with 400":   {400, jsonType, toolError, answered},
		"an error with 404":   {404, jsonType, toolError, answered},
		"an error with 500":   {500, jsonType, toolError, answered},
		"an event over lines": {200, streamType, "id: 1\r\ndata:\r\n\r\nevent: message\r\ndata: {\"jsonrpc\":\"2.0\",\r\ndata:\"id\":ID,\"result\":{}}\r\n\r\n", succeeded},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			url := serveHTTP(t, onCall(func(w http.ResponseWriter, _ *http.Request, id string) {
				if calls.Add(1); c.status == 0 {
					panic(http.ErrAbortHandler)
				}
				respond(w, c.status, c.kind, strings.ReplaceAll(c.body, "ID", id))
			}))
			s := dial(t, mcpclient.Remote{URL: url + "/?key=hush", Headers: map[string]string{"Idempotency-Key": "k"}}, mcpclient.Options{})
			_, err := s.Call(bounded(t), mcpclient.Call{Tool: "t"})
			wantKind(t, err, c.want)
			if calls.Load() != 1 || strings.Contains(fmt.Sprint(err), "hush") || errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("sent %d times: %v", calls.Load(), err)
			}
		})
	}
}

// resetting makes an HTTP/2 server's resets say PROTOCOL_ERROR, after which
// net/http sends a request again.
type resetting struct{ *tls.Conn }

func (c resetting) Write(p []byte) (int, error) {
	p = bytes.Clone(p)
	if i := bytes.Index(p, []byte{0, 0, 4, byte(http2.FrameRSTStream), 0}); i >= 0 && i+13 <= len(p) {
		p[i+12] = byte(http2.ErrCodeProtocol)
	}
	return c.Conn.Write(p)
}

func TestAnHTTP2ResetRepeatsNoCall(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewUnstartedServer(onCall(func(w http.ResponseWriter, _ *http.Request, _ string) {
		if calls.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusInternalServerError)
	}))
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, c *tls.Conn, h http.Handler) {
		new(http2.Server).ServeConn(resetting{c}, &http2.ServeConnOpts{Handler: h}) //nolint:staticcheck // nothing else lets a test edit frames
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	s := dial(t, mcpclient.Remote{URL: server.URL, Transport: server.Client().Transport}, mcpclient.Options{})
	_, err := s.Call(bounded(t), mcpclient.Call{Tool: "t"})
	if wantKind(t, err, unknown); calls.Load() != 1 {
		t.Errorf("sent %d times", calls.Load())
	}
}

func TestACallThatFindsNoConnectionIsNotSent(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(bounded(t))
	defer cancel()
	var fault atomic.Pointer[func() error]
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if f := fault.Load(); f != nil {
			return nil, (*f)()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	url := serveHTTP(t, newSDKServer().streamable(mcp.StreamableHTTPOptions{Stateless: true}))
	s := dial(t, mcpclient.Remote{URL: url, Transport: transport}, mcpclient.Options{})
	call(t, s, mcpclient.Call{Tool: "echo"})
	refuse := func() error { return errors.New("connection refused") }
	hang := func() error { cancel(); <-t.Context().Done(); return io.EOF }
	for _, f := range []func() error{refuse, hang} {
		fault.Store(&f)
		_, err := s.Call(ctx, mcpclient.Call{Tool: "echo"})
		wantKind(t, err, notSent)
	}
}

func TestAnExpiredSessionIsRenewedOnce(t *testing.T) {
	t.Parallel()
	for status, body := range map[int]string{
		http.StatusNotFound:   "",
		http.StatusBadRequest: `{"jsonrpc":"2.0","id":ID,"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`,
	} {
		var handshakes, runs atomic.Int32
		var last, expired atomic.Value
		sdk := newSDKServer(mcpclient.Revision20251125).streamable(mcp.StreamableHTTPOptions{JSONResponse: true})
		url := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			session := r.Header.Get("Mcp-Session-Id")
			switch method, id := peek(r); {
			case session == expired.Load():
				respond(w, status, "application/json", strings.ReplaceAll(body, `:ID`, ":"+id))
				return
			case method == "initialize":
				handshakes.Add(1)
			case method == "tools/call":
				runs.Add(1)
			case method == "notifications/initialized":
				last.Store(session)
			}
			sdk.ServeHTTP(w, r)
		}))
		changes := make(chan mcpclient.List, 100)
		s := dial(t, mcpclient.Remote{URL: url}, mcpclient.Options{Changed: func(l mcpclient.List) { changes <- l }})
		expired.Store(last.Load())
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				if _, err := s.Call(t.Context(), mcpclient.Call{Tool: "echo"}); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if handshakes.Load() != 2 || runs.Load() != 20 || len(changes) == 0 {
			t.Errorf("status %d: %d handshakes, %d runs, %d changes", status, handshakes.Load(), runs.Load(), len(changes))
		}
	}
}

func TestABrokenStreamIsResumedAndNotRepeated(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{http.StatusOK: succeeded, http.StatusNotFound: unknown, http.StatusBadGateway: unknown} {
		var calls atomic.Int32
		url := serveHTTP(t, onCall(func(w http.ResponseWriter, r *http.Request, id string) {
			if r.Method == http.MethodPost {
				calls.Add(1)
				respond(w, http.StatusOK, "text/event-stream", "id: "+id+"\nretry: 1\ndata:\n\n")
				return
			}
			respond(w, status, "text/event-stream", `data: {"jsonrpc":"2.0","result":{},"id":`+r.Header.Get("Last-Event-ID")+"}\n\n")
		}))
		_, err := dial(t, mcpclient.Remote{URL: url}, mcpclient.Options{}).Call(bounded(t), mcpclient.Call{Tool: "t"})
		if wantKind(t, err, want); calls.Load() != 1 {
			t.Errorf("sent %d times", calls.Load())
		}
	}
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := serveHTTP(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other origin got %v", r.Header) }))
	mux := http.NewServeMux()
	mux.Handle("/mcp/", newSDKServer().streamable(mcp.StreamableHTTPOptions{Stateless: true}))
	mux.Handle("/near", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/far", http.RedirectHandler(other, http.StatusTemporaryRedirect))
	mux.HandleFunc("GET /sse", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, http.StatusOK, "text/event-stream", "event: endpoint\ndata: "+other+"\n\n")
	})
	url, headers := serveHTTP(t, mux), map[string]string{"X-Api-Key": "hush"}
	call(t, dial(t, mcpclient.Remote{URL: url + "/near", Headers: headers}, mcpclient.Options{}), mcpclient.Call{Tool: "echo"})
	for path, advice := range map[string]string{"/far": "redirects to " + other, "/sse": "another origin", "/nothing": "check the url"} {
		_, err := mcpclient.Dial(bounded(t), mcpclient.Remote{URL: url + path, Headers: headers}, mcpclient.Options{})
		wantText(t, fmt.Append(nil, err), advice)
	}
}

func TestLargeRepliesOverHTTP(t *testing.T) {
	for kind, around := range map[string][2]string{"application/json": {}, "text/event-stream": {"data: ", "\n\n"}} {
		var size atomic.Int32
		s := dial(t, mcpclient.Remote{URL: serveHTTP(t, onCall(func(w http.ResponseWriter, _ *http.Request, id string) {
			w.Header().Set("Content-Type", kind)
			printLarge(func(text string) { _, _ = io.WriteString(w, text) }, around[0]+`{"jsonrpc":"2.0","id":`+id+`,"result":`, "}"+around[1], int(size.Load()))
		}))}, mcpclient.Options{})
		size.Store(16)
		wantLargeResult(t, s)
		size.Store(mcpstdio.MaxMessage >> 20)
		if _, err := s.Call(bounded(t), mcpclient.Call{Tool: "t"}); !errors.Is(err, mcpclient.ErrTooLarge) {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestAnSSESessionEndsWithItsStream(t *testing.T) {
	t.Parallel()
	sdk := newSDKServer()
	server := httptest.NewServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return sdk.Server }, nil))
	t.Cleanup(server.Close)
	defer close(sdk.cancelled)
	s := dial(t, mcpclient.Remote{URL: server.URL, Type: mcpclient.TypeSSE}, mcpclient.Options{})
	_, err := s.Call(bounded(t), mcpclient.Call{Tool: "wait", Progress: func(mcpclient.Progress) { server.CloseClientConnections() }})
	wantKind(t, err, unknown)
	receive(t, s.Done())
}
