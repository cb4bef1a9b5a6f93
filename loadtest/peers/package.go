package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// hitCost is the price of one hit. In parallel, its time is wall time over all hits.
type hitCost struct{ nanos, allocations float64 }

func nanosOf(costs []hitCost) series {
	return seriesOf(costs, func(c hitCost) float64 { return c.nanos })
}

func allocationsOf(costs []hitCost) series {
	return seriesOf(costs, func(c hitCost) float64 { return c.allocations })
}

// comparePackages measures a hit as a Go call.
func comparePackages(ctx context.Context, backends *storage.Backends, p pace) (targets []target, err error) {
	s := newSetup(backends, longTTL, 0)
	defer s.drop()
	coherent, err := openStrategy(s, cache.Coherent)
	if err != nil {
		return nil, err
	}
	defer closeStrategy(coherent)
	memory, err := openStrategy(s, cache.Memory)
	if err != nil {
		return nil, err
	}
	defer closeStrategy(memory)
	// The hits are timed with a tag on every value, after one has been invalidated.
	if err := coherent.InvalidateTag(ctx, "unused"); err != nil {
		return nil, err
	}
	keys := catalog.Keys(1, catalog.SmallItems)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })

	// The first sturdyc refreshes early, as coherent does; the second is faster.
	const ours, alike, fastest = 0, 1, 2
	arms := []hitLoop{
		strategyLoop(coherent, keys),
		sturdycLoop("sturdyc", s, keys, earlyRefreshes(s, latestRefresh(s))),
		sturdycLoop("sturdyc, no early refreshes", s, keys),
		strategyLoop(memory, keys),
		otterLoop(s, keys),
	}
	for _, arm := range arms {
		if err := arm.read(ctx, 0, len(keys), len(keys)); err != nil {
			return nil, fmt.Errorf("warm %s: %w", arm.name, err)
		}
	}
	// A real caller's key is not the very string that was stored, which a cache
	// could match by its address alone.
	for i, key := range keys {
		keys[i] = strings.Clone(key)
	}

	t := table{{"Case", "Cache", "ns per hit", "Allocations per hit", "coherent's time ÷ this"}}
	for _, keyCount := range []int{1, len(keys)} {
		for _, workers := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
			costs, err := alternate(ctx, p.rounds, arms, func(arm hitLoop, _ int) (hitCost, error) {
				return timeHits(ctx, arm, keyCount, workers, p.length)
			})
			if err != nil {
				return nil, err
			}
			nanos := func(arm int) series { return nanosOf(costs[arm]) }
			allocations := func(arm int) series { return allocationsOf(costs[arm]) }
			label := count(keyCount, "key") + ", " + count(workers, "goroutine")
			for i, arm := range arms {
				t.add(label, arm.name, nanos(i).String(), allocations(i).String(), nanos(ours).over(nanos(i)).String())
			}
			targets = append(targets,
				target{"coherent's allocations per hit, " + label, allocations(ours), atMost, 0},
				target{"coherent's time ÷ sturdyc's, " + label, nanos(ours).over(nanos(alike)), atMost, 0.5},
				target{"the same, without its early refreshes", nanos(ours).over(nanos(fastest)), atMost, 0.5})
		}
	}
	t.print()
	return targets, nil
}

func timeHits(ctx context.Context, arm hitLoop, keyCount, workers int, length time.Duration) (hitCost, error) {
	const batch = catalog.SmallItems // reads between two looks at the clock
	var before, after runtime.MemStats
	var reading errgroup.Group
	done := make([]int, workers)
	runtime.GC()
	runtime.ReadMemStats(&before)
	began := time.Now()
	for worker := range workers {
		reading.Go(func() (err error) {
			for more := true; more; more = err == nil && time.Since(began) < length {
				err = arm.read(ctx, worker*keyCount/workers, keyCount, batch)
				done[worker] += batch
			}
			return err
		})
	}
	err := reading.Wait()
	elapsed := time.Since(began)
	runtime.ReadMemStats(&after)

	var hits float64
	for _, n := range done {
		hits += float64(n)
	}
	// The count is the whole process's. Two decimals drop background work, such as
	// lease renewals, and still show one allocation in a hundred hits.
	allocations := math.Round(100*float64(after.Mallocs-before.Mallocs)/hits) / 100
	return hitCost{float64(elapsed.Nanoseconds()) / hits, allocations}, err
}
