package cache

import (
	"hash/maphash"
	"math/bits"
	"sync/atomic"
	"time"
)

// shortcuts find the local copies that were read a moment ago, in a fraction of
// the time that the bounded map and its eviction policy take. They are a table
// with one place per hash: a copy that loses its place is just found the long way.
type shortcuts[V any] struct {
	seed   maphash.Seed
	places []atomic.Pointer[localCopy[V]]
}

const (
	// shortcutLife sends a read the long way now and then, so that the eviction
	// policy still hears of a hot key.
	shortcutLife = 50 * time.Millisecond
	// The table takes under 1% of MaxMemory, and at most 8 MiB.
	memoryPerShortcut = 1024
	maxShortcuts      = 1 << 20
)

func newShortcuts[V any](maxMemory int64) shortcuts[V] {
	count := min(maxMemory/memoryPerShortcut+1, maxShortcuts)
	return shortcuts[V]{maphash.MakeSeed(), make([]atomic.Pointer[localCopy[V]], count)}
}

func (s *shortcuts[V]) place(key string) *atomic.Pointer[localCopy[V]] {
	i, _ := bits.Mul64(maphash.String(s.seed, key), uint64(len(s.places))) // a remainder, without the division
	return &s.places[i]
}

func (s *shortcuts[V]) find(key string, now instant) *localCopy[V] {
	held := s.place(key).Load()
	if held == nil || held.key != key || held.dropped.Load() || now >= instant(held.shortcutEnds.Load()) {
		return nil
	}
	return held
}

func (s *shortcuts[V]) add(held *localCopy[V], now instant) {
	if now < instant(held.shortcutEnds.Load()) {
		return // two keys do not fight over a place at every read
	}
	held.shortcutEnds.Store(int64(now + shortcutLife))
	s.place(held.key).Store(held)
	if held.dropped.Load() { // just now, so drop may have missed it
		s.drop(held)
	}
}

// drop is for a copy that leaves the map, for whatever reason.
func (s *shortcuts[V]) drop(held *localCopy[V]) {
	held.dropped.Store(true)
	s.place(held.key).CompareAndSwap(held, nil)
}
