// Package proxy is a TCP relay on loopback that can cut, freeze or delay the
// connections of its own clients. The servers behind it are never touched.
package proxy

import (
	"context"
	"net"
	"sync"
	"time"
)

// Link is the state of the connections. The zero Link is healthy.
type Link struct {
	// Cut closes every connection and refuses new ones.
	Cut bool `json:"cut,omitempty"`
	// Frozen holds all bytes back, and delivers them when it ends, as a paused
	// server would: a command that timed out may still run.
	Frozen bool `json:"frozen,omitempty"`
	// Delay is added in each direction.
	Delay time.Duration `json:"delay_ns,omitempty"`
}

// Proxy relays to any number of servers, all under one Link.
type Proxy struct {
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	routes  map[string]string // server address to relay address
	link    Link
	changed chan struct{}
	uncut   context.Context // ends at the next cut
	cut     context.CancelFunc
}

// New returns a proxy with a healthy link.
func New() *Proxy {
	p := &Proxy{routes: map[string]string{}, changed: make(chan struct{})}
	p.life, p.end = context.WithCancel(context.Background())
	p.uncut, p.cut = context.WithCancel(p.life)
	return p
}

// Route returns the loopback address that leads to server. If no port can be
// opened it returns "", which fails the dial.
func (p *Proxy) Route(server string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.routes[server] == "" && p.life.Err() == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return ""
		}
		context.AfterFunc(p.life, func() { _ = listener.Close() })
		p.routes[server] = listener.Addr().String()
		p.running.Go(func() { p.accept(listener, server) })
	}
	return p.routes[server]
}

// Set changes the link.
func (p *Proxy) Set(link Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if link.Cut {
		p.cut()
	} else if p.link.Cut {
		p.uncut, p.cut = context.WithCancel(p.life)
	}
	p.link = link
	close(p.changed)
	p.changed = make(chan struct{})
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.running.Wait()
}

func (p *Proxy) accept(listener net.Listener, server string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		uncut := p.uncut
		p.mu.Unlock()
		p.running.Go(func() { p.relay(uncut, client, server) })
	}
}

func (p *Proxy) relay(ctx context.Context, client net.Conn, server string) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	upstream, err := new(net.Dialer).DialContext(ctx, "tcp", server)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = upstream.Close() })
	p.running.Go(func() {
		defer hangUp()
		p.forward(ctx, client, upstream)
	})
	p.forward(ctx, upstream, client)
}

func (p *Proxy) forward(ctx context.Context, to, from net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !p.holdBack(ctx) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// holdBack waits as long as the link demands, and reports whether to go on.
func (p *Proxy) holdBack(ctx context.Context) bool {
	for ctx.Err() == nil {
		p.mu.Lock()
		link, changed := p.link, p.changed
		p.mu.Unlock()
		var delayed <-chan time.Time
		if !link.Frozen {
			if link.Delay == 0 {
				return !link.Cut
			}
			delayed = time.After(link.Delay)
		}
		select {
		case <-delayed:
			return true
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}
