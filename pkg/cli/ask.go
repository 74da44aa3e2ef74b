package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/chat"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

func askCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: `ask ["TEXT"]`, Short: "Ask an agent, and print its reply",
		Long: "Ask an agent, which works in this directory, and print its reply. Piped input follows the text;\n" +
			"with - among the arguments, it is waited for however long it takes.\n" +
			"Ctrl-C cancels the turn. After --timeout the turn goes on; `parley threads show` has the reply.",
		Example: "  parley ask \"Why does the build fail?\"\n  git diff | parley ask \"Review this\"",
	}
	o := talkFlags(cmd)
	paths := cmd.Flags().StringArray("image", nil, "an image `FILE` to send with the text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		images, err := readImages(*paths)
		if err != nil {
			return err
		}
		text, gaveUp, err := readMessage(cmd.Context(), args)
		if err != nil {
			return err
		}
		err = withStack(func(ctx context.Context, s *stack, _ []string) error { return s.ask(ctx, *o, text, images) })(cmd, nil)
		if err == nil && gaveUp {
			return checkNothingCame(cmd.Context())
		}
		return err
	}
	return cmd
}

// ask counts the wait for servers towards the timeout.
func (s *stack) ask(ctx context.Context, o chat.Options, text string, images []*modelv1.Image) error {
	preparing := ctx
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		preparing, cancel = context.WithTimeout(ctx, o.Timeout)
		defer cancel()
	}
	return s.talk(preparing, o, func(o chat.Options) error {
		if deadline, ok := preparing.Deadline(); ok {
			o.Timeout = max(time.Until(deadline), time.Nanosecond)
		}
		return asSignal(ctx, chat.Ask(ctx, o, text, images))
	})
}

func readImages(paths []string) (images []*modelv1.Image, err error) {
	for _, path := range paths {
		data, err := readImage(path)
		if err != nil {
			return nil, err
		}
		image, ok := toolresult.NewImage(data)
		if !ok {
			return nil, fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP image of at most 3 MiB", path)
		}
		images = append(images, image)
	}
	return images, nil
}

// readImage reads a pipe too, and little of a file that is far too large.
func readImage(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, toolresult.MaxImageBytes+1))
}
