package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

var (
	zipfClients = flag.Int("clients", 32, "zipf: clients in the closed loop")
	zipfRate    = flag.Float64("rate", 1000, "zipf: requests per second in the open loop")
)

var duel = []cache.Strategy{cache.Coherent, cache.Hybrid}

// zipfRound holds one round's figures without the cold start. The counts leave out the
// first TTL, and the write times leave out the runner's warm-up.
type zipfRound struct{ rate, loads, loadsPerThousand, writeMS float64 }

// compareUnderZipf sets coherent against hybrid on three real processes, with
// many keys and some writes.
func compareUnderZipf(ctx context.Context, backends *storage.Backends, p pace) (targets []target, err error) {
	settings := run.DefaultSettings()
	settings.LoadTime = 0
	if least := settings.TTL + time.Second; p.length < least {
		return nil, fmt.Errorf("-length must be at least %v, since counting starts after one TTL", least)
	}
	dir, err := os.MkdirTemp("", "stampede-peers")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "stampede")
	if output, err := exec.CommandContext(ctx, "go", "build", "-C", "../..", "-o", binary, ".").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build stampede: %w: %s", err, output)
	}
	start := func(count int) (fleet.Fleet, error) {
		return fleet.Start(ctx, binary, backends.Addresses, count, settings.Flags()...)
	}
	instances, err := start(fleetSize)
	if err != nil {
		return nil, err
	}
	defer instances.Stop()

	fmt.Printf("Requests and loads are counted after the first %v of each round.\n\n", settings.TTL)
	t := table{{"Load", "Figure", "coherent", "hybrid", "coherent ÷ hybrid"}}
	for _, workload := range []run.Workload{{Clients: *zipfClients}, {Rate: *zipfRate}} {
		workload.Duration, workload.Keys, workload.Zipf, workload.Writes = p.length, catalog.SmallItems, 1, 0.01
		results, err := alternate(ctx, p.rounds, duel, func(strategy cache.Strategy, round int) (zipfRound, error) {
			workload.Seed = uint64(round + 1)
			return measureRound(ctx, attack.Setup{Strategy: strategy, Settings: settings, Instances: instances.URLs()}, workload)
		})
		if err != nil {
			return nil, err
		}
		closed, label := workload.Clients > 0, number(workload.Rate)+" req/s"
		if closed {
			label = count(workload.Clients, "client")
		}
		compare := func(name string, figure func(zipfRound) float64, wanted relation, bound float64) {
			coherent, hybrid := seriesOf(results[0], figure), seriesOf(results[1], figure)
			t.add(label, name, coherent.String(), hybrid.String(), coherent.over(hybrid).String())
			targets = append(targets, target{"coherent ÷ hybrid, " + name + ", " + label, coherent.over(hybrid), wanted, bound})
		}
		if closed {
			compare("requests per second", func(r zipfRound) float64 { return r.rate }, above, 1)
			compare("origin loads per 1,000 requests", func(r zipfRound) float64 { return r.loadsPerThousand }, below, 1)
		}
		compare("origin loads", func(r zipfRound) float64 { return r.loads }, below, 1)
		compare("write p50 in ms", func(r zipfRound) float64 { return r.writeMS }, atMost, 2)
	}
	t.print()

	instances[0].Stop() // each kill brings its own third instance
	return targets, priceOfAKill(ctx, p.rounds, instances[1].URL, start)
}

func measureRound(ctx context.Context, loaded attack.Setup, workload run.Workload) (r zipfRound, err error) {
	runner, err := attack.Prepare(ctx, attack.Plan{Target: attack.NewStrategy(loaded), Workload: workload})
	if err != nil {
		return r, err
	}
	// On new keys coherent's writes wait out one lease. That would stall a closed
	// loop, and leave its cache colder than hybrid's when counting starts.
	lease := caches.OptionsInForce(cache.Coherent, loaded.Settings).ReadLease
	if err := attack.Sleep(ctx, lease+lease/10); err != nil {
		runner.Release()
		return r, err
	}
	arm := runner.Run(ctx)
	switch {
	case ctx.Err() != nil:
		return r, ctx.Err()
	case len(arm.Totals.Errors) > 0:
		return r, fmt.Errorf("%s: requests failed: %v", arm.Name, arm.Totals.Errors)
	case arm.Totals.Writes.Count == 0:
		return r, fmt.Errorf("%s: the round was too light to hold a write", arm.Name)
	case arm.Totals.Lagged:
		log.Printf("%s: the generator lagged, so write times are too high; try a lower -rate", arm.Name)
	}
	var requests float64
	for _, bucket := range arm.Buckets {
		if bucket.StartMS >= loaded.Settings.TTL.Milliseconds() {
			r.loads += float64(bucket.Loads)
			for _, n := range bucket.Codes {
				requests += float64(n)
			}
		}
	}
	r.rate = requests / (workload.Duration - loaded.Settings.TTL).Seconds()
	r.loadsPerThousand, r.writeMS = 1000*r.loads/requests, arm.Totals.Writes.P50MS
	return r, nil
}
