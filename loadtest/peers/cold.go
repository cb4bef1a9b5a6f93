package main

import (
	"context"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/catalog"
)

// coldPeers all put what they load into Redis, for other instances to use.
var coldPeers = []peer{coherentPeer, rueidisAsidePeer, goRedisTrackingPeer, goRedisPeer, sturdycRedisPeer}

// compareColdKeys measures misses. Every key is new and the origin answers at
// once, so the figure is the cache's own cost.
func compareColdKeys(ctx context.Context, backends *storage.Backends, p pace) (targets []target, err error) {
	item, err := newSetup(backends, longTTL, 0).source.Load(ctx, catalog.Key(1))
	if err != nil {
		return nil, err
	}
	t := table{{"Callers", "Cache", "Misses a second", "coherent ÷ this"}}
	for _, callers := range []int{200, 1} {
		rates, err := alternate(ctx, p.rounds, coldPeers, func(arm peer, _ int) (float64, error) {
			s := newSetup(backends, longTTL, 0)
			defer s.drop()
			s.source.Load = func(context.Context, string) (*catalog.Item, error) { return item, nil }
			return missesPerSecond(ctx, arm, s, callers, p.length)
		})
		if err != nil {
			return nil, err
		}
		ours, best := series(rates[0]), series(rates[1])
		for i, arm := range coldPeers {
			t.add(strconv.Itoa(callers), arm.name, series(rates[i]).String(), ours.over(rates[i]).String())
			if i > 0 && series(rates[i]).median() > best.median() {
				best = rates[i]
			}
		}
		if callers > 1 {
			targets = append(targets, target{"coherent ÷ the best peer, cold keys from " + count(callers, "caller"), ours.over(best), atLeast, 2})
		}
	}
	t.print()
	return targets, nil
}

func missesPerSecond(ctx context.Context, arm peer, s setup, callers int, length time.Duration) (float64, error) {
	c, err := arm.open(s)
	if err != nil {
		return 0, err
	}
	defer c.close()
	var next atomic.Int64
	readFor := func(length time.Duration) (perSecond float64, err error) {
		var reading errgroup.Group
		before, began := next.Load(), time.Now()
		for range callers {
			reading.Go(func() (err error) {
				for err == nil && time.Since(began) < length {
					_, err = c.get(ctx, strconv.FormatInt(next.Add(1), 10))
				}
				return err
			})
		}
		err = reading.Wait()
		return float64(next.Load()-before) / time.Since(began).Seconds(), err
	}
	if _, err := readFor(length / 10); err != nil { // This opens the connections.
		return 0, err
	}
	runtime.GC()
	return readFor(length)
}
