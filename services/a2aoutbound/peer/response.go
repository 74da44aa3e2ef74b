package peer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// RemoteError is a remote's answer that is an error. Its text is the remote's.
type RemoteError struct {
	// Status is HTTP's, which is 200 for most errors of JSON-RPC.
	Status int
	// Code is set when the answer is an error object of the protocol.
	Code    int
	Message string
}

func (e *RemoteError) Error() string {
	if e.Status == http.StatusOK {
		return fmt.Sprintf("error %d: %s", e.Code, e.Message)
	}
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", e.Status, http.StatusText(e.Status), e.Message), ": ")
}

// Definite is false for what a proxy may say of a request that the agent has acted on.
func (e *RemoteError) Definite() bool {
	return e.Status < http.StatusInternalServerError || e.Code < 0
}

// Passing reports whether the same request may succeed later.
func (e *RemoteError) Passing() bool { return !e.Definite() || e.Status == http.StatusTooManyRequests }

// IsUnauthorized reports whether the remote wants a credential, or another one.
func IsUnauthorized(err error) bool {
	remote, ok := errors.AsType[*RemoteError](err)
	return ok && (remote.Status == http.StatusUnauthorized || remote.Status == http.StatusForbidden)
}

// unmarshal also takes snake_case names, which ProtoJSON allows a sender.
func unmarshal[T any](data []byte, into *T) error {
	return json.Unmarshal(data, into, json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Plain spells JSON on one line and without needless escapes, so that a search
// for a text finds it. Numbers keep their digits, and what is no JSON stays as it is.
func Plain(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return strings.TrimSpace(string(value))
}

func readBody(resp *http.Response) ([]byte, error) {
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode/100 == 2 {
		return body, err
	}
	// Over HTTP+JSON, 0.3 sends the error object bare.
	var failed struct {
		errorObject
		Error errorObject `json:"error"`
	}
	if unmarshal(body, &failed) == nil {
		if e := cmp.Or(failed.Error, failed.errorObject); e.Code != 0 {
			return nil, e.at(resp.StatusCode)
		}
	}
	return nil, &RemoteError{Status: resp.StatusCode, Message: cmp.Or(Plain(body), resp.Header.Get("WWW-Authenticate"))}
}

type errorObject struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *errorObject) at(status int) error {
	return &RemoteError{Status: status, Code: e.Code, Message: e.Message}
}

// event is whatever a remote answers or streams, in any dialect: a message, a
// task, an update of one, or an envelope around those. Its shape says which.
type event struct {
	Error          *errorObject `json:"error"`
	Result         *event       `json:"result"`
	Task           *event       `json:"task"`
	Message        *event       `json:"message"`
	StatusUpdate   *event       `json:"statusUpdate"`
	ArtifactUpdate *event       `json:"artifactUpdate"`

	// ID is a task's, or in an envelope that of the JSON-RPC request.
	ID        jsontext.Value `json:"id"`
	TaskID    string         `json:"taskId"`
	ContextID string         `json:"contextId"`

	MessageID string `json:"messageId"`
	Role      string `json:"role"`
	Parts     []part `json:"parts"`
	Content   []part `json:"content"`

	Status *struct {
		State   string `json:"state"`
		Message event  `json:"message"`
	} `json:"status"`
	History   []event    `json:"history"`
	Artifacts []artifact `json:"artifacts"`
	Artifact  *artifact  `json:"artifact"`
	Append    bool       `json:"append"`
}

type artifact struct {
	ID    string `json:"artifactId"`
	Name  string `json:"name"`
	Parts []part `json:"parts"`
}

// MaxID bounds the id of a task or a context, in bytes.
const MaxID = 1024

// parseEvent returns the event inside its envelopes, with a task's id in TaskID.
func parseEvent(data []byte) (*event, error) {
	e := &event{}
	if err := unmarshal(data, e); err != nil {
		return nil, fmt.Errorf("the answer is not A2A: %w", err)
	}
	if e.Error != nil {
		return nil, e.Error.at(http.StatusOK)
	}
	e = cmp.Or(e.Result, e)
	e = cmp.Or(e.Task, e.Message, e.StatusUpdate, e.ArtifactUpdate, e)
	if e.TaskID == "" && e.Status != nil {
		_ = unmarshal(e.ID, &e.TaskID) // a task with no id cannot be followed, which shows later
	}
	switch {
	case e.Status == nil && e.Artifact == nil && e.Role == "" && e.Parts == nil:
		return nil, errors.New("the answer is neither a task nor a message")
	case len(e.TaskID) > MaxID || len(e.ContextID) > MaxID:
		return nil, fmt.Errorf("the answer has an id of over %d bytes", MaxID)
	}
	return e, nil
}
