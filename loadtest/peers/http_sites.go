package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/julienschmidt/httprouter"

	"github.com/stampede/stampede/handlers"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// site is one arm, served on a loopback port of its own.
type site struct {
	name string
	peer bool // whether it is another project's cache
	url  string

	connections, answers atomic.Int64

	server     *http.Server
	closeCache func()
}

type sites []*site

// openSites returns every arm, warm for item. Arms that are compared are
// neighbours, so that they are measured close in time.
func openSites(ctx context.Context, s setup, item *catalog.Item) (_ sites, err error) {
	all := sites{{name: "bare", server: serverWith(s, bareHandler(item)), closeCache: func() {}}}
	defer func() {
		if err != nil {
			all.close()
		}
	}()
	key := catalog.Key(item.ID)
	all[0].url = "/item/" + key
	for _, strategy := range []cache.Strategy{cache.Memory, cache.Coherent, cache.Hybrid} {
		c, err := openStrategy(s, strategy)
		if err != nil {
			return nil, err
		}
		all = append(all, &site{
			name: string(strategy), url: "/" + string(strategy) + "/" + key,
			server: productServer(s, c), closeCache: func() { closeStrategy(c) },
		})
	}
	all = append(all, &site{name: "yielding", url: "/item/" + key, server: serverWith(s, yieldingHandler(item)), closeCache: func() {}})
	for _, p := range []peer{sturdycPeer, rueidisPeer, goRedisPeer} {
		own := s
		own.name += ":" + p.name
		c, err := p.open(own)
		if err != nil {
			return nil, err
		}
		all = append(all, &site{name: p.name, peer: true, url: "/item/" + key, server: serverWith(s, peerHandler(c)), closeCache: c.close})
	}
	for _, arm := range all {
		if err := arm.start(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", arm.name, err)
		}
	}
	return all, nil
}

// start listens, turns url from a path into an address, and warms the cache.
func (s *site) start(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.url = "http://" + listener.Addr().String() + s.url
	s.server.ConnState = s.observe
	go func() { _ = s.server.Serve(listener) }() // a failure shows in the next request
	// Hybrid needs two loads before its first hit.
	for range 3 {
		if _, err := call(ctx, http.MethodGet, s.url, ""); err != nil {
			return err
		}
	}
	http.DefaultClient.CloseIdleConnections()
	return nil
}

func (s *site) observe(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.connections.Add(1)
	case http.StateIdle:
		s.answers.Add(1)
	case http.StateClosed:
		s.connections.Add(-1)
	}
}

func (all sites) close() {
	for _, s := range all {
		_ = s.server.Close()
		s.closeCache()
	}
}

// productServer is the service's own, with its routes, checks and metrics.
func productServer(s setup, served ...*storage.ItemCache) *http.Server {
	set := &caches.Set{ByStrategy: map[cache.Strategy]*storage.ItemCache{}}
	for _, c := range served {
		set.ByStrategy[c.Strategy()] = c
	}
	return handlers.NewServer(handlers.Service{Backends: s.backends, Settings: s.settings, Caches: set})
}

// serverWith keeps the service's timeouts and limits, and replaces its routes.
func serverWith(s setup, handle httprouter.Handle) *http.Server {
	router := httprouter.New()
	router.GET("/item/:id", handle)
	server := productServer(s)
	server.Handler = router
	return server
}

// bareHandler is the fastest that any handler could be, because its answer is already
// built.
func bareHandler(item *catalog.Item) httprouter.Handle {
	summary := item.AppendSummary(nil)
	return func(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) { writeHit(w, summary) }
}

// yieldingHandler is the ceiling for hybrid: it gives up its turn once, as any
// handler must that waits for Redis, but it asks Redis nothing.
func yieldingHandler(item *catalog.Item) httprouter.Handle {
	answer := bareHandler(item)
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
		runtime.Gosched()
		answer(w, r, params)
	}
}

// peerHandler does what the service's handler does, less its checks and metrics.
func peerHandler(c instance) httprouter.Handle {
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
		item, err := c.get(r.Context(), params.ByName("id"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		buffer := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		*buffer = item.AppendSummary((*buffer)[:0])
		writeHit(w, *buffer)
	}
}

var hitHeader, jsonHeader = []string{cache.Hit.String()}, []string{"application/json"}

func writeHit(w http.ResponseWriter, summary []byte) {
	header := w.Header()
	header["X-Cache"], header["Content-Type"] = hitHeader, jsonHeader
	_, _ = w.Write(summary) // This fails only if the client has left.
}
