package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

type natsAccess struct {
	URL      string   `json:"url"`
	User     string   `json:"user"`
	Password string   `json:"password,omitempty"`
	Cert     string   `json:"cert,omitempty"`
	Key      string   `json:"key,omitempty"`
	CA       string   `json:"ca,omitempty"`
	Stream   string   `json:"stream"`
	Subjects string   `json:"subjects"`
	Commands []string `json:"commands"`
}

func auditNATSCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nats", Short: "Print read-only credentials and commands for the NATS CLI", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	dir := cmd.Flags().String("credentials", "DIR", "where services run apart, the `folder` that \"parley certs init\" wrote")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := auditv1.NewAuditServiceClient(s).GetReader(ctx, &auditv1.GetReaderRequest{})
		if err != nil {
			return err
		}
		access := newNATSAccess(resp, *dir)
		if *asJSON {
			return printJSON(access)
		}
		if access.Password != "" {
			note("This user reads the audit stream and nothing else. The address and password last until Parley stops.")
		} else {
			note("This user reads the audit stream and nothing else. Its certificate is in the folder that `parley certs init` wrote, " +
				"which --credentials names. The address is the one at which the audit service reaches NATS.")
		}
		_, err = fmt.Println(printable(strings.Join(access.Commands, "\n")))
		return err
	})
	return cmd
}

func newNATSAccess(resp *auditv1.GetReaderResponse, dir string) natsAccess {
	a := natsAccess{URL: resp.GetUrl(), User: bus.ReaderUser, Password: resp.GetPassword(), Stream: bus.AuditStream, Subjects: bus.AuditSubject(">")}
	login := []string{"--user", a.User, "--password", a.Password}
	if a.Password == "" {
		dir = filepath.Join(dir, a.User)
		a.Cert, a.Key, a.CA = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), filepath.Join(dir, "ca.pem")
		login = []string{"--tlscert", a.Cert, "--tlskey", a.Key, "--tlsca", a.CA}
	}
	nats := shellLine(append([]string{"nats", "--server", a.URL}, login...))
	for _, words := range [][]string{
		{"stream", "info", a.Stream}, {"stream", "get", a.Stream, "1"}, {"stream", "view", a.Stream}, {"sub", a.Subjects},
	} {
		a.Commands = append(a.Commands, nats+" "+shellLine(words))
	}
	return a
}

// shellLine joins words so that a shell reads each back as it is.
func shellLine(words []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:"
	var quoted []string
	for _, word := range words {
		if word == "" || strings.Trim(word, plain) != "" {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted = append(quoted, word)
	}
	return strings.Join(quoted, " ")
}
