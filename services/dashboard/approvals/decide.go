package approvals

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/parley-agents/parley/pkg/approval"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// always is an approval that saves a rule.
const always = "always"

func (p pages) decide(w http.ResponseWriter, r *http.Request) error {
	req, err := p.decision(r)
	if err != nil {
		return err
	}
	if _, err := p.inbox.Decide(r.Context(), req); err != nil {
		return err
	}
	here := web.Here(r, inboxPath)
	if web.IsHTMX(r) && !strings.HasPrefix(here, inboxPath) { // a chat's own stream takes the card away
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	verdict := &registryv1.Verdict{Outcome: approval.OutcomeOf(req.GetDecision()), Remembered: req.GetRemember() != nil}
	return web.Done(w, r, here, verdictText(verdict)+".")
}

func (p pages) decision(r *http.Request) (req *registryv1.DecideRequest, err error) {
	name := r.PathValue("decision")
	attempts, err := strconv.ParseUint(r.FormValue("attempts"), 10, 32)
	req = &registryv1.DecideRequest{
		Caller: web.Caller(r), Id: r.PathValue("id"), Reason: web.Text(r, "reason"), Attempts: new(uint32(attempts)),
		Decision: registryv1.Decision(registryv1.Decision_value["DECISION_"+strings.ToUpper(name)]),
	}
	switch {
	case err != nil || req.GetDecision() == registryv1.Decision_DECISION_UNSPECIFIED && name != always:
		return nil, web.Refuse("That is not a decision that this page offers. Load the page again.")
	case name == always:
		req.Decision = registryv1.Decision_DECISION_APPROVE
		req.Remember, err = remembered(r)
	case req.GetDecision() == registryv1.Decision_DECISION_ANSWER:
		req.Answer, err = p.answer(r)
	}
	return req, err
}

func remembered(r *http.Request) (*registryv1.Remember, error) {
	remember := &registryv1.Remember{
		ThisThread: r.Form.Has("thread"), WholeServer: r.Form.Has("server"), SameHost: r.Form.Has("host"),
		Arguments: r.Form["arg"], CommandPrefix: web.Text(r, "prefix"),
	}
	if r.FormValue("ttl") == "" {
		return remember, nil
	}
	ttl, err := time.ParseDuration(r.FormValue("ttl"))
	if err != nil || ttl <= 0 {
		return nil, web.Refuse("Choose how long the rule lasts from the list.")
	}
	remember.Ttl = durationpb.New(ttl)
	return remember, nil
}

// answer makes a JSON object of the fields that the call's question asks for.
func (p pages) answer(r *http.Request) ([]byte, error) {
	call, err := p.get(r)
	if err != nil {
		return nil, err
	}
	question, err := approval.QuestionOf(call)
	if err != nil { // the form asked for the JSON itself
		return []byte(r.FormValue("answer")), nil
	}
	content := map[string]jsontext.Value{}
	for i, field := range question.Fields {
		value, ok := field.Parse(web.Text(r, fieldName(i)))
		if !ok {
			return nil, web.Refuse("%s needs %s.", cmp.Or(field.Title, field.Name), wanted(field))
		} else if value != nil {
			content[field.Name] = value
		}
	}
	return json.Marshal(content, json.Deterministic(true))
}

func fieldName(i int) string { return "field-" + strconv.Itoa(i) }

func wanted(field approval.Field) string {
	switch field.Type {
	case "string", "boolean":
		return "an answer"
	case "integer":
		return "a whole number"
	case "number":
		return "a number"
	default:
		return `JSON, such as ["a", "b"]`
	}
}
