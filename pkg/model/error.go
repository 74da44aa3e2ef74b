package model

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/excerpt"
	"github.com/parley-agents/parley/pkg/secret"
)

// Error is why a model gave no reply. Its text is for people, and names the next step.
type Error struct {
	Message string
	// Retryable means that the same request may yet succeed.
	Retryable bool
	// RetryAfter is how long the provider asked to be left alone, if it did.
	RetryAfter time.Duration
	// ContextExceeded means that a shorter history may succeed.
	ContextExceeded bool
	// badKey asks for the remedy to be added, which depends on the provider.
	badKey bool
}

func (e *Error) Error() string { return e.Message }

func errorf(format string, args ...any) *Error { return &Error{Message: fmt.Sprintf(format, args...)} }

func retryable(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Retryable: true}
}

func declined(reason string) *Error {
	return errorf("declined to answer (%s); reword the message, or start a new thread", oneLine(reason))
}

// blame makes the model the subject of an error's text, and keeps its key out.
func (e Endpoint) blame(err error) *Error {
	known, ok := errors.AsType[*Error](err)
	if !ok {
		known = errorf("could not be asked: %v", err)
	}
	blamed := *known
	if blamed.badKey {
		blamed.Message += fmt.Sprintf("; set a valid one with `parley models login %s`", e.provider())
	}
	blamed.Message = strings.ToValidUTF8(e.Name+" "+e.hideKey(blamed.Message), "\uFFFD")
	return &blamed
}

func (e Endpoint) hideKey(text string) string {
	if len(e.Key) < 8 { // a placeholder, such as "none"
		return text
	}
	return strings.ReplaceAll(text, e.Key, secret.Masked)
}

// unreachable names the host alone, since the rest of an address can be secret.
func (e Endpoint) unreachable(err error) *Error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	var host string
	if u, err := url.Parse(e.BaseURL); err == nil {
		host = u.Host
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return errorf("at %s is not trusted (%v); check the address, or name its authority in SSL_CERT_FILE", host, err)
	}
	return retryable("cannot be reached at %s (%v); check that the address is right and the server is up", host, err)
}

// refused explains a response that is not a 200.
func (e Endpoint) refused(resp *http.Response) *Error {
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return errorf("redirects to %s://%s%s, and keys are not sent on; if that is right, make it the provider's base_url", to.Scheme, to.Host, to.Path)
	}
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	err := parseFault([]byte(e.hideKey(string(data)))).explain(resp.StatusCode) // before an excerpt can cut it in two
	err.RetryAfter = cmp.Or(retryAfter(resp.Header), err.RetryAfter)
	return err
}

func retryAfter(h http.Header) time.Duration {
	if wait, err := time.ParseDuration(h.Get("Retry-After-Ms") + "ms"); err == nil {
		return max(wait, 0)
	}
	if wait, err := time.ParseDuration(h.Get("Retry-After") + "s"); err == nil {
		return max(wait, 0)
	}
	if when, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Until(when), 0)
	}
	return 0
}

// fault is an error in any provider's form.
type fault struct {
	Error   jsontext.Value `json:"error"`
	Message string         `json:"message"`
	Type    string         `json:"type"`
	Code    jsontext.Value `json:"code"`
	Details []struct {
		RetryDelay string `json:"retryDelay"`
	} `json:"details"`
}

func parseFault(data []byte) fault {
	var f fault
	var text string
	switch {
	case decode(data, &text) == nil:
		return fault{Message: text}
	case decode(data, &f) != nil:
	case present(f.Error):
		return parseFault(f.Error)
	case f.Message != "":
		return f
	}
	return fault{Message: string(data)}
}

// streamFault explains an error that came after the status line had said 200.
func streamFault(data []byte) *Error {
	f := parseFault(data)
	status, _ := strconv.Atoi(strings.Trim(string(f.Code), `"`))
	switch {
	case status >= 400 && status < 600:
	case f.mentions("invalid_", "_policy"):
		status = http.StatusBadRequest
	case f.mentions("rate_limit"):
		status = http.StatusTooManyRequests
	default:
		status = http.StatusInternalServerError
	}
	return f.explain(status)
}

func (f fault) mentions(phrases ...string) bool {
	text := strings.ToLower(f.Type + " " + string(f.Code) + " " + f.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (f fault) explain(status int) *Error {
	said := fmt.Sprintf("%d: %s", status, cmp.Or(oneLine(f.Message), http.StatusText(status)))
	switch {
	case status == http.StatusPaymentRequired || f.mentions("insufficient_quota", "credit balance"):
		return errorf("is out of credit (%s); see the account's billing page", said)
	case status == http.StatusTooManyRequests:
		return &Error{Message: fmt.Sprintf("is limiting requests (%s); try again later", said), Retryable: true, RetryAfter: f.delay()}
	case status == http.StatusRequestEntityTooLarge || f.mentions("prompt is too long", "context_length", "context length",
		"context window", "context size", "context limit", "maximum number of tokens allowed", "maximum model length", "maximum prompt length"):
		return &Error{ContextExceeded: true, Message: fmt.Sprintf(
			"cannot take so long a conversation (%s); start a new thread, or set the provider's context_tokens in config.yaml", said)}
	case status == http.StatusUnauthorized || status == http.StatusForbidden || f.mentions("api key not valid", "api key expired"):
		return &Error{Message: fmt.Sprintf("did not accept the key (%s)", said), badKey: true}
	case status == http.StatusNotFound:
		return errorf("was not found (%s); check the model's name and the provider's address, or pick another with `parley models use MODEL`", said)
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500 && status != http.StatusNotImplemented:
		return retryable("failed (%s); try again later", said)
	}
	return errorf("rejected the request (%s); check the model's settings, or pick another with `parley models use MODEL`", said)
}

func (f fault) delay() (longest time.Duration) {
	for _, detail := range f.Details {
		wait, _ := time.ParseDuration(detail.RetryDelay)
		longest = max(longest, wait)
	}
	return longest
}

const maxExcerpt = 500

func oneLine(text string) string {
	return excerpt.Of(strings.Join(strings.Fields(text), " "), maxExcerpt)
}
