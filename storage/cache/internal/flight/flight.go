// Package flight lets the readers of one key share one fetch.
//
// Unlike x/sync/singleflight, a fetch belongs to no reader, so it goes on if the
// first one leaves. And a write can forget a fetch, so that later readers do not
// get what it read before the write.
package flight

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// ErrClosed is the result of a fetch that was asked for after its tasks stopped.
var ErrClosed = errors.New("cache is closed")

// Fetch produces a result that several readers may wait for.
type Fetch[T any] func(ctx context.Context, f *Flight[T]) (T, error)

// Group holds the fetches that are under way, by key.
type Group[T any] struct {
	tasks   *tasks.Group
	mu      sync.Mutex
	running map[string]*Flight[T]
}

// Flight is one fetch.
type Flight[T any] struct {
	// Began is when the fetch was started.
	Began clock.Instant

	group  *Group[T]
	key    string
	done   chan struct{}
	result T
	err    error
}

// NewGroup returns a group whose fetches run among the given tasks.
func NewGroup[T any](tasks *tasks.Group) *Group[T] {
	return &Group[T]{tasks: tasks, running: map[string]*Flight[T]{}}
}

// Start returns the flight for key, and whether this call began it.
func (g *Group[T]) Start(ctx context.Context, key string, fetch Fetch[T]) (f *Flight[T], began bool) {
	g.mu.Lock()
	if f := g.running[key]; f != nil {
		g.mu.Unlock()
		return f, false
	}
	f = &Flight[T]{Began: clock.Now(), group: g, key: key, done: make(chan struct{})}
	g.running[key] = f
	g.mu.Unlock()
	if !g.tasks.Start(ctx, func(ctx context.Context) { f.run(ctx, fetch) }) {
		f.err = ErrClosed
		f.land()
	}
	return f, true
}

// Find returns the flight for key, or nil.
func (g *Group[T]) Find(key string) *Flight[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.running[key]
}

// Forget closes the flight for key to new readers. Those who already wait for
// it still get its result.
func (g *Group[T]) Forget(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.running, key)
}

// ForgetAll is Forget for every key.
func (g *Group[T]) ForgetAll() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.running)
}

func (f *Flight[T]) run(ctx context.Context, fetch Fetch[T]) {
	defer func() {
		if cause := recover(); cause != nil { // The user's Codec, Weigh, Tags or TTLFor may panic.
			f.err = fmt.Errorf("the fetch panicked: %v", cause)
		}
		f.land()
	}()
	f.result, f.err = fetch(ctx, f)
}

func (f *Flight[T]) land() {
	f.Forget()
	close(f.done)
}

// Forget closes this flight to new readers.
func (f *Flight[T]) Forget() {
	f.UnlessForgotten(func() { delete(f.group.running, f.key) })
}

// UnlessForgotten runs keep if the flight is still open. No Forget can come
// between that check and the end of keep.
func (f *Flight[T]) UnlessForgotten(keep func()) {
	f.group.mu.Lock()
	defer f.group.mu.Unlock()
	if f.group.running[f.key] == f {
		keep()
	}
}

// Wait returns the fetch's result, or the error of ctx if that ends first.
func (f *Flight[T]) Wait(ctx context.Context) (result T, err error) {
	select {
	case <-f.done:
		return f.result, f.err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}
