package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/backup"
	"github.com/parley-agents/parley/pkg/bus"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/masterkey"
	"github.com/parley-agents/parley/pkg/service"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup FILE", Short: "Copy the configuration, the workspaces and all data into one file, while Parley runs", Args: exactly(1)}
	withKey := cmd.Flags().Bool("with-key", false, "include the master key, so that whoever has the file can read every secret")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) (err error) {
		job := backup.Job{Source: backup.Over(s), Skipped: func(why string) { note("warning: left out %s", why) }}
		for _, status := range s.status.GetServices() {
			job.Services = append(job.Services, status.GetName())
		}
		if info, err := os.Stat(args[0]); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file; name the file to write, such as parley.zip", args[0])
		}
		if *withKey {
			if job.Key, err = s.masterKey(); err != nil {
				return err
			}
		}
		if err := s.withoutSweeps(ctx, func(ctx context.Context) error { return job.Create(ctx, args[0]) }); err != nil {
			return fmt.Errorf("no backup was written: %w", err)
		}
		fmt.Printf("Wrote %s.\n%s\n", printable(args[0]), printable(s.keyAdvice(*withKey)))
		return nil
	})
	return cmd
}

// masterKey reads the key from this machine. No service ever sends it.
func (s *stack) masterKey() (*masterkey.Key, error) {
	if s.home == "" && !masterkey.IsGiven() {
		return nil, fmt.Errorf("the vault never sends its master key; copy its data/keys/master.key here, and name the copy in %s", masterkey.Variable)
	}
	return masterkey.Load(masterkey.Path(s.home))
}

func (s *stack) keyAdvice(included bool) string {
	if included {
		return "It holds the master key, so whoever has the file can read every secret."
	}
	place := "data/keys/master.key in the vault's home"
	if s.home != "" {
		place = masterkey.Path(s.home)
	}
	return "The master key is left out, and a restore needs it. Keep a copy, apart from the backup, of " + place
}

// withoutSweeps runs work while retention erases no thread, and stops it if the pause ends.
func (s *stack) withoutSweeps(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	pause, err := retentionv1.NewSweeperServiceClient(s).Pause(ctx, &retentionv1.PauseRequest{})
	if err == nil {
		_, err = pause.Recv()
	}
	if err != nil {
		return err
	}
	watching.Go(func() {
		_, err := pause.Recv()
		stop(fmt.Errorf("the runtime stopped meanwhile; try again (%w)", err))
	})
	if err = work(ctx); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// restoring is the restore command's flags.
type restoring struct {
	target backup.Target
	split  service.Split
	homes  string
}

func restoreCommand(services []service.Spec) *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Put a backup in place, while Parley is stopped", Args: exactly(1),
		Long: "Put a backup in place, while Parley is stopped. With --credentials it restores into services that run apart: NATS must be running, and nothing else.",
	}
	r := &restoring{target: backup.Target{Services: service.Names(services)}}
	cmd.Flags().BoolVar(&r.target.Force, "force", false, "replace what is there, and keep a copy of it")
	cmd.Flags().StringVar(&r.target.KeyFile, "key", "", "the master key's `FILE`, if neither the backup nor the home has it")
	cmd.Flags().StringVar(&r.homes, "homes", "", "with --credentials, a `DIR` that has each service's home under its name (default: all share PARLEY_HOME)")
	splitFlags(cmd, &r.split)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), args[0]) }
	return cmd
}

func (r *restoring) run(ctx context.Context, file string) error {
	archive, err := backup.Open(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	release, err := r.aim(ctx)
	if err != nil {
		return err
	}
	defer release()
	kept, err := archive.Restore(ctx, r.target)
	for _, folder := range kept {
		note("What was there before is in %s.", folder)
	}
	if err != nil {
		return err
	}
	fmt.Printf("Restored the backup of %s.\n", when(archive.Created()))
	note("It knows nothing of what came after: revoke again any token, and remove again any person, that you ended since.")
	return nil
}

// aim completes the target, and keeps `parley up` out of it until release.
func (r *restoring) aim(ctx context.Context) (release func(), err error) {
	dir, err := home.Find()
	if err != nil {
		return nil, err
	}
	r.target.Home = func(string) home.Dir { return dir }
	switch {
	case r.split.Credentials != "":
		r.aimApart()
		return func() {}, nil
	case r.homes != "" || os.Getenv("PARLEY_URL") != "":
		return nil, errors.New("a restore does not go through PARLEY_URL, and --homes needs --credentials; docs/backup.md has the steps for services that run apart")
	}
	if err := dir.Create(); err != nil {
		return nil, err
	}
	if _, release, err = claim(ctx, dir); errors.Is(err, errAlreadyRunning) {
		err = fmt.Errorf("Parley is running in %s; stop it first with `parley down`", dir)
	}
	return release, err
}

func (r *restoring) aimApart() {
	if r.homes != "" {
		r.target.Home = func(service string) home.Dir { return home.Dir(filepath.Join(r.homes, service)) }
	}
	r.target.Connect = func(service string) (*bus.Conn, error) {
		id, err := identity.Load(r.split.Credentials, service)
		if err != nil {
			return nil, err
		}
		return id.Connect(r.split.NATS, hclog.NewNullLogger())
	}
}
