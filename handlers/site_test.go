package handlers

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

type config = cache.Config[*catalog.Item]

// site is one strategy behind the real server. It has keys and writes of its
// own, so that tests can share backends.
type site struct {
	base, url string // of the server, and of the strategy
	link      *proxy.Proxy
}

func newSite(t *testing.T, backends *storage.Backends, strategy cache.Strategy, tunings ...func(*config)) site {
	t.Helper()
	link, connection := proxy.New(), backends.Connection()
	t.Cleanup(link.Close)
	connection.Route = link.Route
	client, err := connection.Open()
	testbed.Must(t, err)
	t.Cleanup(func() { _ = client.Close() })

	settings, scope := run.DefaultSettings(), catalog.NewScopeName()
	settings.TTL, settings.LoadTime = time.Hour, 0
	c := caches.Config(backends, strategy, settings, backends.Catalog.Private(scope))
	c.Name, c.Redis, c.Logger = scope, client, slog.New(slog.DiscardHandler)
	for _, tune := range tunings {
		tune(&c)
	}
	opened, err := cache.New(strategy, c)
	testbed.Must(t, err)
	t.Cleanup(func() {
		link.Set(proxy.Link{})
		testbed.Must(t, opened.Close(context.Background()))
	})

	server := httptest.NewUnstartedServer(nil)
	server.Config = NewServer(Service{
		Backends: backends, Settings: settings, Sandboxes: sandbox.NewRegistry(backends), AllowedHosts: []string{"lab.test"},
		Caches: &caches.Set{ByStrategy: map[cache.Strategy]*storage.ItemCache{strategy: opened}},
	})
	server.Start()
	t.Cleanup(server.Close)
	return site{server.URL, server.URL + "/" + string(strategy), link}
}

// beforeLoad runs hook ahead of each load. An error from it fails the load.
func beforeLoad(hook func() error) func(*config) {
	return func(c *config) {
		load := c.Source.Load
		c.Source.Load = func(ctx context.Context, key string) (*catalog.Item, error) {
			if err := hook(); err != nil {
				return nil, err
			}
			return load(ctx, key)
		}
	}
}

// occupied returns a site whose load of item 1 has begun, and lasts until the test ends.
func occupied(t *testing.T, backends *storage.Backends, strategy cache.Strategy, tune func(*config)) site {
	loading := make(chan struct{}, 1)
	s := newSite(t, backends, strategy, tune, beforeLoad(func() error {
		loading <- struct{}{}
		<-t.Context().Done()
		return nil
	}))
	go func() { _, _ = testbed.Send(t.Context(), "GET", s.url+"/1", "") }()
	<-loading
	return s
}
