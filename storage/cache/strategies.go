package cache

import (
	"fmt"
	"strings"
)

type row[V any] struct {
	profile Profile
	build   func(*core[V]) strategy[V]
}

// table lists every strategy. Routes, help, the live page and the conformance
// suite all follow it.
func table[V any]() []row[V] {
	return []row[V]{
		{simpleProfile, newSimple[V]},
		{probabilisticProfile, newProbabilistic[V]},
		{lockedProfile, newLocked[V]},
		{hybridProfile, newHybrid[V]},
		{directProfile, newDirect[V]},
		{memoryProfile, newMemory[V]},
		{singleflightProfile, newSingleflight[V]},
		{swrProfile, newSWR[V]},
		{leasedProfile, newLeased[V]},
		{writeThroughProfile, newWriteThrough[V]},
		{writeBehindProfile, newWriteBehind[V]},
		{layeredProfile, newLayered[V]},
		{coherentProfile, newCoherent[V]},
	}
}

// Profiles describes every strategy.
func Profiles() []Profile {
	var profiles []Profile
	for _, row := range table[struct{}]() {
		profiles = append(profiles, row.profile)
	}
	return profiles
}

// Profile describes the strategy. For an unknown one the error names the valid ones.
func (s Strategy) Profile() (Profile, error) {
	row, err := lookUp[struct{}](s)
	return row.profile, err
}

func lookUp[V any](name Strategy) (row[V], error) {
	var names []string
	for _, row := range table[V]() {
		if row.profile.Strategy == name {
			return row, nil
		}
		names = append(names, string(row.profile.Strategy))
	}
	return row[V]{}, fmt.Errorf("unknown strategy %q: choose from %s", name, strings.Join(names, ", "))
}
