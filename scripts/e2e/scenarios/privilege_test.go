package scenarios

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const modelKey = "ANTHROPIC_API_KEY"

func TestMCPHostsCredentialsReachNothingElse(t *testing.T) {
	w := start(t, options{mode: harness.Split})
	w.Pipe("a-key-for-the-model", "vault", "set", modelKey)
	ask := w.Go("ask", call(harness.Change, `{}`))
	id := w.awaited().ID

	w.refusesByGRPC(id)
	w.refusesByNATS(id)
	w.keepsDetoursInTheAccount()
	w.keepsAWrittenKeyFromTheHost()

	equal(t, w.awaited().ID, id)
	equal(t, len(w.tool.Calls()), 0)
	equal(t, len(harness.List[struct{}](w.Stack, "tokens", "list")), 0)
	w.Must("approvals", "approve", id)
	equal(t, ask.Output(), "did {}")
	w.hasEachStreamOnce()
}

// dialAs connects to a service with another's certificate.
func (w *world) dialAs(from, to string) *grpc.ClientConn {
	address := regexp.MustCompile(`serving gRPC: address=(\S+)`).FindStringSubmatch(w.Processes[to].Stderr.String())[1]
	id, err := identity.Load(w.Credentials, from)
	equal(w.t, err, nil)
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(id.TLS())), grpc.WithAuthority(to))
	equal(w.t, err, nil)
	w.t.Cleanup(func() { conn.Close() })
	return conn
}

func (w *world) refusesByGRPC(approval string) {
	t, ctx := w.t, w.t.Context()
	_, err := authv1.NewAuthServiceClient(w.dialAs(rpc.MCPHost, rpc.Auth)).MintToken(ctx, &authv1.MintTokenRequest{Caller: caller.Owner(), Label: "x"})
	equal(t, status.Code(err), codes.PermissionDenied)
	_, err = registryv1.NewApprovalServiceClient(w.dialAs(rpc.MCPHost, rpc.Registry)).Decide(ctx,
		&registryv1.DecideRequest{Caller: caller.Owner(), Id: approval, Decision: registryv1.Decision_DECISION_APPROVE})
	equal(t, status.Code(err), codes.PermissionDenied)

	vault := vaultv1.NewVaultServiceClient(w.dialAs(rpc.MCPHost, rpc.Vault))
	_, err = vault.Read(ctx, &vaultv1.ReadRequest{Name: modelKey})
	equal(t, status.Code(err), codes.PermissionDenied)
	own, _ := vault.ReadOwn(ctx, &vaultv1.ReadOwnRequest{Name: modelKey})
	equal(t, string(own.GetValue()), "")
	key, err := vaultv1.NewVaultServiceClient(w.dialAs(rpc.Runtime, rpc.Vault)).Read(ctx, &vaultv1.ReadRequest{Name: modelKey})
	equal(t, err, nil)
	equal(t, string(key.GetValue()), "a-key-for-the-model")
}

func (w *world) refusesByNATS(approval string) {
	t, refusals := w.t, make(chan error, 64)
	host := w.Connect(rpc.MCPHost, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	refused := func(subject string) {
		t.Helper()
		equal(t, host.NATS.Flush(), nil)
		contains(t, host.NATS.LastError().Error(), `"`+subject+`"`)
		equal(t, errors.Is(<-refusals, nats.ErrPermissionViolation), true)
	}
	for _, subject := range []string{
		bus.AuditSubject(rpc.Auth), bus.PresenceSubject(rpc.Auth), bus.ApprovalDecided, bus.ThreadSubject(0, "key", "in"),
		bus.BorrowedAPI + "STREAM.MSG.GET." + bus.TableStream("vault"), bus.BorrowedAPI + "STREAM.PURGE." + bus.TableStream("config"),
		bus.BorrowedAPI + "STREAM.MSG.GET." + bus.TableStream(config.KeysTable), bus.BlobSubject(rpc.Runtime, "digest.0"),
	} {
		equal(t, host.NATS.Publish(subject, nil), nil)
		refused(subject)
	}
	for _, subject := range []string{">", bus.InboxPrefix + rpc.Vault + ".>", bus.AuditSubject(">"), "parley.turn.>"} {
		_, err := host.NATS.SubscribeSync(subject)
		equal(t, err, nil)
		refused(subject)
	}
	for table, key := range map[string]string{"tokens": "forged", bus.CallsTable: approval, "config": "current"} {
		_, err := host.Publish(t.Context(), &nats.Msg{Subject: bus.TableSubject(table, key)})
		equal(t, errors.Is(err, jetstream.ErrNoStreamResponse), true)
	}
	for _, stream := range []string{bus.TableStream("vault"), bus.TableStream("tokens"), bus.BlobStream(rpc.Runtime), bus.AuditStream} {
		_, err := host.Last(t.Context(), stream, ">")
		equal(t, errors.Is(err, jetstream.ErrStreamNotFound), true)
	}
}

// keepsAWrittenKeyFromTheHost looks for the key that config.yaml spells out.
func (w *world) keepsAWrittenKeyFromTheHost() {
	t, host := w.t, w.Connect(rpc.MCPHost)
	shared, err := config.Snapshots(host).Get(t.Context(), config.SnapshotKey)
	equal(t, err, nil)
	contains(t, string(shared.Value.GetJson()), `"api_key"`)
	equal(t, strings.Contains(string(shared.Value.GetJson()), modeltest.Key), false)
	keys, err := config.Keys(w.Connect(rpc.Runtime)).Get(t.Context(), config.SnapshotKey)
	equal(t, err, nil)
	contains(t, string(keys.Value.GetJson()), modeltest.Key)
}

// keepsDetoursInTheAccount has NATS itself publish to the table of tokens, in the
// three ways that no permission stops, and read the vault's.
func (w *world) keepsDetoursInTheAccount() {
	t, ctx, host, auth := w.t, w.t.Context(), w.Connect(rpc.MCPHost), w.Connect(rpc.Auth)
	arrivals, err := host.NATS.SubscribeSync(bus.TableSubject("tokens", ">"))
	equal(t, err, nil)
	stream, err := host.JS.CreateStream(ctx, jetstream.StreamConfig{
		Name: "DETOUR", Subjects: []string{bus.TableSubject("detour", ">")}, AllowDirect: true,
		RePublish: &jetstream.RePublish{Source: bus.TableSubject("detour", ">"), Destination: bus.TableSubject("tokens", "detour.>")},
		Sources:   []*jetstream.StreamSource{{Name: bus.TableStream("vault")}},
	})
	equal(t, err, nil)
	_, err = host.Publish(ctx, &nats.Msg{Subject: bus.TableSubject("detour", "republished")})
	equal(t, err, nil)
	equal(t, host.NATS.PublishRequest("$JS.API.DIRECT.GET.DETOUR", bus.TableSubject("tokens", "detour.reply"), []byte(`{"seq":1}`)), nil)
	delivered, err := host.NATS.SubscribeSync(bus.TableSubject("tokens", "detour.delivered")) // a consumer waits for a listener by name
	equal(t, err, nil)
	_, err = stream.CreatePushConsumer(ctx, jetstream.ConsumerConfig{DeliverSubject: delivered.Subject, AckPolicy: jetstream.AckNonePolicy})
	equal(t, err, nil)

	patient, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	for range 3 {
		_, err := arrivals.NextMsgWithContext(patient)
		equal(t, err, nil)
	}
	forged, err := auth.Last(ctx, bus.TableStream("tokens"), bus.TableSubject("tokens", "detour.>"))
	equal(t, err, nil)
	equal(t, forged, nil)
	copied, err := host.Last(ctx, "DETOUR", bus.TableSubject("vault", ">"))
	equal(t, err, nil)
	equal(t, copied, nil)
}

// hasEachStreamOnce catches a table that two services create: each would have its own.
func (w *world) hasEachStreamOnce() {
	paths, err := filepath.Glob(filepath.Join(w.Home, "data", "jetstream", "*", "streams", "*"))
	equal(w.t, err, nil)
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	slices.Sort(names)
	contains(w.t, strings.Join(names, " "), bus.AuditStream)
	equal(w.t, strings.Join(slices.Compact(slices.Clone(names)), " "), strings.Join(names, " "))
}

func TestALargeCallRecordReachesTheRuntime(t *testing.T) {
	w := start(t, options{mode: harness.Split, answer: func(out http.ResponseWriter, _ *http.Request, _ harness.ToolCall) {
		fmt.Fprint(out, strings.Repeat("x", 600<<10))
	}})
	ask := w.Go("ask", call(harness.Change, `{}`))
	id := w.awaited().ID
	w.Must("approvals", "approve", id)
	contains(t, ask.Output(), "xxx")
	row, err := bus.NewTable[registryv1.Record](w.Connect(rpc.Runtime), bus.CallsTable).Get(t.Context(), id)
	equal(t, err, nil)
	equal(t, proto.Size(row.Value) > 600<<10, true)
}
