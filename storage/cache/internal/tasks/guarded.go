package tasks

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// Guarded calls the user's code. It turns a panic into an error, and returns at
// the timeout even if the call ignores its context, as a frozen driver does.
func Guarded[T any](ctx context.Context, timeout time.Duration, call func(context.Context) (T, error)) (T, error) {
	value, _, err := GuardedOrLate(ctx, timeout, call, func(error) {})
	return value, err
}

// GuardedOrLate is Guarded for a call whose effect must be followed up. If it
// gave up waiting it reports the call as abandoned, and late runs with the
// call's error once that returns.
func GuardedOrLate[T any](ctx context.Context, timeout time.Duration, call func(context.Context) (T, error), late func(error)) (value T, abandoned bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type result struct {
		value T
		err   error
	}
	// The call and the timeout race to set decided, and the loser gives way.
	var decided atomic.Bool
	done := make(chan result, 1)
	go func() {
		r := result{err: errExited}
		defer func() {
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("the origin panicked: %v", cause)
			}
			if decided.Swap(true) {
				late(r.err)
			} else {
				done <- r
			}
		}()
		r.value, r.err = call(ctx)
	}()
	var r result
	select {
	case r = <-done:
	case <-ctx.Done():
		if !decided.Swap(true) {
			return value, true, fmt.Errorf("no answer from the origin: %w", ctx.Err())
		}
		r = <-done
	}
	if r.err != nil && ctx.Err() != nil && !errors.Is(r.err, ctx.Err()) {
		// Drivers report a cancelled query in their own words.
		r.err = fmt.Errorf("%w: %w", ctx.Err(), r.err)
	}
	return r.value, false, r.err
}

var errExited = errors.New("the origin ended its goroutine without an answer")
