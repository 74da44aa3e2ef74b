package bus

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Accounts is the part of a NATS configuration that says who may do what.
//
// Permissions alone confine nobody: NATS answers a request on whatever reply
// subject it names, and a stream or a consumer can be made to read or publish
// any subject. None of that leaves an account, except as Share and Open allow.
type Accounts map[string]*Account

// Account is a space of subjects and streams, with one user.
type Account struct {
	JetStream bool      `json:"jetstream,omitzero"`
	Users     [1]User   `json:"users"`
	Exports   []*export `json:"exports,omitempty"`
	Imports   []imports `json:"imports,omitempty"`
}

// User logs in with a password, or else with a certificate that has its name.
type User struct {
	Name        string `json:"user"`
	Password    string `json:"password,omitzero"`
	Permissions struct {
		Publish   []string `json:"publish,omitempty"`
		Subscribe []string `json:"subscribe,omitempty"`
	} `json:"permissions,omitzero"`
	// Unlimited leaves the user without permissions, and so with every subject.
	Unlimited bool `json:"-"`
}

type export struct {
	Stream   string   `json:"stream,omitzero"`
	Service  string   `json:"service,omitzero"`
	Answers  string   `json:"response_type,omitzero"`
	Accounts []string `json:"accounts"`
}

type imports struct {
	Stream  source `json:"stream,omitzero"`
	Service source `json:"service,omitzero"`
	To      string `json:"to,omitzero"`
}

type source struct {
	Account string `json:"account"`
	Subject string `json:"subject"`
}

// Request is one kind of request from one account to another.
type Request struct {
	Subject string
	// Reaches is its subject on arrival.
	Reaches string
	// Many allows more than one answer.
	Many bool
}

// MayPublish lets the account's user publish to subjects.
func (a *Account) MayPublish(subjects ...string) {
	a.allow(&a.Users[0].Permissions.Publish, subjects)
}

// MaySubscribe lets the account's user subscribe to subjects.
func (a *Account) MaySubscribe(subjects ...string) {
	a.allow(&a.Users[0].Permissions.Subscribe, subjects)
}

func (a *Account) allow(list *[]string, subjects []string) {
	if !a.Users[0].Unlimited {
		*list = slices.Compact(slices.Sorted(slices.Values(append(*list, subjects...))))
	}
}

// Share lets the account to hear subject as it is published in from.
func (a Accounts) Share(from, to, subject string) {
	if a[to].MaySubscribe(subject); from != to && a[from].grant(export{Stream: subject}, to) {
		a[to].Imports = append(a[to].Imports, imports{Stream: source{from, subject}})
	}
}

// Open lets the account from make requests of to.
func (a Accounts) Open(from, to string, requests ...Request) {
	for _, r := range requests {
		e := export{Service: r.Reaches, Answers: "singleton"}
		if r.Many {
			e.Answers = "stream"
		}
		if a[from].MayPublish(r.Subject); from != to && a[to].grant(e, from) {
			a[from].Imports = append(a[from].Imports, imports{Service: source{to, r.Reaches}, To: r.Subject})
		}
	}
}

// grant exports e to another account, and reports whether that is new.
func (a *Account) grant(e export, other string) bool {
	i := slices.IndexFunc(a.Exports, func(have *export) bool { return have.Stream == e.Stream && have.Service == e.Service })
	if i < 0 {
		i, a.Exports = len(a.Exports), append(a.Exports, &e)
	}
	if slices.Contains(a.Exports[i].Accounts, other) {
		return false
	}
	a.Exports[i].Accounts = append(a.Exports[i].Accounts, other)
	return true
}

// Config is the accounts as NATS's configuration has them.
func (a Accounts) Config() (string, error) {
	text, err := json.Marshal(a, json.Deterministic(true), jsontext.WithIndent("  "))
	return "accounts: " + string(text) + "\n", err
}
