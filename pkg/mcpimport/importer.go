package mcpimport

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// Outcome is what became of a server.
type Outcome string

// The outcomes.
const (
	Added     Outcome = "added"
	Present   Outcome = "present"
	NameTaken Outcome = "name-taken"
	Failed    Outcome = "failed"
)

// Result is the account of one server.
type Result struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Host    string  `json:"host"`
	Source  string  `json:"source"`
	// Project is empty for the global file.
	Project string `json:"project"`
	// Secrets names what was put in the vault.
	Secrets []string `json:"secrets"`
	Notes   []string `json:"notes"`
}

// Importer adds servers to a stack. It replaces no server and no secret.
type Importer struct {
	config configv1.ConfigServiceClient
	vault  vaultv1.VaultServiceClient
	// who is nil at the command line, where the gateway knows.
	who    *callerv1.Caller
	dryRun bool
	// stored names the vault's secrets, and placed the servers of this import.
	stored map[string]bool
	placed map[[2]string]Server
}

// NewImporter returns an importer that, in a dry run, writes nothing.
func NewImporter(ctx context.Context, stack grpc.ClientConnInterface, dryRun bool) (*Importer, error) {
	im, err := NewImporterFor(ctx, nil, stack, stack)
	im.dryRun = dryRun
	return im, err
}

// NewImporterFor returns an importer for a service that acts for who.
func NewImporterFor(ctx context.Context, who *callerv1.Caller, config, vault grpc.ClientConnInterface) (*Importer, error) {
	im := &Importer{
		config: configv1.NewConfigServiceClient(config), vault: vaultv1.NewVaultServiceClient(vault), who: who,
		stored: map[string]bool{}, placed: map[[2]string]Server{},
	}
	list, err := im.vault.List(ctx, &vaultv1.ListRequest{Caller: who})
	for _, secret := range list.GetSecrets() {
		im.stored[secret.GetName()] = true
	}
	return im, err
}

// Import adds one server of a source.
func (im *Importer) Import(ctx context.Context, from Source, server Server) Result {
	result := Result{Name: server.Name, Host: from.Host, Source: from.File, Project: from.Project, Notes: server.Notes}
	err, place := server.Err, [2]string{from.Project, server.Name}
	switch earlier, seen := im.placed[place]; {
	case err != nil:
	case seen && earlier.Same(server):
		result.Outcome = Present
	case seen:
		result.Outcome = NameTaken
	default:
		if err = im.add(ctx, server, &result); err == nil && result.Outcome != NameTaken {
			im.placed[place] = server
		}
	}
	if err != nil {
		result.Outcome, result.Notes = Failed, []string{rpc.Message(err)}
	}
	return result
}

// add tries names for the secrets until it meets those of an earlier import of
// this server, or free ones. The vault shows no values to compare.
func (im *Importer) add(ctx context.Context, server Server, result *Result) error {
	for attempt := 1; ; attempt++ {
		entry, secrets := server.Entry(attempt)
		req := &configv1.AddServerRequest{Caller: im.who, Project: result.Project, Name: server.Name, Json: entry, Unseen: true, DryRun: true}
		resp, err := im.config.AddServer(ctx, req)
		switch taken := status.Code(err) == codes.AlreadyExists; {
		case err != nil && !taken:
			return err
		case resp.GetUnchanged():
			result.Outcome = Present
			return im.store(ctx, secrets, result)
		case slices.ContainsFunc(secrets, func(s Secret) bool { return im.stored[s.Name] }):
			continue
		case taken:
			result.Outcome = NameTaken
			return nil
		}
		// The server starts as soon as it is added, so its secrets go first.
		if err := im.store(ctx, secrets, result); err != nil {
			return err
		}
		result.Outcome, req.DryRun = Added, im.dryRun
		if _, err = im.config.AddServer(ctx, req); status.Code(err) == codes.FailedPrecondition {
			return errors.Join(err, im.takeBack(ctx, result))
		}
		return err
	}
}

func (im *Importer) store(ctx context.Context, secrets []Secret, result *Result) error {
	for _, secret := range secrets {
		if im.stored[secret.Name] {
			continue
		}
		if !im.dryRun {
			if _, err := im.vault.Set(ctx, &vaultv1.SetRequest{Caller: im.who, Name: secret.Name, Value: []byte(secret.Value)}); err != nil {
				return fmt.Errorf("store %s in the vault: %w", secret.Name, err)
			}
		}
		im.stored[secret.Name], result.Secrets = true, append(result.Secrets, secret.Name)
	}
	return nil
}

// takeBack removes the secrets of a server that could not be written.
func (im *Importer) takeBack(ctx context.Context, result *Result) error {
	for ; len(result.Secrets) > 0 && !im.dryRun; result.Secrets = result.Secrets[1:] {
		if _, err := im.vault.Remove(ctx, &vaultv1.RemoveRequest{Caller: im.who, Name: result.Secrets[0]}); err != nil {
			return err
		}
		delete(im.stored, result.Secrets[0])
	}
	return nil
}
