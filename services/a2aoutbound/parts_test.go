package a2aoutbound_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func artifacts(each ...string) string { return `"artifacts":[` + strings.Join(each, ",") + `]` }

func TestNamedArtifactsAreToldApart(t *testing.T) {
	r := newRig(t)
	named := func(name string) string {
		return fmt.Sprintf(`{"artifactId":%q,"name":%[1]q,"parts":[{"text":"100"}]}`, name)
	}
	for want, each := range map[string][]string{
		"100":                       {named("fare")},
		"[fare]\n100\n\n[fee]\n100": {named("fare"), named("fee")},
	} {
		r.use(r.fake(func(w http.ResponseWriter, _ heard) {
			result(w, task("t", "c", "COMPLETED", "100", artifacts(each...)))
		}).url)
		equal(t, r.on("t").send("hi").is("result").framed().text, "task_id: t\ncontext_id: c\n\n"+want)
	}
}

func TestImagesInAReplyAreShownOnce(t *testing.T) {
	r := newRig(t)
	gif := func(n int) string { return fmt.Sprint("GIF89a\x00", n) }
	var each []string
	for i, n := range []int{1, 2, 3, 4, 5, 5} {
		each = append(each, fmt.Sprintf(`{"artifactId":"%d","parts":[{"filename":"%d.gif","raw":%q}]}`, i, n, base64.StdEncoding.EncodeToString([]byte(gif(n)))))
	}
	r.use(r.fake(func(w http.ResponseWriter, _ heard) { result(w, task("t", "c", "COMPLETED", "", artifacts(each...))) }).url)
	reply := r.on("t").send("draw").is("result", "[file 1.gif, 8 bytes, an image]", "5.gif", "images (4) are from acme too")
	equal(t, len(reply.images), 4)
	for i, image := range reply.images {
		equal(t, string(image.GetData()), gif(i+2))
	}
}

func TestJSONGoesAsDataToAnAgentThatTakesNoText(t *testing.T) {
	const object, onlyJSON = `{"n":9007199254740993}`, `"defaultInputModes":["application/json"]`
	r := newRig(t)
	for _, test := range []struct{ card, message, want string }{
		{cardFor("/in", onlyJSON), " " + object + "\n", `"parts":[{"data":` + object + `}]`},
		{cardFor("/in", onlyJSON), "{words", `"parts":[{"text":"{words"}]`},
		{cardFor("/in", `"defaultInputModes":["application/json","text/plain"]`), "{}", `"parts":[{"text":"{}"}]`},
		{`{"url":"/in",` + onlyJSON + `}`, "{}", `"parts":[{"kind":"data","data":{}}]`},
		{`{"url":"/in","preferredTransport":"HTTP+JSON",` + onlyJSON + `}`, object, `"content":[{"data":{"data":` + object + `}}]`},
	} {
		f := r.fake(nil)
		echo := func(w http.ResponseWriter, req *http.Request) { says(string(must(io.ReadAll(req.Body))))(w, heard{}) }
		f.HandleFunc("/in", echo)
		f.HandleFunc("/in/", echo)
		f.show(test.card)
		r.use(f.url)
		r.on("t").send(test.message).is("result", test.want)
	}
}

func TestPollsDoNotPileUp(t *testing.T) {
	r, polls, text := newRig(t), atomic.Int32{}, strings.Repeat("x", 6<<20)
	r.use(r.fake(func(w http.ResponseWriter, _ heard) {
		result(w, task("t", "c", "WORKING", "", artifacts(fmt.Sprintf(`{"artifactId":"%d","parts":[{"text":"%s"}]}`, polls.Add(1), text))))
	}).url, within(120))
	r.on("t").send("hi").is("result", "State: working", "over the limit")
	equal(t, polls.Load(), 3)
}
