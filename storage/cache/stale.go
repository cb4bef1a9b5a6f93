package cache

import (
	"context"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
)

// Stale-if-error serves an expired value in place of an error. A hung origin
// counts as failing, and a failing one is asked less and less often.

// coversErrors reports whether e may stand in for a failed load.
func (c *core[V]) coversErrors(e *entry[V], overdue time.Duration) bool {
	return c.StaleIfError != Off && e.mayBeStale() && overdue < c.StaleIfError
}

// backoff is how long to leave a failing origin alone. It is as long as the
// value is overdue, and so doubles with each failure, up to about the TTL: a
// failing origin then gets no more loads than a healthy one.
func (c *core[V]) backoff(overdue time.Duration) time.Duration {
	return max(min(max(overdue, min(c.TTL/4, time.Second)), c.TTL, 30*time.Second), 10*time.Millisecond)
}

// awaitOrStale waits for a refresh for as long as it can be expected to take,
// and returns the stale entry if it fails or takes longer.
func awaitOrStale[V any](ctx context.Context, refresh *fetch[V], stale *entry[V]) answer[V] {
	patience := refresh.Began + 3*stale.loadTime + 250*time.Millisecond - clock.Now()
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2) // The caller needs time to use the answer.
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if a := await(patient, refresh); a.err == nil {
		return a
	}
	if ctx.Err() != nil {
		return failed[V](ctx.Err())
	}
	return stale.as(Stale)
}
