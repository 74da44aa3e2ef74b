// Package embedded runs NATS inside this process. The server syncs before it
// acknowledges, and admits nobody without a password, not even from loopback.
package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
)

const (
	account     = "PARLEY"
	serviceUser = "service"
)

// Server is a running NATS server. Its passwords last as long as it does.
type Server struct {
	nats                     *server.Server
	dir                      string
	logger                   *logger
	password, readerPassword string
}

// Start runs a server that keeps its streams under dir.
func Start(dir string, log hclog.Logger) (*Server, error) {
	s := &Server{dir: dir, logger: &logger{log: log}, password: rand.Text(), readerPassword: rand.Text()}
	opts := &server.Options{
		ServerName: "parley", Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
		JetStream: true, StoreDir: dir, SyncAlways: true,
		// The default is a share of the space that is free at this moment.
		JetStreamMaxStore: 1 << 60, JetStreamMaxMemory: 1 << 30,
	}
	accounts, err := s.accounts().Config()
	if err == nil {
		err = opts.ProcessConfigString(accounts)
	}
	if err == nil {
		s.nats, err = server.NewServer(opts)
	}
	if err != nil {
		return nil, fmt.Errorf("configure NATS: %w", err)
	}
	s.nats.SetLogger(s.logger, false, false)
	s.nats.Start()
	if fatal := s.logger.fatal.Load(); fatal != nil {
		s.Stop()
		return nil, fmt.Errorf("start NATS: %s", *fatal)
	}
	// Each check that fails sleeps for the time given, so give it little.
	for deadline := time.Now().Add(30 * time.Second); !s.nats.ReadyForConnections(time.Millisecond); {
		if time.Now().After(deadline) {
			s.Stop()
			return nil, errors.New("start NATS: it did not begin to listen")
		}
	}
	return s, nil
}

// accounts has one account for all services, which share this process's memory anyway.
func (s *Server) accounts() bus.Accounts {
	accounts := bus.Accounts{account: {JetStream: true, Users: [1]bus.User{{Name: serviceUser, Password: s.password, Unlimited: true}}}}
	accounts.AddReader(bus.User{Name: bus.ReaderUser, Password: s.readerPassword}, account)
	return accounts
}

// Connect gives a service its connection, which never leaves the process.
func (s *Server) Connect(service string, log hclog.Logger) (*bus.Conn, error) {
	conn, err := bus.Connect(service, "", log, nats.InProcessServer(s.nats), nats.UserInfo(serviceUser, s.password))
	if err != nil {
		return nil, err
	}
	conn.Room = s.room
	conn.Reader = bus.Reader{URL: s.nats.ClientURL(), Password: s.readerPassword}
	return conn, nil
}

// Stop ends the server and waits for it.
func (s *Server) Stop() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}
