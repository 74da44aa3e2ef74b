package model

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/traceparent"
)

// Request is one call to a model.
type Request struct {
	Endpoint Endpoint
	Prompt   *Prompt
	// Messages has exactly one result for every call, and is not changed.
	Messages []*modelv1.Message
	// Reasoning is low, medium or high; empty leaves it to the provider.
	Reasoning string
	// OnText, if set, is given the text as it comes, on the caller's goroutine.
	OnText func(string)
	// Memo, if set, is the one given with the thread's last request.
	Memo *Memo
}

// Reply is a model's answer. It may hold neither text nor calls.
type Reply struct {
	Message *modelv1.Message
	Usage   *modelv1.Usage
	// Truncated means that the output limit ended the reply. The arguments of a
	// call that it cut off are not valid JSON.
	Truncated bool
}

// api is one wire format.
type api interface {
	locate(base *url.URL, model string)
	authorize(h http.Header, key string)
	// open writes the tools and the system prompt, and opens the list of messages.
	open(b *body, system string, tools []tool)
	input(b *body, in input)
	output(b *body, text string, calls []call)
	// settings are the request's other members.
	settings(req Request, base *url.URL, b *body) any
	reader(d *draft) reader
}

func apis() map[string]api {
	return map[string]api{OpenAIChat: chatAPI{}, OpenAIResponses: responsesAPI{}, Anthropic: anthropicAPI{}, Gemini: geminiAPI{}}
}

// Client calls models over one pool of connections. It is safe for concurrent use.
type Client struct {
	// Silence is how long a provider may send nothing. Models think, and local
	// ones read a long prompt, for minutes without a word.
	Silence time.Duration
	http    *http.Client
	apis    map[string]api
}

// NewClient returns a client that honours the usual proxy variables.
func NewClient() *Client {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConns:        512,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
		WriteBufferSize:     32 << 10,
		DisableCompression:  true,
	}
	return &Client{Silence: 5 * time.Minute, http: &http.Client{Transport: transport, CheckRedirect: noRedirect}, apis: apis()}
}

// noRedirect keeps the key and the conversation at the address that they were meant for.
func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Generate asks for one reply. Its error is the context's, or an *Error.
func (c *Client) Generate(ctx context.Context, req Request) (Reply, error) {
	if req.Endpoint.API == Offline {
		return offlineReply(req), nil
	}
	reply, err := c.generate(ctx, req)
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return Reply{}, ctx.Err()
	}
	return Reply{}, req.Endpoint.blame(err)
}

func (c *Client) generate(ctx context.Context, req Request) (Reply, error) {
	e := req.Endpoint
	a := c.apis[e.API]
	address, err := url.Parse(e.BaseURL)
	if a == nil || err != nil {
		return Reply{}, errorf("is not set up; in config.yaml give it a base_url, and an api: openai-chat, openai-responses, anthropic or gemini")
	}
	a.locate(address, e.Model)
	b := writeHistory(a, req)
	sealed := b.seal()
	if err := b.finish(a.settings(req, address, b)); err != nil {
		return Reply{}, err
	}
	d := &draft{onText: req.OnText, usage: &modelv1.Usage{}}
	r := a.reader(d)
	if err := c.exchange(ctx, e, address, b.Bytes(), func(resp *http.Response) error { return d.read(resp, r) }); err != nil {
		return Reply{}, err
	}
	return d.reply(r, b.origin, sealed)
}

// exchange posts a request, and has a good response read under the watch for silence.
func (c *Client) exchange(ctx context.Context, e Endpoint, address *url.URL, payload []byte, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(c.Silence, func() { cancel(retryable("sent nothing for %s; try again", c.Silence)) })
	defer timer.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(payload))
	if err != nil {
		return e.unreachable(err)
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"parley"}}
	if parent := traceparent.Of(ctx); parent != "" {
		req.Header.Set(traceparent.Name, parent)
	}
	c.apis[e.API].authorize(req.Header, e.Key)
	resp, err := c.http.Do(req)
	if err != nil {
		return causeOr(ctx, e.unreachable(err))
	}
	rest := resp.Body
	defer rest.Close()
	if resp.StatusCode != http.StatusOK {
		return e.refused(resp)
	}
	resp.Body = http.MaxBytesReader(nil, heard{rest, func() { timer.Reset(c.Silence) }}, maxStream)
	if err := read(resp); err != nil {
		return causeOr(ctx, err)
	}
	// A connection is used again only once its response has been read to the end.
	timer.Reset(100 * time.Millisecond)
	_, _ = io.Copy(io.Discard, rest)
	return nil
}

func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// heard reports each sign of life from a stream.
type heard struct {
	io.ReadCloser
	alive func()
}

func (h heard) Read(p []byte) (int, error) {
	defer h.alive()
	return h.ReadCloser.Read(p)
}

func bearer(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

// locateOpenAI takes a bare host, the usual base, or a method's whole address.
func locateOpenAI(u *url.URL, method string) {
	base := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"), "/responses")
	if strings.Trim(u.Path, "/") == "" {
		base = "/v1"
	}
	u.Path = base + method
}
