package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/stampede/stampede/handlers"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/live"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage"
)

type serveCmd struct {
	Listen    string   `default:"127.0.0.1:8080" env:"STAMPEDE_LISTEN" help:"Address to listen on."`
	AllowHost []string `placeholder:"NAME" env:"STAMPEDE_ALLOW_HOST" help:"Host names, besides localhost and IP addresses, under which the page and load tests may reach this service."`
	Results   string   `default:"results" placeholder:"DIR" env:"STAMPEDE_RESULTS" help:"Where the live page saves reports."`

	Addresses backendFlags `embed:"" group:"Backends"`
	Settings  run.Settings `embed:"" group:"Caches"`

	Child bool `hidden:"" help:"Run until standard input closes, as one instance of a fleet."`
}

// How long shutdown waits for open requests, and then for write-behind's queue.
const (
	requestGrace = 5 * time.Second
	drainGrace   = 20 * time.Second
)

func (c *serveCmd) Run(ctx context.Context) (err error) {
	if err := caches.Check(c.Settings); err != nil {
		return err
	}
	if c.Child {
		ctx = untilParentLeaves(ctx)
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()

	backends, err := c.openBackends(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, backends.Close()) }()
	shared, err := caches.Open(ctx, backends, c.Settings)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), drainGrace)
		defer cancel()
		err = errors.Join(err, shared.Close(ctx))
	}()
	sandboxes := sandbox.NewRegistry(backends)
	defer sandboxes.Close()

	page := live.New(live.Config{
		Listener: listener.Addr().(*net.TCPAddr).AddrPort(), Environment: run.Environment(backends.Environment), Settings: c.Settings, Results: c.Results,
	})
	defer page.Close()

	server := handlers.NewServer(handlers.Service{
		Backends: backends, Settings: c.Settings, Caches: shared, Sandboxes: sandboxes, Page: page, AllowedHosts: c.AllowHost,
	})
	fmt.Printf("Serving on http://%s (%s)\n", listener.Addr(), run.Environment(backends.Environment))
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	page.Close()
	grace, cancel := context.WithTimeout(context.Background(), requestGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

func (c *serveCmd) openBackends(ctx context.Context) (*storage.Backends, error) {
	if c.Child { // Its parent has already swept.
		return storage.Open(ctx, storage.Addresses(c.Addresses))
	}
	return c.Addresses.open(ctx)
}

// untilParentLeaves returns a context that ends when the parent closes our standard input.
// It ignores Ctrl-C and a hang-up, which a terminal also sends to children, because the
// parent must first collect their last counts.
func untilParentLeaves(ctx context.Context) context.Context {
	signal.Ignore(os.Interrupt, syscall.SIGHUP)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return ctx
}
