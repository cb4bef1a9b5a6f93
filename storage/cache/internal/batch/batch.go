// Package batch gathers concurrent requests into shared round trips.
//
// It sets no timer for gathering: while one trip is under way, the next one
// fills up. So a lone caller waits for nothing, and batches grow with the load.
// A request is always sent after it was made, never answered by an earlier trip.
package batch

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

// lateAfter is how long a batch waits for the trip before it.
const lateAfter = 20 * time.Millisecond

// maxEarly is how many full batches may be under way beside the usual trip.
const maxEarly = 2

// Queue gathers requests of type T, which carry their own results.
type Queue[T any] struct {
	// Send makes one round trip.
	Send func(ctx context.Context, requests []T)
	// OneAtATime makes every batch wait for the trip before it. Otherwise a batch
	// that has waited 20 ms leaves anyway, so one slow trip does not delay the rest.
	OneAtATime bool
	// FullAt, if set, is the size at which a batch leaves without waiting. Then the
	// server has work while the callers of the last batch are busy with its answers.
	// Do not combine it with OneAtATime.
	FullAt int

	mu      sync.Mutex
	sending bool
	early   int // how many full batches are under way
	next    *batch[T]
}

type batch[T any] struct {
	requests []T
	done     chan struct{}
	// doneOrLate lets callers wait on one channel in the usual case. Watching
	// their own contexts too would cost more than their share of the trip.
	doneOrLate context.Context
	wake       context.CancelFunc
}

// Do returns once the requests have been sent and answered. If ctx ends first
// it returns that error. The requests may then still be sent, and the caller
// must not touch them again.
func (q *Queue[T]) Do(ctx context.Context, requests ...T) error {
	q.mu.Lock()
	if !q.sending { // A lone caller makes the trip itself.
		q.sending = true
		q.mu.Unlock()
		defer q.handOver()
		q.Send(ctx, requests)
		return nil
	}
	if q.next == nil {
		q.next = &batch[T]{done: make(chan struct{})}
		q.next.doneOrLate, q.next.wake = context.WithTimeout(context.Background(), lateAfter)
	}
	b := q.next
	b.requests = append(b.requests, requests...)
	if q.FullAt > 0 && len(b.requests) >= q.FullAt && q.early < maxEarly {
		q.next, q.early = nil, q.early+1
		go q.sendFull(b)
	}
	q.mu.Unlock()

	<-b.doneOrLate.Done()
	if !errors.Is(b.doneOrLate.Err(), context.DeadlineExceeded) {
		return nil
	}
	if !q.OneAtATime {
		q.sendLate(b)
	}
	select {
	case <-b.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// handOver sends whatever gathered during a lone caller's trip.
func (q *Queue[T]) handOver() {
	if b := q.take(); b != nil {
		go func() {
			for ; b != nil; b = q.take() {
				q.send(b)
				runtime.Gosched() // Callers who are about to arrive can join the next batch.
			}
		}()
	}
}

func (q *Queue[T]) take() (b *batch[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	b, q.next = q.next, nil
	q.sending = b != nil
	return b
}

// sendLate sends b beside the trip that is under way, unless b has left already.
func (q *Queue[T]) sendLate(b *batch[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == b {
		q.next = nil
		go q.send(b)
	}
}

func (q *Queue[T]) sendFull(b *batch[T]) {
	q.send(b)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.early--
}

func (q *Queue[T]) send(b *batch[T]) {
	defer b.wake()
	defer close(b.done)
	q.Send(context.Background(), b.requests)
}
