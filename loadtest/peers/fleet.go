package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	fleetSize = 3
	hotKey    = "1"
	// slowRead is what counts as waiting, since the peers do not say who waited.
	slowRead       = 50 * time.Millisecond
	writesPerRound = 100
)

var fleetPeers = []peer{coherentPeer, sturdycPeer, sturdycRedisPeer, rueidisPeer, goRedisTrackingPeer, goRedisPeer, goRedisRemotePeer}

type fleetRound struct{ loads, waited, outdated float64 }

// compareFleets counts loads, waits and outdated reads on three instances, which
// share this process but no cached value.
func compareFleets(ctx context.Context, backends *storage.Backends, p pace) ([]target, error) {
	results := make([][]fleetRound, len(fleetPeers))
	// The load is light and only counted, so all rounds run side by side.
	loading, loadCtx := errgroup.WithContext(ctx)
	for i, arm := range fleetPeers {
		results[i] = make([]fleetRound, p.rounds)
		for round := range p.rounds {
			loading.Go(func() (err error) {
				result := &results[i][round]
				result.loads, result.waited, err = readHotKey(loadCtx, backends, arm, p.length)
				return err
			})
		}
	}
	if err := loading.Wait(); err != nil {
		return nil, err
	}
	for i, arm := range fleetPeers {
		if err := readAfterWrites(ctx, backends, arm, results[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", arm.name, err)
		}
	}

	t := table{{
		"Cache", "Origin loads", fmt.Sprintf("Reads over %v after the first second", slowRead),
		fmt.Sprintf("Outdated of %d reads after a write elsewhere", writesPerRound*(fleetSize-1)),
	}}
	var targets []target
	for i, arm := range fleetPeers {
		loads := seriesOf(results[i], func(r fleetRound) float64 { return r.loads })
		waited := seriesOf(results[i], func(r fleetRound) float64 { return r.waited })
		outdated := seriesOf(results[i], func(r fleetRound) float64 { return r.outdated })
		t.add(arm.name, loads.String(), waited.String(), outdated.String())
		if arm.name == coherentPeer.name {
			// The bound is stated for 30 s. Scale it, or a shorter round would meet it just by being
			// short.
			per30s := seriesOf(loads, func(n float64) float64 { return n * 30 / p.length.Seconds() })
			targets = []target{
				{"coherent's origin loads per 30 s", per30s, atMost, 12},
				{"coherent's reads that waited after the first second", waited, atMost, 0},
				{"coherent's outdated reads in its worst round", series{slices.Max(outdated)}, atMost, 0},
			}
		}
	}
	t.print()
	return targets, nil
}

// onFleet runs use on new instances, then closes them and drops their data.
func onFleet(s setup, arm peer, use func([]instance) error) error {
	defer s.drop()
	instances := make([]instance, fleetSize)
	for i := range instances {
		var err error
		if instances[i], err = arm.open(s); err != nil {
			return err
		}
		defer instances[i].close()
	}
	return use(instances)
}

// readHotKey sends the first article's load, in turn to each instance.
func readHotKey(ctx context.Context, backends *storage.Backends, arm peer, length time.Duration) (loads, waited float64, err error) {
	var loaded, slow atomic.Int64
	article := run.DefaultSettings()
	s := newSetup(backends, article.TTL, article.LoadTime)
	load := s.source.Load
	s.source.Load = func(ctx context.Context, key string) (*catalog.Item, error) {
		loaded.Add(1)
		return load(ctx, key)
	}
	gap := time.Duration(float64(time.Second) / run.DefaultWorkload().Rate)
	err = onFleet(s, arm, func(instances []instance) error {
		var reading errgroup.Group
		began := time.Now()
		for i := range int(length / gap) {
			due := time.Duration(i) * gap
			if attack.Sleep(ctx, due-time.Since(began)) != nil {
				break
			}
			reading.Go(func() error {
				sent := time.Now()
				_, err := instances[i%fleetSize].get(ctx, hotKey)
				if due >= time.Second && time.Since(sent) > slowRead {
					slow.Add(1)
				}
				return err
			})
		}
		return cmp.Or(reading.Wait(), ctx.Err())
	})
	if err != nil {
		return 0, 0, fmt.Errorf("%s: %w", arm.name, err)
	}
	return float64(loaded.Load()), float64(slow.Load()), nil
}

// readAfterWrites fills in each round's count of outdated reads.
func readAfterWrites(ctx context.Context, backends *storage.Backends, arm peer, rounds []fleetRound) error {
	s := newSetup(backends, run.DefaultSettings().TTL, 0)
	return onFleet(s, arm, func(instances []instance) error {
		for i := range len(rounds) * writesPerRound {
			outdated, err := readAfterWrite(ctx, s, instances, catalog.Key(int64(i+1)))
			if err != nil {
				return err
			}
			rounds[i/writesPerRound].outdated += float64(outdated)
		}
		return nil
	})
}

// readAfterWrite caches key everywhere, writes it on the first instance, and at
// once reads it on the others.
func readAfterWrite(ctx context.Context, s setup, instances []instance, key string) (outdated int, err error) {
	var old *catalog.Item
	// Twice, since an instance that loads may keep its own copy only on the next read.
	for i := range 2 * len(instances) {
		if old, err = instances[i%len(instances)].get(ctx, key); err != nil {
			return 0, err
		}
	}
	saved, err := s.source.Save(ctx, key, &catalog.Item{ID: old.ID, PriceCents: old.PriceCents + 1})
	if err != nil {
		return 0, err
	}
	if err := instances[0].invalidate(ctx, key); err != nil {
		return 0, err
	}
	for _, other := range instances[1:] {
		item, err := other.get(ctx, key)
		if err != nil {
			return 0, err
		}
		if item.Version < saved.Version {
			outdated++
		}
	}
	return outdated, nil
}
