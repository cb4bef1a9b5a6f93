package main

import (
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/viccon/sturdyc"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

const pageSize = 50

// comparePages measures a page of keys that are all cached.
func comparePages(ctx context.Context, backends *storage.Backends, p pace) (targets []target, err error) {
	s := newSetup(backends, longTTL, 0)
	defer s.drop()
	coherent, err := openStrategy(s, cache.Coherent)
	if err != nil {
		return nil, err
	}
	defer closeStrategy(coherent)
	keys := catalog.Keys(1, catalog.SmallItems/10)
	pages := slices.Collect(slices.Chunk(keys, pageSize))

	const ours, alike, fastest = 0, 1, 2
	arms := []hitLoop{
		pageLoop("coherent", pages, coherent.GetMany),
		pageLoop("sturdyc", pages, sturdycPages(s, earlyRefreshes(s, latestRefresh(s)))),
		pageLoop("sturdyc, no early refreshes", pages, sturdycPages(s)),
	}
	for _, arm := range arms {
		if err := arm.read(ctx, 0, len(pages), len(pages)); err != nil {
			return nil, err
		}
	}
	for i, key := range keys { // As in comparePackages, the keys are not the stored strings.
		keys[i] = strings.Clone(key)
	}

	t := table{{"Goroutines", "Cache", "ns per page", "Allocations per page", "coherent's time ÷ this"}}
	for _, workers := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
		costs, err := alternate(ctx, p.rounds, arms, func(arm hitLoop, _ int) (hitCost, error) {
			return timeHits(ctx, arm, len(pages), workers, p.length)
		})
		if err != nil {
			return nil, err
		}
		label := count(workers, "goroutine")
		for i, arm := range arms {
			t.add(label, arm.name, nanosOf(costs[i]).String(), allocationsOf(costs[i]).String(), nanosOf(costs[ours]).over(nanosOf(costs[i])).String())
		}
		targets = append(targets,
			target{"coherent's time ÷ sturdyc's, a warm page of 50, " + label, nanosOf(costs[ours]).over(nanosOf(costs[alike])), atMost, 0.25},
			target{"the same, without its early refreshes", nanosOf(costs[ours]).over(nanosOf(costs[fastest])), atMost, 0.25})
	}
	t.print()
	return targets, nil
}

type getPage = func(ctx context.Context, keys []string) (map[string]*catalog.Item, error)

func pageLoop(name string, pages [][]string, get getPage) hitLoop {
	return hitLoop{name, func(ctx context.Context, i, pageCount, n int) error {
		for range n {
			if _, err := get(ctx, pages[i]); err != nil {
				return err
			}
			i = next(i, pageCount)
		}
		return nil
	}}
}

// sturdycPages uses the ids themselves as keys, which spares sturdyc the usual prefix.
func sturdycPages(s setup, options ...sturdyc.Option) getPage {
	client := newSturdyc(s, options...)
	fetch := func(ctx context.Context, ids []string) (items map[string]*catalog.Item, err error) {
		items = map[string]*catalog.Item{}
		for _, id := range ids {
			if items[id], err = s.source.Load(ctx, id); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return func(ctx context.Context, keys []string) (map[string]*catalog.Item, error) {
		return client.GetOrFetchBatch(ctx, keys, func(id string) string { return id }, fetch)
	}
}
