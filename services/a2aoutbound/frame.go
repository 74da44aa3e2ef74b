package a2aoutbound

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/parley-agents/parley/pkg/egress"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/untrusted"
)

const maxErrorChars = 2000

// frame marks text, already masked, as the remote's.
func (r *remote) frame(text string) string { return untrusted.Frame(r.Name, text) }

func (r *remote) mask(text string) string {
	return strings.ToValidUTF8(r.secrets.Mask.Text(r.used.Text(text)), "\uFFFD")
}

// fit masks before it cuts, since half a secret would no longer be found.
func (r *remote) fit(text string) string { return shorten(r.mask(text), r.rules.MaxReplyChars) }

// shorten keeps the end too, where a question or a conclusion is.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	runes, tail := []rune(text), limit/4
	if len(runes) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[truncated: %d characters left out]\n%s", string(runes[:limit-tail]), len(runes)-limit, string(runes[len(runes)-tail:]))
}

// cause words an error for whoever is calling. An outside caller learns nothing of our network.
func (r *remote) cause(err error) string {
	refused, isRefusal := errors.AsType[*egress.RefusedError](err)
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("no answer came within the time limit of %v (timeout_seconds)", r.timeLimit())
	case r.stranger && isRefusal:
		return fmt.Sprintf("the egress rules refuse it (%s)", refused.Rule)
	case r.stranger && (isNetwork || isDNS):
		return "the connection failed"
	}
	return shorten(r.mask(rpc.Message(err)), min(maxErrorChars, max(r.rules.MaxReplyChars, maxErrorChars/4)))
}

// explain frames every error from the way to a remote: even those of net/http
// and TLS quote what it sent.
func (r *remote) explain(err error) string { return r.frame(r.cause(err)) }

func (r *remote) unreachable(err error) error {
	return fmt.Errorf("%s cannot be reached, and no message was sent. %s\n%s", r.Name, r.checkAdvice(), r.explain(err))
}

func (r *remote) checkAdvice() string {
	return fmt.Sprintf("The owner can run `parley remote check %s %s`.", r.agent, r.Name)
}
