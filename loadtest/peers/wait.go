package main

import (
	"context"
	"fmt"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
)

// patience ends a wait that would otherwise hang the benchmark.
const patience = 20 * time.Second

func await(ctx context.Context, what string, holds func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !holds() {
		if err := attack.Sleep(ctx, 10*time.Millisecond); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
	return nil
}
