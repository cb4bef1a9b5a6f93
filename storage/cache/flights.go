package cache

import (
	"context"
	"fmt"
	"sync"
)

// fetchFunc produces an answer that several readers may wait for.
type fetchFunc[V any] func(ctx context.Context, f *flight[V]) answer[V]

// flights lets the readers of one key share one fetch. The fetch belongs to no
// reader: it goes on if the first one leaves.
type flights[V any] struct {
	tasks   *tasks
	mu      sync.Mutex
	running map[string]*flight[V]
}

type flight[V any] struct {
	group  *flights[V]
	key    string
	done   chan struct{}
	answer answer[V]
}

func newFlights[V any](tasks *tasks) *flights[V] {
	return &flights[V]{tasks: tasks, running: map[string]*flight[V]{}}
}

// do joins the flight for key, or begins it, and waits for its answer.
func (g *flights[V]) do(ctx context.Context, key string, fetch fetchFunc[V]) answer[V] {
	f, began := g.start(ctx, key, fetch)
	if began {
		return f.wait(ctx)
	}
	return f.wait(ctx).joined()
}

// doNext is do for a reader who may only share a fetch that began after it
// arrived: it lets the current one pass.
func (g *flights[V]) doNext(ctx context.Context, key string, fetch fetchFunc[V]) answer[V] {
	if current := g.find(key); current != nil {
		current.wait(ctx)
	}
	if ctx.Err() != nil {
		return failed[V](ctx.Err())
	}
	return g.do(ctx, key, fetch)
}

// start returns the flight for key, and whether this call began it.
func (g *flights[V]) start(ctx context.Context, key string, fetch fetchFunc[V]) (f *flight[V], began bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f := g.running[key]; f != nil {
		return f, false
	}
	f = &flight[V]{group: g, key: key, done: make(chan struct{})}
	if g.tasks.start(ctx, func(ctx context.Context) { f.run(ctx, fetch) }) {
		g.running[key] = f
	} else {
		f.answer.err = ErrClosed
		close(f.done)
	}
	return f, true
}

func (g *flights[V]) find(key string) *flight[V] {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.running[key]
}

// overtake records that a write has passed the flight for key: its present
// readers still get its answer, but nobody else will.
func (g *flights[V]) overtake(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.running, key)
}

func (g *flights[V]) overtakeAll() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.running)
}

func (f *flight[V]) run(ctx context.Context, fetch fetchFunc[V]) {
	defer func() {
		if cause := recover(); cause != nil { // in the user's Codec or Weigh
			f.answer = failed[V](fmt.Errorf("the fetch panicked: %v", cause))
		}
		f.unlessOvertaken(func() { delete(f.group.running, f.key) })
		close(f.done)
	}()
	f.answer = fetch(ctx, f)
}

// unlessOvertaken runs keep, atomically with the check.
func (f *flight[V]) unlessOvertaken(keep func()) {
	f.group.mu.Lock()
	defer f.group.mu.Unlock()
	if f.group.running[f.key] == f {
		keep()
	}
}

func (f *flight[V]) wait(ctx context.Context) answer[V] {
	select {
	case <-f.done:
		return f.answer
	case <-ctx.Done():
		return failed[V](ctx.Err())
	}
}

// detached runs a fetch that nobody shares, but that ends even if its reader
// leaves. Otherwise clients that give up early would never fill the cache.
func (c *core[V]) detached(ctx context.Context, fetch func(context.Context) answer[V]) answer[V] {
	return newFlights[V](c.tasks).do(ctx, "", func(ctx context.Context, _ *flight[V]) answer[V] { return fetch(ctx) })
}
