package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/catalog"
)

const fewConnections, someConnections, manyConnections = 1, 32, 1000

// compareOverHTTP measures hits on one item, as answers per second under wrk.
func compareOverHTTP(ctx context.Context, backends *storage.Backends, p pace) (targets []target, err error) {
	// This stands for a full cache. On a nearly empty heap the collector would run
	// every few requests for the peers that decode, and slow them unfairly.
	ballast := make([]byte, run.DefaultSettings().MemoryMB<<20)
	defer runtime.KeepAlive(ballast)

	for _, id := range []int64{1, catalog.FirstLargeID} {
		more, err := compareItem(ctx, backends, p, id)
		if err != nil {
			return nil, err
		}
		targets = append(targets, more...)
	}
	return targets, nil
}

func compareItem(ctx context.Context, backends *storage.Backends, p pace, id int64) (targets []target, err error) {
	s := newSetup(backends, longTTL, 0)
	defer s.drop()
	item, err := s.source.Load(ctx, catalog.Key(id))
	if err != nil {
		return nil, err
	}
	large, size := id >= catalog.FirstLargeID, "small"
	if large {
		size = "large"
	}
	fmt.Printf("### The %s item\n\n", size)
	fastest, err := fastestCodec(ctx, item)
	if err != nil {
		return nil, err
	}
	fmt.Printf("rueidis and go-redis/cache decode with %s.\n\n", fastest.name)
	s.codec = fastest.Codec
	all, err := openSites(ctx, s, item)
	if err != nil {
		return nil, err
	}
	defer all.close()

	t := table{{"Connections", "Arm", "Requests per second", "÷ memory"}}
	for _, connections := range []int{fewConnections, someConnections, manyConnections} {
		arms := all
		if !large && connections != someConnections {
			arms = slices.DeleteFunc(slices.Clone(all), func(arm *site) bool { return arm.peer })
		}
		results, err := alternate(ctx, p.rounds, arms, func(arm *site, _ int) (float64, error) {
			return wrk(ctx, arm, connections, p.length)
		})
		if err != nil {
			return nil, err
		}
		rates := map[string]series{}
		for i, arm := range arms {
			rates[arm.name] = results[i]
		}
		for _, arm := range arms {
			t.add(fmt.Sprint(connections), arm.name, rates[arm.name].String(), rates[arm.name].over(rates["memory"]).String())
		}
		want := func(arm, base string, ratio float64) {
			what := fmt.Sprintf("%s ÷ %s, %s item, %s", arm, base, size, count(connections, "connection"))
			targets = append(targets, target{what, rates[arm].over(rates[base]), atLeast, ratio})
		}
		want("coherent", "memory", 0.95)
		want("memory", "bare", 0.9)
		if connections == manyConnections {
			want("hybrid", "memory", 0.9)
		}
		if large {
			want("coherent", rueidisPeer.name, 10)
			want("coherent", goRedisPeer.name, 10)
		}
	}
	t.print()
	return targets, nil
}
