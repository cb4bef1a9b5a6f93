// Package handlers is the HTTP face of the service.
package handlers

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/julienschmidt/httprouter"

	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/promstats"
)

// Limits on a request.
const (
	MaxBodyBytes   = 64 << 10
	MaxHeaderBytes = 32 << 10
)

// Service is what the routes serve.
type Service struct {
	Backends  *storage.Backends
	Settings  run.Settings
	Caches    *caches.Set
	Sandboxes *sandbox.Registry
	// Page, if set, serves "/" and everything under "/live/".
	Page http.Handler
	// AllowedHosts are the names, besides localhost and IP addresses, under
	// which the page and the lab may be reached.
	AllowedHosts []string
}

// NewServer returns the service behind its timeouts and limits.
func NewServer(s Service) *http.Server {
	return &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       15 * time.Second,
		WriteTimeout:      3 * s.Settings.Timeout(),
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    MaxHeaderBytes,
	}
}

func (s Service) routes() http.Handler {
	router := httprouter.New()
	read := func(path string, handle httprouter.Handle) {
		router.GET(path, handle)
		router.HEAD(path, handle)
	}
	metrics := newMetrics(s.Backends)
	// Each strategy gets routes of its own, because httprouter does not allow /:strategy
	// beside /metrics.
	route := func(strategy cache.Strategy, get, put, remove httprouter.Handle) {
		path := "/" + string(strategy)
		read(path, get)
		read(path+"/:id", get)
		router.PUT(path+"/:id", put)
		router.DELETE(path+"/:id", remove)
	}
	for strategy, shared := range s.Caches.ByStrategy {
		items := &items{service: s, shared: shared, reads: metrics.readCounters(strategy)}
		metrics.registry.MustRegister(promstats.New(shared))
		route(strategy, items.get, items.put, items.delete)
	}
	for strategy, reason := range s.Caches.Unsuitable {
		refuse := func(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) { writeFailure(w, reason) }
		route(strategy, refuse, refuse, refuse)
	}
	read("/healthz", plain(http.HandlerFunc(healthz)))
	read("/readyz", plain(http.HandlerFunc(s.readyz)))
	read("/metrics", plain(metrics.handler()))
	router.Handler(http.MethodGet, sandbox.InfoPath, s.guarded(http.HandlerFunc(s.info)))
	router.Handler(http.MethodPost, sandbox.ControlPath, s.guarded(http.HandlerFunc(s.control)))
	router.Handler(http.MethodPut, sandbox.OutsidePath+":id", s.guarded(http.HandlerFunc(s.writeOutside)))
	if s.Page != nil {
		read("/", plain(s.guarded(s.Page)))
		read("/live/*path", plain(s.guarded(s.Page)))
		router.Handler(http.MethodPost, "/live/*path", s.guarded(s.Page))
	}

	router.NotFound = http.HandlerFunc(notFound)
	router.MethodNotAllowed = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writeError(w, http.StatusMethodNotAllowed, fmt.Errorf("%s is not allowed here; use %s", r.Method, w.Header().Get("Allow")))
	})
	router.PanicHandler = func(w http.ResponseWriter, r *http.Request, cause any) {
		slog.Error("a request panicked", "path", r.URL.Path, "cause", cause)
		writeError(w, http.StatusInternalServerError, errors.New("internal error"))
	}
	return router
}

func plain(handler http.Handler) httprouter.Handle {
	return func(w http.ResponseWriter, r *http.Request, _ httprouter.Params) { handler.ServeHTTP(w, r) }
}

// notFound names the valid strategies if the path starts with none.
func notFound(w http.ResponseWriter, r *http.Request) {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	_, err := cache.Strategy(first).Profile()
	writeError(w, http.StatusNotFound, cmp.Or(err, errors.New("no such path: use /{strategy}/{id}")))
}
