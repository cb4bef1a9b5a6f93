package attack

import (
	"context"
	"time"
)

// Sleep returns ctx's error if it ends before d has passed.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
