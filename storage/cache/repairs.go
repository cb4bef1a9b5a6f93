package cache

import (
	"context"
	"sync"
	"time"
)

const (
	// retryPause separates attempts at something that has just failed.
	retryPause = 250 * time.Millisecond
	// maxRepairs bounds the memory of an outage; beyond it the TTL repairs.
	maxRepairs = 10_000
)

// repairs retries invalidations that failed, so that an old value goes when
// Redis returns instead of when it expires.
type repairs struct {
	tasks      *tasks
	invalidate func(ctx context.Context, key string) error

	mu      sync.Mutex
	keys    map[string]struct{}
	running bool
}

func newRepairs(tasks *tasks, invalidate func(context.Context, string) error) *repairs {
	return &repairs{tasks: tasks, invalidate: invalidate, keys: map[string]struct{}{}}
}

func (r *repairs) add(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.keys) < maxRepairs {
		r.keys[key] = struct{}{}
	}
	if !r.running {
		r.running = r.tasks.start(context.Background(), r.run)
	}
}

func (r *repairs) run(ctx context.Context) {
	for key, ok := r.take(); ok; key, ok = r.take() {
		if r.invalidate(ctx, key) != nil {
			r.add(key)
			if !sleep(ctx, retryPause) {
				return
			}
		}
	}
}

func (r *repairs) take() (string, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.keys {
		delete(r.keys, key)
		return key, true
	}
	r.running = false
	return "", false
}
