package loads

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrOverloaded means that a load was shed.
var ErrOverloaded = errors.New("overloaded")

// Limit lets only so many loads, or other jobs, run at once. Refusing the rest keeps
// a server fast for some callers, where admitting them would make it slow for all.
type Limit struct {
	size      int
	wait      time.Duration
	semaphore *semaphore.Weighted
}

// NewLimit returns a limit of size jobs. One more waits up to wait for its turn.
func NewLimit(size int, wait time.Duration) *Limit {
	return &Limit{size: size, wait: wait, semaphore: semaphore.NewWeighted(int64(size))}
}

// Size is how many jobs may run at once.
func (l *Limit) Size() int { return l.size }

// TryAcquire takes a turn if one is free.
func (l *Limit) TryAcquire() bool { return l.semaphore.TryAcquire(1) }

// Acquire takes a turn, unless the wait runs out or ctx ends first.
func (l *Limit) Acquire(ctx context.Context) bool {
	if l.TryAcquire() {
		return true
	}
	waiting, cancel := context.WithTimeout(ctx, l.wait)
	defer cancel()
	return l.semaphore.Acquire(waiting, 1) == nil
}

// Release gives a turn back.
func (l *Limit) Release() { l.semaphore.Release(1) }
