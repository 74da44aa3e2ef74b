package a2aoutbound

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/caller"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// reference is an id that the model gave, beside the one that its thread is at.
type reference struct {
	kind        idKind
	id, current string
}

// needsConsent ends a call with a question for the person.
type needsConsent struct{ message string }

func (e *needsConsent) Error() string { return e.message }

func (e *needsConsent) question() *toolv1.Question {
	return &toolv1.Question{Request: fmt.Appendf(nil, `{"message":%s,"requestedSchema":{"type":"object","properties":{}}}`, []byte(quoted(e.message)))}
}

// admit lets a thread use the ids that it was given. All threads share the
// entry's credential, so the remote cannot keep them apart. Another thread's id
// takes the word of the person whose threads both are, and another caller's is
// refused. An id from elsewhere passes in a send, whose arguments the gate shows.
func (c *call) admit(ctx context.Context, gated bool, references ...reference) error {
	if c.req.GetOrigin().GetAgent() == "" && caller.IsAdmin(c.req.GetCaller()) {
		return nil
	}
	var foreign []string
	for _, ref := range references {
		if ref.id == "" || ref.id == ref.current {
			continue
		}
		switch claim, err := c.thread.claim(ctx, ref.kind, ref.id); {
		case err != nil:
			return err
		case c.thread.owns(claim), claim == nil && gated && !c.remote.stranger:
		case !c.req.GetAttended() || claim != nil && claim.GetPrincipal() != c.thread.self.GetPrincipal():
			return fmt.Errorf("nothing was sent: %s did not give this thread that %s_id; use one from an earlier reply", c.remote.Name, ref.kind)
		case claim == nil:
			foreign = append(foreign, fmt.Sprintf("the %s %q, which no thread began", ref.kind, ref.id))
		default:
			foreign = append(foreign, fmt.Sprintf("the %s %q of the thread %q", ref.kind, ref.id, cmp.Or(claim.GetThread(), "parley tools call")))
		}
	}
	if len(foreign) == 0 {
		return nil
	}
	return c.consent(fmt.Sprintf("%s wants to use, at %s, %s. Allow it?", c.remote.agent, c.remote.Name, strings.Join(foreign, " and ")))
}

func (c *call) consent(question string) error {
	if c.req.GetAnswer() == nil {
		return &needsConsent{question}
	}
	var answer struct {
		Action string `json:"action"`
	}
	if json.Unmarshal(c.req.GetAnswer().GetResponse(), &answer) != nil || answer.Action != "accept" {
		return fmt.Errorf("nothing was sent: the user did not allow this thread to use that conversation with %s", c.remote.Name)
	}
	return nil
}
