package a2aoutbound_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

func TestTheCredentialIsReadAtCallTimeAndMasked(t *testing.T) {
	r := newRig(t)
	f := r.fake(func(w http.ResponseWriter, h heard) {
		got := h.Header.Get("Authorization") + h.Header.Get("X-API-Key")
		stream(w, fmt.Sprintf(`{"taskId":"t","artifact":{"parts":[{"text":%q}]}}`, got[:len(got)-3]),
			fmt.Sprintf(`{"append":true,"artifact":{"parts":[{"text":%q},{"data":"%s"}]}}`, got[len(got)-3:], strings.ReplaceAll(got, "k", `\u006b`)),
			task("t", got, "COMPLETED", ""))
	})
	r.use(f.url, signedIn("bearer"))
	r.on("t").send("hi").is(unsent, "parley vault set ACME")
	r.secret("ACME", "first-key\n")
	equal(t, strings.Count(r.on("t").send("hi").is("result").lacks("first").text, "Bearer [secret]"), 3)
	r.secret("ACME", "second-key")
	r.use(f.url, signedIn("api_key"))
	r.on("t").send("hi").is("result").lacks("second")
	sent := f.heard("/rpc")
	equal(t, sent[0].Header.Get("Authorization")+", "+sent[1].Header.Get("X-API-Key"), "Bearer first-key, second-key")
	for _, h := range f.heard(cardPath) {
		equal(t, h.Header.Get("Authorization")+h.Header.Get("X-API-Key"), "")
	}
}

func TestTheCredentialFollowsNoRedirect(t *testing.T) {
	r := newRig(t)
	f := r.fake(func(w http.ResponseWriter, h heard) {
		if h.Header.Get("X-API-Key") == "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Location", "/moved")
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	r.secret("ACME", "the-key")
	r.use(f.url, signedIn("api_key"))
	r.on("t").send("hi").is("error", "not followed")
	f.show("")
	r.on("t").send("hi").is(unsent, "not followed")
	equal(t, len(f.heard("/moved")), 0)
}

func TestClientCredentials(t *testing.T) {
	r := newRig(t)
	var issued, valid atomic.Int32
	f := r.fake(func(w http.ResponseWriter, h heard) {
		if got := h.Header.Get("Authorization"); got == fmt.Sprint("Bearer access-", valid.Load()) {
			says("welcome "+got)(w, h)
		} else {
			http.Error(w, "revoked: "+got, http.StatusUnauthorized)
		}
	})
	f.HandleFunc("/token", func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := req.BasicAuth(); id+":"+secret+" "+req.FormValue("grant_type") != "parley:client-secret client_credentials" {
			http.Error(w, `{"error":"invalid_client `+req.FormValue("client_secret")+`"}`, http.StatusUnauthorized)
			return
		}
		valid.Store(issued.Add(1))
		fmt.Fprintf(w, `{"access_token":"access-%d","expires_in":3600}`, issued.Load())
	})
	const schemes = `"securitySchemes":{"o":{"oauth2SecurityScheme":{"flows":{"clientCredentials":{"tokenUrl":%q}}}}}`
	f.show(cardFor("/rpc", fmt.Sprintf(schemes, "https://elsewhere.example/token")))
	r.use(f.url, signedIn("oauth2"))
	r.secret("ACME", "wrong-secret")
	r.on("t").send("hi").is(unsent, "set it as token_url")
	f.show(cardFor("/rpc", fmt.Sprintf(schemes, f.url+"/token")))
	r.use(f.url, signedIn("oauth2"))
	r.on("t").send("hi").is(unsent, "invalid_client [secret]")

	r.secret("ACME", "client-secret")
	r.on("t").send("hi").is("result", "welcome Bearer [secret]")
	r.on("t").send("hi").is("result")
	equal(t, issued.Load(), 1)
	valid.Store(0)
	r.on("t").send("hi").is("error", "revoked: Bearer [secret]")
	r.on("t").send("hi").is("result")
	equal(t, issued.Load(), 2)
}

func TestNoSecretLeaves(t *testing.T) {
	const value = `s3cret/"värde"`
	r := newRig(t)
	f := r.fake(says("hello"))
	r.use(f.url)
	r.secret("UNUSED", value)
	r.on("t").send("it is "+value+".").is(unsent, "value of a secret").lacks("s3cret")
	r.on("t").call("a2a_send_message", `{"agent":"acme","message":"\u00733cret\/\"värde\""}`).is(unsent, "value of a secret")
	r.on("t").send("hi", fmt.Sprintf(`"context_id":%q`, value)).is(unsent, "value of a secret")
	r.on("t").get(value).is(unsent, "value of a secret")
	equal(t, len(f.heard("/rpc")), 0)
	r.on("t").send(`hi, 100% of s3cret\`).is("result", "hello")
	r.vault.down.Store(true)
	r.on("t").send("hi").is(unsent, "could not check")
}

func TestCheckStopsAtTheStepThatFails(t *testing.T) {
	r := newRig(t)
	f := r.fake(func(w http.ResponseWriter, h heard) {
		switch {
		case h.Path != "/rpc":
			w.WriteHeader(http.StatusNotFound)
		case h.Header.Get("Authorization") != "Bearer right":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprint(w, `{"error":{"code":-32001,"message":"no such task"}}`)
		}
	})
	last := func() string {
		client := remotev1.NewRemoteServiceClient(r.Deps[rpc.Gateway].RPC.Conn(rpc.Outbound))
		steps := must(client.Check(t.Context(), &remotev1.CheckRequest{Caller: caller.Owner(), Agent: "assistant", Name: "acme"})).GetSteps()
		return fmt.Sprint(steps[len(steps)-1].GetName(), " ", steps[len(steps)-1].GetOk())
	}
	equal(t, last(), "entry false")
	r.use(f.url, func(e *config.RemoteAgent, _ *config.Config) { e.AllowInsecureHTTP = false })
	equal(t, last(), "address false")
	r.use(f.url + "/wrong")
	equal(t, last(), "card false")
	r.use(f.url, signedIn("bearer"))
	equal(t, last(), "credential false")
	r.secret("ACME", "wrong")
	equal(t, last(), "request false")
	r.secret("ACME", "right")
	equal(t, last(), "request true")
	f.show(cardFor("https://elsewhere.example"))
	equal(t, last(), "endpoint false")
	for _, h := range f.heard("/rpc") {
		equal(t, h.Method, "GetTask")
	}
}

func TestCheckPassesOnlyWhatSpeaksA2A(t *testing.T) {
	r := newRig(t)
	client := remotev1.NewRemoteServiceClient(r.Deps[rpc.Gateway].RPC.Conn(rpc.Outbound))
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{200, `{"error":{"code":-32009,"message":"version"}}`, "false error -32009"},
		{200, `{"error":{"code":-32000,"message":"Unauthorized"}}`, "false error -32000"},
		{404, `{"code":404,"message":"no route"}`, "false HTTP 404"},
		{502, `{"error":{"code":502,"message":"no upstream"}}`, "false HTTP 502"},
		{200, `{"error":{"code":-32601,"message":"no such method"}}`, "true the endpoint answers, but"},
	} {
		r.use(r.fake(func(w http.ResponseWriter, _ heard) {
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		}).url)
		step := must(client.Check(t.Context(), &remotev1.CheckRequest{Caller: caller.Owner(), Agent: "assistant", Name: "acme"})).GetSteps()[5]
		outcome{t: t, text: fmt.Sprint(step.GetOk(), " ", step.GetDetail())}.is("", test.want)
	}
}

func TestACardWhoseTokenEndpointFailsIsFetchedAgain(t *testing.T) {
	r := newRig(t)
	f := r.fake(says("hello"))
	r.secret("ACME", "client secret")
	r.use(f.url, signedIn("oauth2"))
	r.on("t").send("hi").is(unsent, "set token_url")
	r.on("t").send("hi").is(unsent, "set token_url")
	equal(t, len(f.heard(cardPath)), 2)
}
