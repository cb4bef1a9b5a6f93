// Package clock reads this process's monotonic clock as a plain number.
package clock

import (
	"context"
	"math"
	"time"
)

// Instant is a reading of the clock. Unlike time.Time it fits in an atomic, and
// it takes one system clock read instead of two. Zero is long ago.
type Instant = time.Duration

// Never is later than any reading.
const Never Instant = math.MaxInt64

// The clock starts decades back so that readings stay positive under
// testing/synctest, whose time begins in the year 2000.
var start = time.Now().Add(-70 * 365 * 24 * time.Hour)

// Now reads the clock.
func Now() Instant { return time.Since(start) }

// Sleep waits for d. It returns false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// PollPause is how long somebody who has waited since began should sleep before
// looking again. It is short at first, for quick work, and never long enough to notice.
func PollPause(began Instant) time.Duration {
	return min(max((Now()-began)/4, time.Millisecond), 20*time.Millisecond)
}
