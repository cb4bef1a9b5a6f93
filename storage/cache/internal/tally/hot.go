package tally

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
)

const (
	candidates = 128
	window     = time.Minute
)

// Hot finds the most frequent keys of the last minute or two, in fixed memory,
// by the algorithm of Misra and Gries. A count is too low by at most 1% of all samples.
type Hot struct {
	// Processors that shared one table would pass it between their caches at every sample.
	stripes [8]hotStripe
}

type hotStripe struct {
	_                 [128]byte
	mu                sync.Mutex
	current, previous map[string]int64
	windowEnds        clock.Instant
}

// Add records one sample.
func (h *Hot) Add(key string, now clock.Instant) {
	processor := procPin()
	procUnpin()
	h.stripes[processor%len(h.stripes)].add(key, now)
}

// Samples returns the counts of the most frequent candidates.
func (h *Hot) Samples(now clock.Instant) map[string]int64 {
	counts := map[string]int64{}
	for i := range h.stripes {
		h.stripes[i].addTo(counts, now)
	}
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	for _, rare := range keys[min(len(keys), candidates):] {
		delete(counts, rare)
	}
	return counts
}

// add drops the sample rather than wait for another goroutine.
func (h *hotStripe) add(key string, now clock.Instant) {
	if !h.mu.TryLock() {
		return
	}
	defer h.mu.Unlock()
	h.turn(now)
	if h.current[key]++; len(h.current) <= candidates {
		return
	}
	// With no room left every candidate pays one, and the rare ones drop out.
	for candidate, count := range h.current {
		if count == 1 {
			delete(h.current, candidate)
		} else {
			h.current[candidate] = count - 1
		}
	}
}

func (h *hotStripe) addTo(counts map[string]int64, now clock.Instant) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.turn(now)
	for _, samples := range []map[string]int64{h.current, h.previous} {
		for key, count := range samples {
			counts[key] += count
		}
	}
}

// turn begins a new window if the current one is over.
func (h *hotStripe) turn(now clock.Instant) {
	if now < h.windowEnds {
		return
	}
	if h.current == nil {
		h.current, h.previous = map[string]int64{}, map[string]int64{}
	}
	if now >= h.windowEnds+window {
		clear(h.current)
	}
	clear(h.previous)
	h.current, h.previous, h.windowEnds = h.previous, h.current, now+window
}
