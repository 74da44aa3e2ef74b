package harness

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
)

// Mode is how the services run.
type Mode string

// The modes, and the names of the processes that are no service.
const (
	Single Mode = "single"
	Split  Mode = "split"

	All = "up"
	Bus = "nats"
)

// Services names the processes of a split stack, but for Bus.
func Services() []string {
	return []string{rpc.Gateway, rpc.Runtime, rpc.Registry, rpc.MCPHost, rpc.Outbound, rpc.Auth, rpc.Config, rpc.Audit, rpc.Vault, rpc.Dashboard}
}

// BothWays runs a test in each mode.
func BothWays(t *testing.T, test func(*testing.T, Mode)) {
	for _, mode := range []Mode{Single, Split} {
		t.Run(string(mode), func(t *testing.T) { test(t, mode) })
	}
}

// Stack is one deployment, in a home of its own.
type Stack struct {
	Home, URL string
	// Dir is where commands run, and Env what they and the services are given.
	Dir string
	Env []string
	// Processes holds the newest process of each name.
	Processes map[string]*Process
	// Credentials and NATSURL are for a split stack.
	Credentials, NATSURL string

	t    testing.TB
	mode Mode
	// names is what Start launches, if not the mode's usual processes.
	names []string
	// launchers make the commands of the processes that Launch does not know by name.
	launchers map[string]func() *exec.Cmd
}

// New prepares a stack and starts nothing.
func New(t testing.TB, mode Mode) *Stack {
	dir, listen := t.TempDir(), FreeAddress(t)
	s := &Stack{
		Home: filepath.Join(dir, "home"), URL: "http://" + listen, Dir: t.TempDir(), Processes: map[string]*Process{},
		Credentials: filepath.Join(dir, "credentials"), NATSURL: "nats://" + FreeAddress(t), t: t, mode: mode,
	}
	s.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "PARLEY_LISTEN=" + listen, "GORACE=atexit_sleep_ms=0"}
	t.Cleanup(s.showLogsOnFailure)
	return s
}

// FreeAddress is a loopback address that nothing listens on. Its port lies below
// the ones that the system hands out, so it stays free across a restart.
func FreeAddress(t testing.TB) string {
	for range 100 {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(10_000+rand.IntN(20_000))); err == nil {
			defer listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("found no free port")
	return ""
}

// Write puts a file into the home.
func (s *Stack) Write(name, content string) { WriteFile(s.t, filepath.Join(s.Home, name), content) }

// WriteFile writes a file and its folders.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Names lists the stack's processes. The bus is last, since any order must work.
func (s *Stack) Names() []string {
	switch {
	case s.mode == Single:
		return []string{All}
	case s.names != nil:
		return s.names
	}
	return append(Services(), Bus)
}

// Start launches every process, and returns once the stack is ready.
func (s *Stack) Start() *Stack {
	s.t.Helper()
	if s.mode == Split {
		s.Must("certs", "init", s.Credentials)
	}
	for _, name := range s.Names() {
		s.Launch(name)
	}
	s.AwaitReady()
	return s
}

// Launch starts one process, or another replica, and does not wait for it.
func (s *Stack) Launch(name string) *Process {
	s.t.Helper()
	var cmd *exec.Cmd
	switch {
	case s.launchers[name] != nil:
		cmd = s.launchers[name]()
	case name == All:
		cmd = s.Command("up")
	case name == Bus:
		cmd = s.natsCommand(identity.NATSConfig(s.Credentials), strings.TrimPrefix(s.NATSURL, "nats://"), filepath.Join(s.Home, "data"))
	default:
		cmd = s.serveCommand(name)
	}
	s.Processes[name] = Spawn(s.t, cmd)
	return s.Processes[name]
}

func (s *Stack) natsCommand(config, address, store string) *exec.Cmd {
	host, port, _ := net.SplitHostPort(address)
	return exec.Command(Binary(s.t, NATS), "-c", config, "--addr", host, "--port", port, "--store_dir", store)
}

func (s *Stack) serveCommand(service string) *exec.Cmd {
	return s.Command("serve", service, "--nats", s.NATSURL, "--credentials", s.Credentials)
}

// Connect joins a split stack's NATS as one of its users, until the test ends.
func (s *Stack) Connect(user string, opts ...nats.Option) *bus.Conn {
	s.t.Helper()
	id, err := identity.Load(s.Credentials, user)
	if err != nil {
		s.t.Fatal(err)
	}
	conn, err := id.Connect(s.NATSURL, hclog.NewNullLogger(), opts...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	Eventually(s.t, user+" reaches NATS", conn.NATS.IsConnected)
	return conn
}

// AwaitReady returns once /readyz says so.
func (s *Stack) AwaitReady() {
	s.t.Helper()
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	Eventually(s.t, "the stack is ready", func() bool {
		for name, p := range s.Processes {
			select {
			case <-p.Done():
				s.t.Fatalf("%s has ended:\n%s", name, &p.Stderr)
			default:
			}
		}
		resp, err := client.Get(s.URL + "/readyz")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
}

// Crash kills every process, and starts the stack again.
func (s *Stack) Crash() {
	s.t.Helper()
	for _, p := range s.Processes {
		p.Kill()
	}
	s.Start()
}

// OwnerToken is the command line's credential, or "" before the first start.
func (s *Stack) OwnerToken() string {
	token, _ := os.ReadFile(filepath.Join(s.Home, "data", "owner.token"))
	return strings.TrimSpace(string(token))
}

// Command is the parley command, aimed at this stack.
func (s *Stack) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary(s.t, Parley), args...)
	cmd.Dir, cmd.Env = s.Dir, append([]string{"PARLEY_HOME=" + s.Home}, s.Env...)
	if s.mode == Split && args[0] != "serve" {
		cmd.Env = append(cmd.Env, "PARLEY_URL="+s.URL, "PARLEY_TOKEN="+s.OwnerToken())
	}
	return cmd
}

// Go starts a command. With a single stack that is down, most would start one.
func (s *Stack) Go(args ...string) *Process { return Spawn(s.t, s.Command(args...)) }

// Run runs a command to its end.
func (s *Stack) Run(args ...string) Result {
	s.t.Helper()
	return s.Go(args...).Wait()
}

// Must runs a command that must succeed, and returns its trimmed output.
func (s *Stack) Must(args ...string) string {
	s.t.Helper()
	return s.Go(args...).Output()
}

// Pipe is Must with standard input.
func (s *Stack) Pipe(stdin string, args ...string) string {
	s.t.Helper()
	cmd := s.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return Spawn(s.t, cmd).Output()
}

// List runs a listing with --json.
func List[Row any](s *Stack, args ...string) (rows []Row) {
	s.t.Helper()
	out := s.Must(append(args, "--json")...)
	if err := json.Unmarshal([]byte(out), &rows); err != nil {
		s.t.Fatalf("%v printed no JSON array: %v\n%s", args, err, out)
	}
	return rows
}

func (s *Stack) showLogsOnFailure() {
	if !s.t.Failed() {
		return
	}
	show := func(name, text string) { fmt.Fprintf(s.t.Output(), "%s:\n%s\n", name, text[max(0, len(text)-4000):]) }
	logs, _ := filepath.Glob(filepath.Join(s.Home, "logs", "*.log"))
	for _, path := range logs {
		text, _ := os.ReadFile(path)
		show(filepath.Base(path), string(text))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Processes)) {
		if name != All && !strings.HasPrefix(name, Bus) {
			show(name, s.Processes[name].Stderr.String())
		}
	}
}
