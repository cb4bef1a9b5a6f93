package main

import (
	"context"
	"net/http"
	"time"

	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/storage/cache"
)

// spareID is no seeded item's, so writing it changes nothing that others read.
const spareID = "900001"

// killRound holds the milliseconds of three writes in a row.
type killRound struct{ healthy, first, second float64 }

// priceOfAKill prints what writes on the instance at survivor cost around the
// death of another.
func priceOfAKill(ctx context.Context, rounds int, survivor string, start func(count int) (fleet.Fleet, error)) error {
	results, err := alternate(ctx, rounds, duel, func(strategy cache.Strategy, _ int) (killRound, error) {
		victims, err := start(1)
		if err != nil {
			return killRound{}, err
		}
		defer victims.Stop()
		return writeAroundKill(ctx, "/"+string(strategy)+"/"+spareID, survivor, victims[0])
	})
	if err != nil {
		return err
	}
	t := table{{"Write in ms", "All alive", "First after a kill", "Second after a kill"}}
	for i, strategy := range duel {
		t.add(string(strategy),
			seriesOf(results[i], func(r killRound) float64 { return r.healthy }).String(),
			seriesOf(results[i], func(r killRound) float64 { return r.first }).String(),
			seriesOf(results[i], func(r killRound) float64 { return r.second }).String())
	}
	t.print()
	return nil
}

func writeAroundKill(ctx context.Context, path, survivor string, victim *fleet.Instance) (r killRound, err error) {
	// After a failure the remaining steps do nothing.
	send := func(method, base, body string) (ms float64) {
		began := time.Now()
		if err == nil {
			_, err = call(ctx, method, base+path, body)
		}
		return time.Since(began).Seconds() * 1000
	}
	write := func() float64 { return send(http.MethodPut, survivor, `{"price_cents": 100}`) }

	write() // waits out the lease of an earlier round's victim
	send(http.MethodGet, victim.URL, "")
	r.healthy = write()
	send(http.MethodGet, victim.URL, "")
	if err == nil {
		err = victim.Kill()
	}
	r.first, r.second = write(), write()
	send(http.MethodDelete, survivor, "")
	return r, err
}
