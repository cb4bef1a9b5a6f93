package cache

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// tasks runs work that must outlive the request that began it, but not the cache.
type tasks struct {
	life    context.Context
	end     context.CancelFunc
	stopped atomic.Bool
	mu      sync.Mutex // orders start against stop
	running sync.WaitGroup
}

func newTasks() *tasks {
	life, end := context.WithCancel(context.Background())
	return &tasks{life: life, end: end}
}

// start runs work with ctx's values but not its deadline. It reports false,
// and runs nothing, after stop.
func (t *tasks) start(ctx context.Context, work func(context.Context)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped.Load() {
		return false
	}
	t.running.Go(func() {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(t.life, cancel)()
		work(ctx)
	})
	return true
}

// stop cancels all work and waits for it. It reports whether this was the first call.
func (t *tasks) stop() (first bool) {
	t.mu.Lock()
	first = !t.stopped.Swap(true)
	t.mu.Unlock()
	t.end()
	t.running.Wait()
	return first
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
