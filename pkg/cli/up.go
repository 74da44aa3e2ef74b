package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/logging"
	"github.com/parley-agents/parley/pkg/pace"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/service"
)

const logName = "parley.log"

func upCommand(services []service.Spec) *cobra.Command {
	cmd := &cobra.Command{Use: "up", Short: "Run all of Parley in one process, and print the dashboard's link", Args: exactly(0)}
	detach := cmd.Flags().BoolP("detach", "d", false, "run in the background")
	quiet := cmd.Flags().Bool("quiet", false, "print nothing when ready")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := home.Find()
		if err != nil {
			return err
		}
		ready := func(url string) {
			if !*quiet {
				greet(cmd.Context(), dir, url)
			}
		}
		if !*detach {
			return up(cmd.Context(), dir, services, ready)
		}
		run, err := findRunning(cmd.Context(), dir)
		if errors.Is(err, errNotRunning) {
			run, err = startDetached(cmd.Context(), dir)
		}
		if err == nil {
			ready(run.URL)
		}
		return err
	}
	return cmd
}

func up(ctx context.Context, dir home.Dir, services []service.Spec, ready func(url string)) error {
	if err := dir.Create(); err != nil {
		return err
	}
	_ = os.Chmod(string(dir), 0o700) // a mounted folder may refuse, and its data and logs are private anyway
	announce, release, err := claim(ctx, dir)
	if err != nil {
		return err
	}
	defer release()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	log := logging.File(dir.Logs(logName))
	defer log.Close()
	process := newProcess(dir, services, log)
	var announceErr error
	process.Listening = func(url string) {
		if announceErr = announce(url); announceErr != nil {
			fail(announceErr)
			return
		}
		ready(url)
	}
	err = process.RunAll(ctx)
	return errors.Join(err, announceErr)
}

func newProcess(dir home.Dir, services []service.Spec, log io.Writer) service.Process {
	mask := &secret.Mask{}
	process := service.Process{Specs: services, Home: dir, Mask: mask, Log: logging.New(log, mask), Listening: func(string) {}}
	go pace.Run()
	serveProfiles(process.Log)
	return process
}

// greet says where Parley is, and what stands between it and a first answer.
func greet(ctx context.Context, dir home.Dir, url string) {
	s, err := dialLocal(ctx, dir, url)
	if err == nil {
		defer s.Close()
		fmt.Println("Parley is ready at", s.status.GetPublicUrl())
		err = s.showDashboard(ctx)
		note("Its home is %s.", dir)
		s.warn()
		err = errors.Join(err, s.explainModel(ctx, config.DefaultAgent))
	}
	if err != nil && ctx.Err() == nil {
		note("warning: %s", rpc.Message(err))
	}
}

// showDashboard prints a login link while there is no administrator. A stack
// that is started in the background is quiet, so the link is never in its log.
func (s *stack) showDashboard(ctx context.Context) error {
	resp, err := authv1.NewPeopleServiceClient(s).MakeLoginLink(ctx, &authv1.MakeLoginLinkRequest{OnlyFirst: true})
	fmt.Println("Dashboard:", s.status.GetDashboardUrl()+resp.GetLink().GetPath())
	if link := resp.GetLink(); link != nil {
		note("That link creates the first administrator. It works once, until %s; `parley users login-link` prints another.", when(timeOf(link.GetExpires())))
	}
	return err
}

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use: "down", Short: "Stop the Parley that runs in this home", Args: exactly(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if os.Getenv("PARLEY_URL") != "" {
				return errors.New("PARLEY_URL is set, and `parley down` stops only a local Parley; unset it")
			}
			dir, err := home.Find()
			if err != nil {
				return err
			}
			return down(cmd.Context(), dir)
		},
	}
}

func down(ctx context.Context, dir home.Dir) error {
	run, err := findRunning(ctx, dir)
	if errors.Is(err, errNotRunning) {
		note("Parley is not running.")
		return nil
	}
	if err == nil {
		err = syscall.Kill(run.PID, syscall.SIGTERM)
	}
	if err != nil {
		return err
	}
	err = poll(ctx, time.Minute, func() (bool, error) {
		alive, err := isLocked(dir.Data("lock"))
		return !alive, err
	})
	if err != nil {
		return fmt.Errorf("process %d has not stopped: %w; see %s", run.PID, err, dir.Logs(logName))
	}
	note("Parley has stopped.")
	return nil
}
