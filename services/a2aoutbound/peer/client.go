package peer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/parley-agents/parley/pkg/delivery"
	"github.com/parley-agents/parley/pkg/egress"
)

// MaxResponse is the size at which the HTTP client should cap a body or a stream.
const MaxResponse = 16 << 20

const (
	// linger is how long a stream may stay silent once its task has settled.
	// Reading it to its end keeps the connection for the next call.
	linger = 250 * time.Millisecond
	// stalePatience is how long a task may go on showing a question that was answered.
	stalePatience = 3 * time.Second

	firstPoll, slowestPoll = 5 * time.Millisecond, 2 * time.Second
)

// Client talks to one endpoint.
type Client struct {
	HTTP     *http.Client
	Endpoint Endpoint
	// Credential gives the headers that sign a request in.
	Credential func(context.Context) (http.Header, error)
	// Began, if set, is told once of a task that will take a while.
	Began func(*Task)
}

// Message is a text for the remote.
type Message struct {
	ID, Text, ContextID, TaskID string
	// Answers is the Question of the task that it continues.
	Answers string
}

// UnsentError reports that the remote cannot have seen a message.
type UnsentError struct{ Err error }

func (e *UnsentError) Error() string { return e.Err.Error() }
func (e *UnsentError) Unwrap() error { return e.Err }

// Send sends m once, and follows its task until that settles or ctx ends. The
// task is never nil. With an error it has an ID if it could not be followed,
// and none if the remote did not acknowledge the message.
func (c *Client) Send(ctx context.Context, m Message) (*Task, error) {
	t := &Task{}
	if m.TaskID != "" {
		t.sent, t.answered = m.ID, m.Answers
	}
	err := c.post(ctx, m, t)
	switch {
	case t.Settled():
		return t, nil
	case t.ID == "":
		return t, cmp.Or(err, errors.New("the answer ended before it named a task"))
	}
	return t, c.follow(ctx, t)
}

// Wait fetches a task, and follows it until it settles or ctx ends.
func (c *Client) Wait(ctx context.Context, id string) (*Task, error) {
	t, err := c.Get(ctx, id)
	if err != nil {
		return t, err
	}
	return t, c.follow(ctx, t)
}

// Get fetches a task as it stands.
func (c *Client) Get(ctx context.Context, id string) (*Task, error) {
	t := &Task{ID: id}
	return t, c.refresh(ctx, t)
}

func (c *Client) post(ctx context.Context, m Message, t *Task) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	req, err := c.Endpoint.sendRequest(ctx, m)
	if err == nil {
		err = c.sign(req)
	}
	if err != nil {
		return &UnsentError{err}
	}
	if c.Endpoint.Streaming {
		req.Header.Set("Accept", "text/event-stream, application/json")
	}
	var sent delivery.Delivery
	resp, err := c.HTTP.Do(sent.Track(req))
	if err != nil {
		if sent.Withdraw() {
			return &UnsentError{err}
		}
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return c.stream(resp.Body, t, hangUp)
	}
	return c.read(resp, t)
}

func (c *Client) sign(req *http.Request) error {
	header, err := c.Credential(req.Context())
	maps.Copy(req.Header, header)
	setHeaders(req, c.Endpoint.Version)
	return err
}

func (c *Client) read(resp *http.Response, t *Task) error {
	body, err := readBody(resp)
	if err != nil {
		return err
	}
	return c.take(body, t)
}

func (c *Client) take(data []byte, t *Task) error {
	e, err := parseEvent(data)
	if err != nil {
		return err
	}
	first := t.State == ""
	if t.apply(e); first && !t.Settled() && c.Began != nil {
		c.Began(t)
	}
	return nil
}

func (c *Client) stream(body io.Reader, t *Task, hangUp func()) error {
	silence := time.AfterFunc(time.Hour, hangUp)
	defer silence.Stop()
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: MaxResponse}) {
		if err == nil && strings.TrimSpace(event.Data) != "" {
			err = c.take([]byte(event.Data), t)
		}
		switch {
		case err != nil:
			return err
		case t.stale(), t.mayGoOn:
			silence.Reset(stalePatience)
		case t.Settled():
			silence.Reset(linger)
		default:
			silence.Stop()
		}
	}
	return nil
}

func (c *Client) refresh(ctx context.Context, t *Task) error {
	req, err := c.Endpoint.getRequest(ctx, t.ID)
	if err == nil {
		err = c.sign(req)
	}
	if err != nil {
		return err
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err := c.read(resp, t); err != nil || t.size() <= MaxResponse {
		return err
	}
	// Each poll may bring artifacts under new ids.
	return &egress.TooLargeError{Limit: MaxResponse}
}

// follow polls, through failures that may pass. At the end of ctx it returns
// the last poll's failure, if it had one.
func (c *Client) follow(ctx context.Context, t *Task) (failure error) {
	began := time.Now()
	for pause := firstPoll; !t.Settled(); pause = min(pause*3/2, slowestPoll) {
		select {
		case <-ctx.Done():
			return failure
		case <-time.After(pause):
		}
		if time.Since(began) > stalePatience {
			t.answered = ""
		}
		if err := c.refresh(ctx, t); ctx.Err() == nil {
			if failure = err; lasting(err) {
				return err
			}
		}
	}
	return nil
}

func lasting(err error) bool {
	remote, answered := errors.AsType[*RemoteError](err)
	_, refused := errors.AsType[*egress.RefusedError](err)
	_, huge := errors.AsType[*egress.TooLargeError](err)
	return answered && !remote.Passing() || refused || huge
}
