package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

const (
	maxSecretInput = 1 << 20
	// The line editor drops what is typed past this.
	maxTypedSecret = 4 << 10
)

func vaultCommand() *cobra.Command {
	return group("vault", "Secrets that the configuration names as ${vault:NAME}",
		vaultSetCommand(), vaultListCommand(), vaultRemoveCommand(), vaultRotateCommand())
}

func vaultSetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "set NAME", Short: "Store a secret, from standard input or a hidden prompt",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("a value on the command line is seen by other programs; run `parley vault set NAME` and type it, or pipe it in")
			}
			return exactly(1)(cmd, args)
		},
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			value, err := readSecret("Value of " + args[0] + ": ")
			if err != nil {
				return err
			}
			if _, err := vaultv1.NewVaultServiceClient(s).Set(ctx, &vaultv1.SetRequest{Name: args[0], Value: value}); err != nil {
				return err
			}
			note("Stored. The configuration can refer to it as ${vault:%s}.", args[0])
			return nil
		}),
	}
}

type secretRow struct {
	Name       string    `json:"name"`
	KeyVersion uint32    `json:"key_version"`
	Updated    time.Time `json:"updated"`
}

func vaultListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the secrets' names", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := vaultv1.NewVaultServiceClient(s).List(ctx, &vaultv1.ListRequest{})
		if err != nil {
			return err
		}
		var rows []secretRow
		for _, secret := range resp.GetSecrets() {
			rows = append(rows, secretRow{secret.GetName(), secret.GetKeyVersion(), timeOf(secret.GetUpdated())})
		}
		return listing[secretRow]{
			empty:   "The vault is empty; `parley vault set NAME` adds a secret.",
			columns: []string{"NAME", "KEY", "UPDATED"},
			cells:   func(r secretRow) []string { return []string{r.Name, strconv.Itoa(int(r.KeyVersion)), when(r.Updated)} },
		}.print(rows, *asJSON)
	})
	return cmd
}

func vaultRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Remove a secret", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			if _, err := vaultv1.NewVaultServiceClient(s).Remove(ctx, &vaultv1.RemoveRequest{Name: args[0]}); err != nil {
				return err
			}
			note("Removed %s.", args[0])
			return nil
		}),
	}
}

func vaultRotateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rotate", Short: "Encrypt every secret with a new key, while Parley runs", Args: exactly(0),
		RunE: withStack(func(ctx context.Context, s *stack, _ []string) error {
			resp, err := vaultv1.NewVaultServiceClient(s).Rotate(ctx, &vaultv1.RotateRequest{})
			if err != nil {
				return err
			}
			note("Every secret (%d) is now under key %d.", resp.GetSecrets(), resp.GetKeyVersion())
			return nil
		}),
	}
}

// readSecret shows prompt as it is and hides the typing, on a terminal.
// Otherwise it returns standard input, less one line end.
func readSecret(prompt string) ([]byte, error) {
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		return promptHidden(fd, prompt)
	}
	value, err := io.ReadAll(io.LimitReader(os.Stdin, maxSecretInput+1))
	if err != nil {
		return nil, fmt.Errorf("read standard input: %w", err)
	}
	if len(value) > maxSecretInput {
		return nil, errors.New("standard input holds over 1 MiB, which is too large for a secret")
	}
	if line, ended := bytes.CutSuffix(value, []byte("\n")); ended {
		value = bytes.TrimSuffix(line, []byte("\r"))
	}
	return value, nil
}

// promptHidden reads in raw mode, where Ctrl-C is a key and so the terminal is always restored.
func promptHidden(fd int, prompt string) ([]byte, error) {
	state, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(fd, state) }()
	var typed bytes.Buffer
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{io.TeeReader(os.Stdin, &typed), os.Stderr}, "").ReadPassword(printable(prompt))
	if errors.Is(err, io.EOF) {
		return nil, errors.New("cancelled; nothing was stored")
	}
	if typed.Len() > maxTypedSecret || bytes.ContainsAny(bytes.TrimRight(typed.Bytes(), "\r\n"), "\r\n") {
		return nil, errors.New("the prompt takes one line of up to 4 KiB; redirect a longer value from a file, with < FILE")
	}
	return []byte(line), err
}
