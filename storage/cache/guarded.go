package cache

import (
	"context"
	"fmt"
	"time"
)

// guarded calls the user's code. It turns a panic into an error, and returns at
// the timeout even if the call ignores its context, as a frozen driver does.
func guarded[T any](ctx context.Context, timeout time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("the origin panicked: %v", cause)
			}
			done <- r
		}()
		r.value, r.err = call(ctx)
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, fmt.Errorf("no answer from the origin: %w", ctx.Err())
	}
}
