// Package live is the page at "/" of a running service: two strategies under
// the same traffic, drawn while they run and steered from the browser.
//
// The server does all the drawing, with the report's own charts, and streams
// frames to the browser. Only POST starts or changes anything.
package live

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

// Config is what the page knows of the service that it is part of.
type Config struct {
	// Listener is the service's own address, and the only one that gets load.
	Listener    netip.AddrPort
	Environment run.Environment
	// Settings give the controls their first values.
	Settings run.Settings
	// Results is the folder of saved reports.
	Results string
}

// Page serves "/" and everything under "/live/". It does not refuse requests from other
// websites: the handler in front of it must.
type Page struct {
	config    Config
	routes    *http.ServeMux
	timeLimit time.Duration // of a run; tests shorten it

	open  context.Context // ends at Close
	close context.CancelFunc

	mu   sync.Mutex
	runs []*liveRun // oldest first
}

// New returns a page with no run. Follow it with Close.
func New(config Config) *Page {
	p := &Page{config: config, routes: http.NewServeMux(), timeLimit: maxDuration}
	p.open, p.close = context.WithCancel(context.Background())
	for pattern, handle := range map[string]handler{
		"GET /{$}":                           p.index,
		"GET /live/assets/{name}":            serveAsset,
		"GET /live/command":                  p.serveCommand,
		"POST /live/runs":                    p.start,
		"GET /live/runs/{id}/frames":         p.withRun(p.stream),
		"POST /live/runs/{id}/controls":      p.withRun(steer),
		"POST /live/runs/{id}/expire":        p.withRun(expire),
		"POST /live/runs/{id}/outside-write": p.withRun(writeOutside),
		"POST /live/runs/{id}/faults/{name}": p.withRun(switchFault),
		"POST /live/runs/{id}/stop":          p.withRun(stop),
		"POST /live/runs/{id}/save":          p.withRun(p.save),
		"GET /live/reports":                  p.listReports,
		"GET /live/reports/{name}/{file...}": p.serveReport,
	} {
		p.routes.Handle(pattern, handle)
	}
	return p
}

const (
	policy       = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " + noEmbedding
	noEmbedding  = "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
	maxBodyBytes = 4 << 10
)

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	p.routes.ServeHTTP(w, r)
}

// Close ends every stream and run. Call it before the server shuts down, because shutdown
// waits for open streams, and the runs need the server to release their sandboxes.
func (p *Page) Close() {
	p.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, current := range p.runs {
		<-current.done
	}
}

// ownURL returns the URL at which this machine reaches its own listener.
func ownURL(listener netip.AddrPort) string {
	host := listener.Addr().Unmap()
	if host.IsUnspecified() { // Go's "tcp" listeners on :: take IPv4 too
		host = netip.MustParseAddr("127.0.0.1")
	}
	return (&url.URL{Scheme: "http", Host: netip.AddrPortFrom(host, listener.Port()).String()}).String()
}
