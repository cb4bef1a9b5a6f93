package tally

import (
	"maps"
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
	mu                sync.Mutex
	current, previous map[string]int64
	windowEnds        clock.Instant
}

// Add records one sample. It drops the sample rather than wait for another goroutine.
func (h *Hot) Add(key string, now clock.Instant) {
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

// Samples returns the count of each candidate.
func (h *Hot) Samples(now clock.Instant) map[string]int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.turn(now)
	counts := maps.Clone(h.current)
	for key, count := range h.previous {
		counts[key] += count
	}
	return counts
}

// turn begins a new window if the current one is over.
func (h *Hot) turn(now clock.Instant) {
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
