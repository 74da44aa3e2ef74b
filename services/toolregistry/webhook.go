package toolregistry

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	noticeType        = "approval.requested"
	webhookWithin     = 10 * time.Second
	webhookDeliveries = 16
	webhooksAtOnce    = 16
)

// webhook tells people that a call waits for them. It reads the records' own
// stream, so a notice survives a crash, and lapses when its call is decided.
type webhook struct {
	deps   service.Deps
	client *http.Client
}

// notice has no arguments: they may be private, and a chat channel is not.
type notice struct {
	Type    string    `json:"type"`
	Kind    string    `json:"kind"`
	ID      string    `json:"id"`
	Tool    string    `json:"tool"`
	Agent   string    `json:"agent"`
	Caller  string    `json:"caller"`
	Expires time.Time `json:"expires,omitzero"`
	// Text is the field that Slack and Mattermost show.
	Text string `json:"text"`
}

func newWebhook(deps service.Deps) *webhook {
	return &webhook{deps: deps, client: &http.Client{
		Timeout: webhookWithin, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (w *webhook) run(ctx context.Context) {
	var sends errgroup.Group
	sends.SetLimit(webhooksAtOnce)
	consumer := jetstream.ConsumerConfig{Durable: "webhook", AckWait: 2 * webhookWithin, MaxDeliver: webhookDeliveries}
	w.deps.Bus.Work(ctx, bus.TableStream(bus.CallsTable), consumer, func(msg jetstream.Msg) {
		if hook := w.deps.Config.Current().Deployment.Approvals.Webhook; hook.URL == "" {
			_ = msg.Ack()
		} else {
			sends.Go(func() error { w.handle(ctx, hook, msg); return nil })
		}
	})
	_ = sends.Wait()
}

func (w *webhook) handle(ctx context.Context, hook config.Webhook, msg jetstream.Msg) {
	meta, err := msg.Metadata()
	if err != nil {
		_ = msg.Term()
		return
	}
	call := &registryv1.Record{}
	if err = w.deps.Bus.Decode(ctx, msg.Headers(), msg.Data(), call); err == nil && needsPerson(call) {
		err = w.send(ctx, hook, fmt.Sprintf("%s-%d", call.GetId(), meta.Sequence.Stream), newNotice(call))
	}
	if err != nil {
		w.deps.Log.Warn("the approvals webhook failed", "call", call.GetId(), "attempt", meta.NumDelivered, "error", err)
		_ = msg.NakWithDelay(time.Second << (meta.NumDelivered - 1))
		return
	}
	_ = msg.Ack()
}

func newNotice(call *registryv1.Record) notice {
	n := notice{
		Type: noticeType, Kind: waitKind(call), ID: call.GetId(), Tool: call.GetName(),
		Agent: call.GetOrigin().GetAgent(), Caller: caller.Display(call.GetCaller()),
	}
	if call.GetExpires() != nil {
		n.Expires = call.GetExpires().AsTime()
	}
	who := "Agent " + n.Agent
	if call.GetRelay() != nil {
		who = "An outside caller"
	}
	n.Text = fmt.Sprintf("%s waits for a person (%s): %s. See `parley approvals list`.", who, n.Kind, n.Tool)
	return n
}

func (w *webhook) send(ctx context.Context, hook config.Webhook, id string, n notice) error {
	address, addressErr := w.deps.Secrets.Expand(ctx, hook.URL)
	secret, secretErr := w.deps.Secrets.Expand(ctx, hook.Secret)
	body, err := json.Marshal(n)
	if err := errors.Join(addressErr, secretErr, err); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	sign(req.Header, secret, id, body)
	resp, err := w.client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return errors.New("it answered " + resp.Status)
	}
	return nil
}

// withoutURL keeps the address, which is often a credential, out of the log.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// sign adds the headers of the Standard Webhooks specification.
func sign(header http.Header, secret, id string, body []byte) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", now)
	if secret == "" {
		return
	}
	key := []byte(secret)
	if encoded, ok := strings.CutPrefix(secret, "whsec_"); ok {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			key = decoded
		}
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + now + "."))
	mac.Write(body)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}
