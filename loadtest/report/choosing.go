package report

import (
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// choosingGrid is the table for choosing a strategy.
func choosingGrid() grid {
	g := grid{Header: []string{"Strategy", "Loads per expiry", "Who waits", "Staleness", "Wrong after an outside write", "Without Redis", "Cost"}}
	for _, p := range cache.Profiles() {
		g.Rows = append(g.Rows, []string{string(p.Strategy), p.LoadsPerExpiry, p.WhoWaits, p.Staleness, p.OutsideWrite, p.WithoutRedis, p.Cost})
	}
	return g
}

// profileOf is the zero Profile for an outside endpoint.
func profileOf(arm run.Arm) cache.Profile {
	profile, _ := cache.Strategy(arm.Strategy).Profile()
	return profile
}
