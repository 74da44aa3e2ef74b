package links

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/digest"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
)

const (
	credentialTool = "magic_link_request_credential"
	tokenTool      = "magic_link_mint_access_token"

	maxReason = 500
	// maxDays is past any lifetime that a token may have, and short of an overflow.
	maxDays = 100_000
)

// tools makes the links. Neither tool needs an approval of its own, since the page is one.
type tools struct {
	toolv1.UnimplementedToolProviderServiceServer
	audit  *auditlog.Writer
	links  *table
	minter Minter
	system systemv1.SystemServiceClient
}

func (*tools) ListTools(context.Context, *toolv1.ListToolsRequest) (*toolv1.ListToolsResponse, error) {
	return builtin.Listing(&toolv1.Tool{
		Name: credentialTool, Effect: toolv1.Effect_EFFECT_LOCAL_WRITE,
		Permits:     []toolv1.Permit{toolv1.Permit_PERMIT_MAGIC_LINKS},
		Description: "Returns a link where an administrator puts a secret into the vault. Never ask for secrets in chat.",
		InputSchema: []byte(`{"type":"object","properties":{"name":{"type":"string","description":"Such as GITHUB_TOKEN"},"reason":{"type":"string"}},"required":["name"]}`),
	}, &toolv1.Tool{
		Name: tokenTool, Effect: toolv1.Effect_EFFECT_LOCAL_WRITE, ForAdmins: true,
		Permits:     []toolv1.Permit{toolv1.Permit_PERMIT_MAGIC_LINKS, toolv1.Permit_PERMIT_EXTERNAL_ACCESS},
		Description: "Returns a link that shows an administrator a new token for an outside caller.",
		InputSchema: []byte(`{"type":"object","properties":{"label":{"type":"string","description":"Who will hold it"},` +
			`"agents":{"type":"array","items":{"type":"string"},"description":"Default: you"},"ttl_days":{"type":"number"}},"required":["label"]}`),
	}), nil
}

func (t *tools) Call(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	text, err := t.offer(stream.Context(), req)
	if err != nil { // a link that nobody is told of has no effect
		err = status.Error(codes.FailedPrecondition, rpc.Message(err))
	}
	return builtin.Answer(stream, text, err)
}

func (t *tools) offer(ctx context.Context, req *toolv1.CallRequest) (string, error) {
	link := &authv1.MagicLink{Agent: req.GetOrigin().GetAgent(), Asker: req.GetCaller(), Expires: timestamppb.New(time.Now().Add(life))}
	want := wantCredential
	if req.GetRef().GetTool() == tokenTool {
		want = t.wantToken
	}
	outcome, err := want(link, req.GetArguments())
	if err != nil {
		return "", err
	}
	url, err := t.store(ctx, link)
	return fmt.Sprintf("%s\nGive this link to the user. It works once, for %.0f minutes, for an administrator who is signed in to the dashboard. %s",
		url, life.Minutes(), outcome), err
}

func (t *tools) store(ctx context.Context, link *authv1.MagicLink) (url string, err error) {
	address, err := t.system.GetAddress(ctx, &systemv1.GetAddressRequest{})
	if err != nil {
		return "", err
	}
	if err := t.audit.Write(ctx, trail(link.GetAsker(), "link.make", link)); err != nil {
		return "", err
	}
	id := rand.Text()
	_, err = t.links.Put(ctx, digest.Of(id), link, 0)
	return address.GetPublicUrl() + "/link/" + id, err
}

// wantCredential, like wantToken, gives link its purpose, and says what will come of it.
func wantCredential(link *authv1.MagicLink, arguments []byte) (outcome string, err error) {
	args, err := builtin.Decode[struct {
		Name   string `json:"name"`
		Reason string `json:"reason,omitzero"`
	}](arguments)
	switch {
	case err != nil:
		return "", err
	case caller.IsOutside(link.GetAsker()):
		return "", errors.New("an outside caller cannot add to this deployment's vault")
	case utf8.RuneCountInString(args.Reason) > maxReason:
		return "", fmt.Errorf("the reason is at most %d characters", maxReason)
	}
	link.Purpose = &authv1.MagicLink_Credential{Credential: &authv1.WantedCredential{Name: args.Name, Reason: args.Reason}}
	return "You will not see the value; the configuration refers to it as ${vault:" + args.Name + "}.", secret.CheckName(args.Name)
}

func (t *tools) wantToken(link *authv1.MagicLink, arguments []byte) (outcome string, err error) {
	args, err := builtin.Decode[struct {
		Label  string   `json:"label"`
		Agents []string `json:"agents,omitzero"`
		Days   *float64 `json:"ttl_days,omitzero"`
	}](arguments)
	if err != nil {
		return "", err
	}
	if len(args.Agents) == 0 {
		if args.Agents = []string{link.GetAgent()}; link.GetAgent() == "" {
			return "", errors.New(`say in "agents" what the token reaches`)
		}
	}
	terms := &authv1.MintTokenRequest{Label: args.Label, Reach: &callerv1.Reach{Agents: slices.Compact(slices.Sorted(slices.Values(args.Agents)))}}
	if args.Days != nil {
		terms.Ttl = durationpb.New(time.Duration(min(max(*args.Days, 0), maxDays) * float64(24*time.Hour)))
	}
	ttl, err := t.minter.CheckToken(terms)
	link.Purpose = &authv1.MagicLink_Token{Token: &authv1.WantedToken{Label: terms.GetLabel(), Reach: terms.GetReach(), Ttl: durationpb.New(ttl)}}
	return "The token is made when they confirm, and you will not see it.", err
}
