package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/queue"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// maxBeatPause is how long another build waits, at most, for a flush that it has asked for to begin.
const maxBeatPause = 250 * time.Millisecond

// startFlushing runs on every instance, so a fleet also saves what a dead one accepted.
func (w *writeBehind[V]) startFlushing() {
	hurry := make(chan struct{}, 1)
	w.flusher, w.flusherEnded = tasks.NewGroup(), make(chan struct{})
	w.flusher.Start(context.Background(), func(ctx context.Context) { w.beat(ctx, hurry) })
	w.flusher.Start(context.Background(), func(ctx context.Context) {
		defer close(w.flusherEnded)
		for !w.tasks.Stopped() {
			select {
			case <-w.tasks.Context().Done():
				return
			case <-hurry:
			case <-time.After(w.FlushEvery):
			}
			w.warn("accepted writes still wait in Redis", w.flush(ctx))
		}
	})
}

// beat tells other builds that this one is there to flush its own writes, and
// hears when one of them is waiting for that.
func (w *writeBehind[V]) beat(ctx context.Context, hurry chan<- struct{}) {
	for heard := int64(0); clock.Sleep(ctx, min(w.LockTTL/3, maxBeatPause)); {
		status, err := w.status(ctx, false)
		if err != nil || status.Hurried == heard { // A flush meets the same error, and logs it.
			continue
		}
		heard = status.Hurried
		select {
		case hurry <- struct{}{}:
		default:
		}
	}
}

// status asks the queue, and notes if the origin has all that this instance accepted.
func (w *writeBehind[V]) status(ctx context.Context, hurry bool) (queue.Status, error) {
	w.mu.Lock()
	accepted := w.accepted
	w.mu.Unlock()
	status, err := w.queue.Beat(ctx, hurry)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && !status.Awaits(accepted) && w.accepted == accepted {
		w.accepted = 0
	}
	return status, err
}

func (w *writeBehind[V]) owesWrites() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.accepted != 0 || len(w.unsent) > 0
}

// close flushes until the origin has every write that this instance accepted.
func (w *writeBehind[V]) close(ctx context.Context) error {
	defer w.flusher.Stop()
	select {
	case <-w.flusherEnded:
	case <-ctx.Done():
	}
	cause := errors.New("a save that began elsewhere or failed may still be running")
	for began, hurry := clock.Now(), false; ; hurry = true {
		err := w.flush(ctx)
		_, statusErr := w.status(ctx, hurry)
		if !w.owesWrites() {
			return nil
		}
		pause := clock.PollPause(began)
		if err = cmp.Or(err, statusErr); err != nil {
			cause, pause = err, retryPause
		}
		if !clock.Sleep(ctx, pause) {
			return fmt.Errorf("accepted writes still wait in Redis, for the next instance to flush: %w", cause)
		}
	}
}

// flush saves the writes that are due.
func (w *writeBehind[V]) flush(ctx context.Context) error {
	if err := w.report(ctx); err != nil {
		return err
	}
	var failure error
	for claim, err := range w.queue.Claims(ctx) {
		if err != nil {
			return err
		}
		reports, saveErr := w.saveClaim(ctx, claim)
		failure = cmp.Or(failure, saveErr)
		if err := w.report(ctx, reports...); err != nil {
			return err
		}
		// An origin that is down gets each write once, and then one page of them in each flush.
		if claim.Again && !slices.ContainsFunc(reports, func(r queue.Report) bool { return r.Result != queue.Failed }) {
			break
		}
	}
	return failure
}

// report tells the queue what became of some writes, and of any that it has yet
// to hear of. A save that is never reported may leave an older write in the origin.
func (w *writeBehind[V]) report(ctx context.Context, reports ...queue.Report) error {
	w.mu.Lock()
	reports, w.unsent = append(w.unsent, reports...), nil
	w.mu.Unlock()
	if len(reports) == 0 {
		return nil
	}
	var keys []string
	for _, r := range reports {
		if r.Result == queue.Saved || r.Linger > 0 {
			keys = append(keys, r.Key)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.Timeout)
	defer cancel()
	// The cached values go first: until then the queue is what hides them.
	err := errors.Join(w.Bloom.add(ctx, keys), w.invalidate(ctx, keys))
	if err == nil {
		err = w.queue.Report(ctx, reports)
	}
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.unsent = append(reports, w.unsent...)
	}
	return err
}
