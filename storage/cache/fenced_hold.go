package cache

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/fence"
)

// lateCommitMargin is how long a commit may still take effect after its caller
// has given up, or has been told that it failed.
const lateCommitMargin = 2 * time.Second

// heldWrite is one write, from its hold to its release.
type heldWrite[V any] struct {
	*fenced[V]
	keys []string

	mu   sync.Mutex // A renewal may run beside the release.
	hold *fence.Hold
	// announced means that everybody has dropped the keys since the hold was last taken anew.
	announced bool
	// setAt is when the hold was last sent. A failover may have lost it at any time since.
	setAt    clock.Instant
	renewal  *time.Timer
	released bool
}

// holdTTL outlasts the longest commit, even if the writer dies right after sending it.
func (w *heldWrite[V]) holdTTL() time.Duration { return w.Timeout + lateCommitMargin }

// renewEvery lets a writer take a lost hold again while the new server is still settling.
func (w *heldWrite[V]) renewEvery() time.Duration { return w.ReadLease / 4 }

// secure returns once no cache has the keys, and none can get them.
func (w *heldWrite[V]) secure(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	for {
		w.setAt = clock.Now()
		unbroken, err := w.set(ctx, w.holdTTL())
		// After a long wait for the other instances, the hold needs another look.
		if err != nil || unbroken || clock.Now()-w.setAt < w.renewEvery() {
			return err
		}
	}
}

// set renews or releases the hold. It also announces the write, unless that has
// been done and the hold has not been lost since.
func (w *heldWrite[V]) set(ctx context.Context, ttl time.Duration) (unbroken bool, err error) {
	if unbroken, err = w.hold.Set(ctx, ttl); err != nil || (unbroken && w.announced) {
		return unbroken, err
	}
	err = w.announce(ctx, w.keys)
	w.announced = err == nil
	return false, err
}

// keepSecured renews the hold until the release. A quick commit ends before the first renewal.
func (w *heldWrite[V]) keepSecured(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.renewal = time.AfterFunc(w.setAt+w.renewEvery()-clock.Now(), func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if began := clock.Now(); !w.released && !w.tasks.Stopped() {
			w.warn("a hold could not be renewed", w.secure(ctx))
			// Renewing a very large hold must not keep Redis busy.
			w.renewal.Reset(max(w.renewEvery(), min(4*(clock.Now()-began), w.Timeout/2)))
		}
	})
}

// release ends the write. A commit that failed may yet take effect, as when only
// its answer was lost, so its hold is left to run out instead.
func (w *heldWrite[V]) release(ctx context.Context, commitErr error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.writers.Release()
	w.released = true
	w.renewal.Stop()
	return w.confirm(ctx, w.keys, func(ctx context.Context) error {
		if commitErr == nil {
			w.committed(ctx)
		}
		_, err := w.set(ctx, w.linger(commitErr))
		return err
	})
}

// linger is how long the keys stay held after a commit that ended with err.
func (w *heldWrite[V]) linger(err error) time.Duration {
	switch {
	case err == nil || errors.Is(err, ErrNotFound):
		return 0
	case errors.Is(err, context.DeadlineExceeded):
		return w.holdTTL()
	}
	return lateCommitMargin
}

// commitUnheld goes on without Redis. The origin matters more than the cache,
// so the write commits, and its keys are left to be repaired.
func (w *heldWrite[V]) commitUnheld(ctx context.Context, commit commitFunc, cause error) error {
	followUp := func(commitErr error) {
		w.markDirty(w.keys)
		w.tasks.Start(ctx, func(ctx context.Context) {
			_, _ = w.hold.Set(ctx, w.linger(commitErr)) // If this fails too, any hold runs out.
		})
	}
	abandoned, err := w.commit(ctx, commit, followUp)
	if abandoned {
		w.markDirty(w.keys)
	} else {
		followUp(err)
	}
	if err != nil {
		return err
	}
	return unconfirmed(cause)
}
