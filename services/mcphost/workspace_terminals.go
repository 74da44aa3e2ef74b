package mcphost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/digest"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

// The vault holds at most shelves × perShelf terminals. An id falls to one
// shelf, and a full shelf drops the terminal that was opened longest ago.
const (
	shelves  = 64
	perShelf = 8
	// The vault takes no larger value.
	maxShelf       = 256 << 10
	maxEnvironment = 96 << 10
	// Opening a terminal again so soon does not ask the vault.
	trustShelfFor = 10 * time.Minute
)

var errForgotten = errors.New("this turn's terminal was opened too long ago, and is forgotten; send the message again from a new `parley chat` or `ask`")

// terminals remembers the directories that people work in. A shell's environment
// may hold secrets, so it is stored nowhere but in the vault.
type terminals struct {
	vault  vaultv1.VaultServiceClient
	recent *lru.Cache[string, terminal]
}

type terminal struct {
	dir string
	env map[string]string
	// shelved is when it was last put, or seen, at the front of its shelf.
	shelved time.Time
}

func newTerminals(deps service.Deps) *terminals {
	recent, _ := lru.New[string, terminal](64) // the size is positive
	return &terminals{vault: vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault)), recent: recent}
}

func (ts *terminals) open(ctx context.Context, dir string, env map[string]string) (string, error) {
	environ := flatten(env)
	stored := &workspacev1.Terminal{Id: digest.Of(append([]string{dir}, environ...)...), Dir: dir}
	if known, ok := ts.recent.Get(stored.GetId()); ok && time.Since(known.shelved) < trustShelfFor {
		return stored.GetId(), nil
	}
	for _, entry := range environ {
		stored.Env = append(stored.Env, []byte(entry))
	}
	err := ts.shelve(ctx, stored)
	for grpcstatus.Code(err) == codes.Aborted {
		err = ts.shelve(ctx, stored)
	}
	if err != nil {
		return "", err
	}
	ts.recent.Add(stored.GetId(), terminalOf(stored, time.Now()))
	return stored.GetId(), nil
}

// flatten orders the variables, the shortest first, and leaves out those that there is no room for.
func flatten(env map[string]string) (environ []string) {
	for name, value := range env {
		environ = append(environ, name+"="+value)
	}
	slices.SortFunc(environ, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	size := 0
	for i, entry := range environ {
		if size += len(entry); size > maxEnvironment {
			return environ[:i]
		}
	}
	return environ
}

func terminalOf(stored *workspacev1.Terminal, shelved time.Time) terminal {
	t := terminal{dir: stored.GetDir(), env: make(map[string]string, len(stored.GetEnv())), shelved: shelved}
	for _, entry := range stored.GetEnv() {
		name, value, _ := strings.Cut(string(entry), "=")
		t.env[name] = value
	}
	return t
}

// shelve fails with ABORTED if another wrote the shelf meanwhile.
func (ts *terminals) shelve(ctx context.Context, t *workspacev1.Terminal) error {
	shelf, revision, err := ts.read(ctx, t.GetId())
	at := position(shelf, t.GetId())
	if err != nil || at >= 0 && at < perShelf/2 {
		return err
	}
	if at >= 0 {
		shelf.Terminals = slices.Delete(shelf.Terminals, at, at+1)
	}
	shelf.Terminals = slices.Insert(shelf.Terminals, 0, t)
	for len(shelf.Terminals) > perShelf || proto.Size(shelf) > maxShelf {
		shelf.Terminals = shelf.Terminals[:len(shelf.Terminals)-1]
	}
	value, err := proto.Marshal(shelf)
	if err == nil {
		_, err = ts.vault.WriteOwn(ctx, &vaultv1.WriteOwnRequest{Name: shelfOf(t.GetId()), Value: value, Revision: revision})
	}
	return err
}

func (ts *terminals) find(ctx context.Context, id string) (terminal, error) {
	if t, ok := ts.recent.Get(id); ok {
		return t, nil
	}
	shelf, _, err := ts.read(ctx, id)
	at := position(shelf, id)
	if err != nil || at < 0 {
		return terminal{}, cmp.Or(err, errForgotten)
	}
	t := terminalOf(shelf.Terminals[at], time.Time{})
	ts.recent.Add(id, t)
	return t, nil
}

func (ts *terminals) read(ctx context.Context, id string) (*workspacev1.Terminals, uint64, error) {
	shelf := &workspacev1.Terminals{}
	resp, err := ts.vault.ReadOwn(ctx, &vaultv1.ReadOwnRequest{Name: shelfOf(id)})
	if err == nil {
		err = proto.Unmarshal(resp.GetValue(), shelf)
	}
	return shelf, resp.GetRevision(), err
}

func shelfOf(id string) string {
	return fmt.Sprintf("terminals/%d", crc32.ChecksumIEEE([]byte(id))%shelves)
}

func position(shelf *workspacev1.Terminals, id string) int {
	return slices.IndexFunc(shelf.GetTerminals(), func(t *workspacev1.Terminal) bool { return t.GetId() == id })
}
