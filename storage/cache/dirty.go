package cache

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

const (
	// maxDirty bounds the memory of an outage. Beyond it every key counts as dirty.
	maxDirty = 100_000
	// repairBatch is how many keys are repaired at a time.
	repairBatch = 10_000
)

// dirty holds the keys whose invalidation failed, and retries them, so that an
// old value goes when Redis returns instead of when it expires.
type dirty struct {
	// any lets readers skip the lock while nothing is owed.
	any   atomic.Bool
	tasks *tasks.Group
	// repair invalidates keys, or with nil everything.
	repair func(ctx context.Context, keys []string) error

	mu sync.Mutex
	// Each debt has the number of the write that left it. A repair settles only
	// the debts from before it began.
	writes     uint64
	keys       map[string]uint64
	everything uint64 // zero unless everything is dirty
	retrying   bool
}

func newDirty(tasks *tasks.Group, repair func(context.Context, []string) error) *dirty {
	return &dirty{tasks: tasks, repair: repair}
}

func (d *dirty) has(key string) bool {
	if !d.any.Load() {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.everything != 0 || d.keys[key] != 0
}

// owed returns how many keys are dirty, and whether all are.
func (d *dirty) owed() (keys int, everything bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.keys), d.everything != 0
}

func (d *dirty) add(keys []string) {
	d.record(func() {
		if len(d.keys)+len(keys) > maxDirty {
			d.keys, d.everything = nil, d.writes
			return
		}
		if d.keys == nil {
			d.keys = map[string]uint64{}
		}
		for _, key := range keys {
			d.keys[key] = d.writes
		}
	})
}

func (d *dirty) addEverything() { d.record(func() { d.keys, d.everything = nil, d.writes }) }

func (d *dirty) record(debt func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.writes++
	debt()
	d.any.Store(true)
	if !d.retrying {
		d.retrying = d.tasks.Start(context.Background(), d.retry)
	}
}

func (d *dirty) retry(ctx context.Context) {
	for d.drain(ctx) == nil {
		d.mu.Lock()
		d.retrying = d.any.Load()
		again := d.retrying
		d.mu.Unlock()
		if !again {
			return
		}
	}
}

// drain repairs until nothing is dirty or ctx ends.
func (d *dirty) drain(ctx context.Context) error {
	for d.any.Load() {
		if err := d.repairSome(ctx); err != nil && !clock.Sleep(ctx, retryPause) {
			return fmt.Errorf("some writes were %w: %w", ErrUnconfirmed, err)
		}
	}
	return nil
}

func (d *dirty) repairSome(ctx context.Context) error {
	d.mu.Lock()
	upTo, everything := d.writes, d.everything != 0
	var keys []string
	for key := range d.keys {
		if everything || len(keys) == repairBatch {
			break
		}
		keys = append(keys, key)
	}
	d.mu.Unlock()
	if everything || keys != nil {
		if err := d.repair(ctx, keys); err != nil {
			return err
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if everything {
		maps.DeleteFunc(d.keys, func(_ string, write uint64) bool { return write <= upTo })
		if d.everything <= upTo {
			d.everything = 0
		}
	}
	for _, key := range keys {
		if d.keys[key] <= upTo {
			delete(d.keys, key)
		}
	}
	if len(d.keys) == 0 {
		d.keys = nil // A map never shrinks.
		d.any.Store(d.everything != 0)
	}
	return nil
}
