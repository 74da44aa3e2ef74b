package backup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/bus/embedded"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const (
	patience      = 45 * time.Second
	attemptWithin = 3 * time.Second
	rollCallFor   = 1500 * time.Millisecond
)

// stageStreams builds a store for the embedded server.
func (r *restorer) stageStreams(ctx context.Context) error {
	server, err := embedded.Start(r.staging(r.Home(rpc.Audit)).Data(), hclog.NewNullLogger())
	if err != nil {
		return err
	}
	defer server.Stop()
	connect := func(service string) (*bus.Conn, error) { return server.Connect(service, hclog.NewNullLogger()) }
	return r.connected(ctx, connect, r.loadAll)
}

// replaceStreams fills a server that runs by itself.
func (r *restorer) replaceStreams(ctx context.Context) error {
	return r.connected(ctx, r.Connect, func(ctx context.Context, conns map[string]*bus.Conn) error {
		if err := r.requireSilence(ctx, conns[rpc.Audit]); err != nil {
			return err
		}
		if err := r.clear(ctx, conns); err != nil {
			return err
		}
		if err := r.loadAll(ctx, conns); err != nil {
			return fmt.Errorf("%w; NATS now holds part of the backup, so restore again, with --force, before starting Parley", err)
		}
		return nil
	})
}

func (r *restorer) connected(ctx context.Context, connect func(string) (*bus.Conn, error), work func(context.Context, map[string]*bus.Conn) error) error {
	conns := map[string]*bus.Conn{}
	for _, service := range r.Services {
		conn, err := connect(service)
		if err != nil {
			return err
		}
		defer conn.Close()
		conns[service] = conn
		err = patiently(ctx, conn, "reach NATS, which must be running", func(ctx context.Context) error {
			_, err := conn.JS.AccountInfo(ctx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return work(ctx, conns)
}

// patiently repeats try, since a cluster that is still forming answers nothing.
func patiently(ctx context.Context, conn *bus.Conn, op string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return conn.Persist(ctx, op, func() error {
		attempt, cancel := context.WithTimeout(ctx, attemptWithin)
		defer cancel()
		return try(attempt)
	})
}

// requireSilence fails if any service answers a roll call.
func (r *restorer) requireSilence(ctx context.Context, conn *bus.Conn) error {
	listening, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, service := range r.Services {
		running := fmt.Errorf("%s is running; stop every service but NATS first", service)
		err := conn.Subscribe(listening, bus.PresenceSubject(service), func(*nats.Msg) { cancel(running) })
		if err = errors.Join(err, conn.NATS.Publish(bus.RollCallSubject(service), nil)); err != nil {
			return err
		}
	}
	select {
	case <-listening.Done():
	case <-time.After(rollCallFor):
	}
	return context.Cause(listening)
}

// clear deletes the streams that are there, once it has made a backup of them.
func (r *restorer) clear(ctx context.Context, conns map[string]*bus.Conn) error {
	present := map[string]*bus.Conn{}
	for _, conn := range conns {
		names, err := conn.StreamNames(ctx)
		if err != nil {
			return err
		}
		for _, name := range names {
			present[name] = conn
		}
	}
	switch {
	case len(present) == 0:
		return nil
	case !r.Force:
		return fmt.Errorf("NATS %w", ErrNotEmpty)
	}
	if err := r.keepStreams(ctx, conns); err != nil {
		return fmt.Errorf("keep a copy of what NATS holds: %w; to do without, start NATS with an empty store", err)
	}
	for name, conn := range present {
		if err := conn.JS.DeleteStream(ctx, name); err != nil {
			return fmt.Errorf("delete %s: %w", name, err)
		}
	}
	return nil
}

// keepStreams writes beside the master key that is being replaced.
func (r *restorer) keepStreams(ctx context.Context, conns map[string]*bus.Conn) error {
	aside, err := r.aside(r.Home(rpc.Vault))
	if err != nil {
		return err
	}
	source := func(ctx context.Context, req *backupv1.ExportRequest, send Sink) error {
		return Store{Service: req.GetService(), Bus: conns[req.GetService()], Home: r.Home(req.GetService())}.Export(ctx, req, send)
	}
	// A file that it cannot read is moved aside all the same.
	return Job{Source: source, Services: r.Services, Skipped: func(string) {}}.Create(ctx, filepath.Join(aside, "backup.zip"))
}
