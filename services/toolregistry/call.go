package toolregistry

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/auditlog"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

const maxArguments = 16 << 20

// newCall is a request in the form that is stored, whether or not it will be.
// It unwraps call_tool, so that everything after sees the real tool.
func newCall(req *registryv1.CallRequest) (*registryv1.Record, error) {
	call := &registryv1.Record{Id: req.GetId(), Caller: req.GetCaller(), Origin: req.GetOrigin(), Name: req.GetName()}
	if call.Relay = req.GetRelay(); call.Relay != nil {
		return call, takeRelayed(call, req.GetArguments())
	}
	arguments, err := checkArguments(req.GetArguments())
	if err != nil || call.Name != callToolName {
		call.Arguments = arguments
		return call, err
	}
	var inner struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	if json.Unmarshal(arguments, &inner) != nil || inner.Name == "" {
		return call, errors.New(callToolName + ` takes "name", a string, and "arguments", an object`)
	}
	call.Name = inner.Name
	call.Arguments, err = checkArguments(inner.Arguments)
	return call, err
}

// checkArguments admits only an object with no duplicate keys, which the
// approver, the audit trail and the tool cannot read differently.
func checkArguments(arguments []byte) ([]byte, error) {
	if len(arguments) > maxArguments {
		return nil, fmt.Errorf("the arguments are larger than %d MiB", maxArguments>>20)
	}
	value := jsontext.Value(bytes.TrimSpace(arguments))
	if len(value) == 0 || string(value) == "null" {
		return []byte("{}"), nil
	}
	if !value.IsValid() {
		return nil, fmt.Errorf("the arguments are not valid JSON: %w", json.Unmarshal(value, new(jsontext.Value)))
	}
	if value.Kind() != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return value, nil
}

// trail is an audit record about a call.
func trail(action string, call *registryv1.Record) auditlog.Record {
	r := auditlog.By(call.GetCaller(), action, call.GetName())
	r.Agent, r.Thread, r.Call = call.GetOrigin().GetAgent(), call.GetOrigin().GetThread(), call.GetId()
	return r
}

func resultTrail(call *registryv1.Record, result *toolv1.Result) auditlog.Record {
	r := trail("tool.result", call)
	if r.Outcome, r.Result = "ok", result.GetJson(); result.GetIsError() {
		r.Outcome = "error"
	}
	return r
}

// answers is the caller's end of a call.
type answers struct {
	stream registryv1.RegistryService_CallServer
}

func (a answers) result(result *toolv1.Result) error {
	return a.stream.Send(&registryv1.CallResponse{Event: &registryv1.CallResponse_Result{Result: result}})
}

func (a answers) wait(call *registryv1.Record) error {
	wait := &registryv1.Wait{Id: call.GetId(), Name: call.GetName(), State: call.GetState()}
	return a.stream.Send(&registryv1.CallResponse{Event: &registryv1.CallResponse_Wait{Wait: wait}})
}

// progress is dropped if the caller has gone; the call goes on.
func (a answers) progress(progress *toolv1.Progress) {
	_ = a.stream.Send(&registryv1.CallResponse{Event: &registryv1.CallResponse_Progress{Progress: progress}})
}
