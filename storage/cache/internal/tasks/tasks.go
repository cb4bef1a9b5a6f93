// Package tasks runs goroutines on a cache's behalf: background work that ends
// with the cache, and calls into the user's code that may panic or hang.
package tasks

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Group runs work that must outlive the request that began it, but not the cache.
type Group struct {
	life    context.Context
	end     context.CancelFunc
	stopped atomic.Bool
	mu      sync.RWMutex // orders Start against Stop
	running sync.WaitGroup
}

// NewGroup returns a group that runs until Stop.
func NewGroup() *Group {
	life, end := context.WithCancel(context.Background())
	return &Group{life: life, end: end}
}

// Start runs work in a goroutine. Its context has the values of ctx, but ends
// only when the group stops. After Stop it runs nothing and returns false.
func (g *Group) Start(ctx context.Context, work func(context.Context)) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.stopped.Load() {
		return false
	}
	g.running.Add(1)
	go func() {
		defer g.running.Done()
		growStack()
		work(g.Detach(ctx))
	}()
	return true
}

// growStack makes a new goroutine's stack as large as a fetch needs. Growing it
// later, with many frames to move, would take an eighth of the time of a miss.
//
//go:noinline
func growStack() {
	var frame [6 << 10]byte
	runtime.KeepAlive(&frame)
}

// Detach returns a context with the values of ctx, which ends only when the group stops.
func (g *Group) Detach(ctx context.Context) context.Context {
	return &detached{Context: g.life, values: ctx}
}

// Context ends when the group stops.
func (g *Group) Context() context.Context { return g.life }

// Stopped reports whether Stop has been called.
func (g *Group) Stopped() bool { return g.stopped.Load() }

// Stop cancels all work and waits for it to end.
func (g *Group) Stop() {
	g.mu.Lock()
	g.stopped.Store(true)
	g.mu.Unlock()
	g.end()
	g.running.Wait()
}

// detached takes its cancellation from one context and its values from another.
type detached struct {
	context.Context
	values context.Context
}

// Value asks the cancelling context first, because the context package finds a
// parent to attach to through a value.
func (d *detached) Value(key any) any {
	if value := d.Context.Value(key); value != nil {
		return value
	}
	return d.values.Value(key)
}
