package cache

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/fence"
	"github.com/stampede/stampede/storage/cache/internal/flight"
	"github.com/stampede/stampede/storage/cache/internal/loads"
)

// fenced is the write path of every strategy that promises no outdated reads.
//
// Committing and then invalidating leaves the old value in place if the writer
// dies in between. So a write here goes the other way round:
//
//  1. Hold the keys in Redis. Their values go, and nothing can be stored for them.
//  2. Announce the write, if other instances keep copies, and wait until they have dropped them.
//  3. Commit.
//  4. Release the hold. If Redis lost it meanwhile, announce again.
//
// A writer that dies leaves its hold to run out, and no old value anywhere.
type fenced[V any] struct {
	*core[V]
	fence   *fence.Fence
	watches *flight.Group[fence.Mail] // by lease and key, so that readers here share the polling
	writers *loads.Limit              // A write keeps its turn until it releases its hold.
	// announce makes every local memory forget the keys.
	announce func(ctx context.Context, keys []string) error
	// committed runs after a commit, while its keys are still held.
	committed func(ctx context.Context)
}

// maxWriters is how many writes of one instance can hold keys at once. Each renews
// its hold, and many more on a single key would keep Redis busy with nothing else.
const maxWriters = 1000

var errTooManyWriters = fmt.Errorf("%w: %d writes are under way, so this one was not begun", ErrOverloaded, maxWriters)

func newFenced[V any](c *core[V]) *fenced[V] {
	overlap := c.ReadLease/2 + c.ReadLease/20 // The second part allows for drift.
	return &fenced[V]{
		core:      c,
		fence:     &fence.Fence{Link: c.link, Prefix: c.prefix, Build: c.build, Overlap: overlap},
		watches:   flight.NewGroup[fence.Mail](c.tasks),
		writers:   loads.NewLimit(maxWriters, c.Timeout/2),
		announce:  func(_ context.Context, keys []string) error { c.local.forgetEach(keys); return nil },
		committed: func(context.Context) {},
	}
}

func (f *fenced[V]) update(ctx context.Context, keys []string, commit commitFunc) error {
	if !f.writers.Acquire(ctx) {
		return cmp.Or(ctx.Err(), errTooManyWriters)
	}
	ctx = context.WithoutCancel(ctx)
	w := &heldWrite[V]{fenced: f, keys: keys, hold: f.fence.NewHold(keys)}
	if err := w.secure(ctx); err != nil {
		f.writers.Release() // It has no hold to renew.
		return w.commitUnheld(ctx, commit, err)
	}
	w.keepSecured(ctx)
	abandoned, err := f.commit(ctx, commit, func(err error) {
		f.warn("a late write was not invalidated", w.release(ctx, err))
	})
	if abandoned {
		return err // The keys stay held for as long as the commit runs.
	}
	if releaseErr := w.release(ctx, err); err == nil {
		return releaseErr
	}
	return err
}

// invalidate is for a commit that has already happened.
func (f *fenced[V]) invalidate(ctx context.Context, keys []string) error {
	// Redis comes first: an instance that drops its copy must not find it there again.
	if err := f.fence.Remove(ctx, keys); err != nil {
		return err
	}
	return f.announce(ctx, keys)
}

func (f *fenced[V]) check(ctx context.Context) error { return f.link.Check(ctx) }

// waiting is what one read remembers while it waits for others.
type waiting struct {
	deadline clock.Instant
	// writerDeadline is zero until the read first finds its key held.
	writerDeadline clock.Instant
	// leases are those that it has seen alive, and failures counts their failed loads.
	leases   []fence.Lease
	failures int
}

// awaitWriter waits a little for a held key. It returns false when the reader
// has waited enough, and should load a value that will not be cached.
func (f *fenced[V]) awaitWriter(ctx context.Context, key string, w *waiting) bool {
	now := clock.Now()
	if w.writerDeadline == 0 {
		w.writerDeadline = now + min(f.writerPatience(), (w.deadline-now)/2)
	}
	if now >= w.writerDeadline {
		return false
	}
	f.watch(ctx, key, fence.AnyHold, w.writerDeadline)
	return true
}

// interruption is why a read should stop waiting, if it should.
func (f *fenced[V]) interruption(ctx context.Context) error {
	if f.tasks.Stopped() {
		return ErrClosed
	}
	return ctx.Err()
}

// watch waits until a lease, or every hold, has ended, or until the deadline.
func (f *fenced[V]) watch(ctx context.Context, key string, lease fence.Lease, deadline clock.Instant) fence.Mail {
	loads.Pass(ctx)
	watching, _ := f.watches.Start(ctx, string(lease)+key, func(ctx context.Context, _ *flight.Flight[fence.Mail]) (fence.Mail, error) {
		return f.fence.Watch(ctx, f.fence.Key(key), lease, deadline-clock.Now())
	})
	ctx, cancel := context.WithTimeout(ctx, deadline-clock.Now())
	defer cancel()
	mail, err := watching.Wait(ctx)
	if err != nil {
		clock.Sleep(ctx, time.Millisecond) // The caller looks again, and meets any error itself.
	}
	return mail
}
