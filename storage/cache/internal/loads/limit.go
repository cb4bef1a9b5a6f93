package loads

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrOverloaded means that a load was shed.
var ErrOverloaded = errors.New("overloaded")

// Limit lets only so many loads run at once. Refusing the rest keeps the origin
// fast for some readers, where admitting them would make it slow for all.
type Limit struct {
	size      int
	wait      time.Duration
	semaphore *semaphore.Weighted
}

// NewLimit returns a limit of size loads. One more waits up to wait for its turn.
func NewLimit(size int, wait time.Duration) *Limit {
	return &Limit{size: size, wait: wait, semaphore: semaphore.NewWeighted(int64(size))}
}

// Size is how many loads may run at once.
func (l *Limit) Size() int { return l.size }

func (l *Limit) acquire(ctx context.Context) error {
	if l.semaphore.TryAcquire(1) {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, l.wait)
	defer cancel()
	if l.semaphore.Acquire(waiting, 1) != nil {
		return fmt.Errorf("%w: shed by the limit of %d loads", ErrOverloaded, l.size)
	}
	return nil
}
