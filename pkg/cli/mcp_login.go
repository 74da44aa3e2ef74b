package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const signInWithin = 10 * time.Minute

func mcpLoginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "login NAME", Short: "Sign in to a remote server", Args: exactly(1)}
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the link")
	cmd.RunE = withMCPHost(func(ctx context.Context, h mcpHost, args []string) error {
		listener, err := h.listenForRedirect(ctx, args[0])
		if err != nil {
			return err
		}
		defer listener.Close()
		in := &signIn{host: h, name: args[0], redirect: "http://" + listener.Addr().String() + "/callback", done: make(chan error, 1)}
		begun, err := h.BeginLogin(ctx, &mcphostv1.BeginLoginRequest{Project: h.project, Name: in.name, RedirectUrl: in.redirect})
		if err != nil {
			return err
		}
		note("To sign in to %s, open:\n\n  %s\n\nIf your browser is on another machine, paste here the address that it ends on.", in.name, begun.GetUrl())
		if !*noBrowser {
			openBrowser(begun.GetUrl())
		}
		return in.await(ctx, listener)
	})
	return cmd
}

func mcpLogoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout NAME", Short: "Forget a remote server's sign-in", Args: exactly(1),
		RunE: withMCPHost(func(ctx context.Context, h mcpHost, args []string) error {
			_, err := h.Logout(ctx, &mcphostv1.LogoutRequest{Project: h.project, Name: args[0]})
			if err == nil {
				note("Signed out of %s.", args[0])
			}
			return err
		}),
	}
}

// listenForRedirect takes the server's callbackPort, or any free one.
func (h mcpHost) listenForRedirect(ctx context.Context, name string) (net.Listener, error) {
	resp, err := h.ListServers(ctx, &mcphostv1.ListServersRequest{Project: h.project})
	if err != nil {
		return nil, err
	}
	var port uint32
	for _, s := range resp.GetServers() {
		if s.GetName() == name {
			port = s.GetCallbackPort()
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, fmt.Errorf("wait for the browser: %w; free the port, or change oauth.callbackPort", err)
	}
	return listener, nil
}

// signIn waits for a redirect, from the browser or pasted.
type signIn struct {
	host           mcpHost
	name, redirect string
	mu             sync.Mutex // the code is good once, and a browser may bring it twice
	done           chan error
}

func (in *signIn) await(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /callback", func(w http.ResponseWriter, r *http.Request) {
		if err := in.finish(ctx, in.redirect+"?"+r.URL.RawQuery); err != nil {
			http.Error(w, rpc.Message(err), http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "Signed in. You can close this page.")
	})
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }() // pasting still works without it
	go in.readPasted(ctx)
	select {
	case err := <-in.done:
		closing, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = web.Shutdown(closing) // lets the browser have its page
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(signInWithin):
		return errors.New("the sign-in was not finished in time; run the command again")
	}
}

// readPasted ends with the command, since a read of the terminal cannot be interrupted.
func (in *signIn) readPasted(ctx context.Context) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if pasted := strings.TrimSpace(lines.Text()); pasted != "" {
			if err := in.finish(ctx, pasted); status.Code(err) == codes.InvalidArgument {
				note("%s", rpc.Message(err))
			}
		}
	}
}

// finish ends the wait, unless the address is not the answer to this sign-in.
func (in *signIn) finish(ctx context.Context, address string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	resp, err := in.host.FinishLogin(ctx, &mcphostv1.FinishLoginRequest{
		Project: in.host.project, Name: in.name, RedirectedTo: strings.ToValidUTF8(address, ""),
	})
	if err == nil {
		err = sayServerReady(resp.GetServer())
	}
	if status.Code(err) != codes.InvalidArgument {
		select {
		case in.done <- err:
		default:
		}
	}
	return err
}

// openBrowser shows an http or https address, where there is a browser. It does not wait.
func openBrowser(address string) {
	browser := strings.Fields(os.Getenv("BROWSER"))
	if _, err := exec.LookPath(os.Getenv("BROWSER")); err == nil {
		browser = []string{os.Getenv("BROWSER")} // its path may hold spaces
	}
	switch {
	case !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://"):
		return
	case len(browser) > 0:
	case runtime.GOOS == "darwin":
		browser = []string{"open"}
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		browser = []string{"xdg-open"}
	default:
		return
	}
	if last := len(browser) - 1; browser[last] == "%s" && last > 0 {
		browser = browser[:last]
	}
	cmd := exec.Command(browser[0], append(browser[1:], address)...)
	if err := cmd.Start(); err != nil {
		note("Could not open a browser: %v", err)
		return
	}
	go func() { _ = cmd.Wait() }() // the link is printed whatever becomes of it
}
