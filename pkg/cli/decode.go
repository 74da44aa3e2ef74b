package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// decodeCommand is for the NATS CLI's --translate.
func decodeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "decode SUBJECT", Short: "Print as text a turn's or an approval's NATS message, read from standard input", Args: exactly(1), Hidden: true,
		RunE: func(_ *cobra.Command, args []string) error {
			message := messageOn(args[0])
			if message == nil {
				return fmt.Errorf("%q is not the subject of a thread, a turn, a call or an approval", args[0])
			}
			data, err := io.ReadAll(os.Stdin)
			if err == nil {
				err = proto.Unmarshal(data, message)
			}
			if err != nil {
				return fmt.Errorf("read a %s: %w", proto.MessageName(message), err)
			}
			_, err = fmt.Print(printable(prototext.Format(message)))
			return err
		},
	}
}

func messageOn(subject string) proto.Message {
	switch {
	case strings.HasPrefix(subject, bus.TableSubject(bus.CallsTable, "")):
		return &registryv1.Record{}
	case subject == bus.ApprovalRequested || subject == bus.ApprovalDecided:
		return &registryv1.ApprovalEvent{}
	case subject == bus.ThreadInterrupted:
		return &threadv1.Interrupt{}
	case strings.HasSuffix(subject, ".in"):
		return &threadv1.Input{}
	case strings.HasSuffix(subject, ".log"):
		return &threadv1.Entry{}
	case strings.HasSuffix(subject, ".live"):
		return &threadv1.Live{}
	}
	return nil
}
