// Package local keeps items in this process's memory, within a bound in bytes.
package local

import (
	"hash/maphash"
	"math"
	"math/bits"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/maypok86/otter/v2"
)

// Item is a value under a key.
type Item[T any] struct {
	// What a hit reads comes first, so that it shares a line of the CPU's cache.
	key     string
	dropped atomic.Bool
	reads   atomic.Uint32 // counted up to hotReads
	Value   T

	weight uint32
}

// Memory is a bounded map with a table of shortcuts in front of it.
//
// A shortcut finds an item in a fraction of the time that the map and its
// eviction policy take, but the policy does not hear of that read. While items are
// being evicted that costs up to 3 points of hit ratio, so an eviction closes the
// shortcuts for the next thousand reads or so. They are open, then, only while
// everything fits or under one read in a thousand misses. Even so an item gets one
// only after hotReads, and a sample of its reads still goes the long way.
type Memory[T any] struct {
	seed      maphash.Seed
	shortcuts []atomic.Pointer[Item[T]] // one slot for each hash; a collision costs only speed
	// closedFor is how many more sampled reads must pass before the shortcuts open.
	closedFor atomic.Int32
	items     *otter.Cache[string, *Item[T]]
	evictions atomic.Int64
}

const (
	// hotReads is the most reads of one key that the eviction policy can count.
	hotReads = 15
	// closedSamples are about a thousand reads.
	closedSamples = 32
	// The shortcuts take under 1% of the bound, and at most 8 MiB.
	bytesPerShortcut = 1024
	maxShortcuts     = 1 << 20
	// mapOverhead is about what the map and its policy need for each item, in bytes.
	mapOverhead = 130
)

// New returns an empty memory of at most maxBytes.
func New[T any](maxBytes int64) *Memory[T] {
	m := &Memory[T]{seed: maphash.MakeSeed(), shortcuts: make([]atomic.Pointer[Item[T]], min(maxBytes/bytesPerShortcut+1, maxShortcuts))}
	m.items = otter.Must(&otter.Options[string, *Item[T]]{
		MaximumWeight: uint64(maxBytes),
		Weigher:       func(_ string, item *Item[T]) uint32 { return item.weight },
		// Evicting in the caller's goroutine keeps a burst of new items within the bound.
		Executor: func(work func()) { work() },
		OnAtomicDeletion: func(event otter.DeletionEvent[string, *Item[T]]) {
			if event.WasEvicted() {
				m.evictions.Add(1)
				m.closedFor.Store(closedSamples)
			}
			m.removeShortcut(event.Value)
		},
	})
	return m
}

// NewItem prepares an item whose value, once set, will keep extraBytes of the heap alive.
func NewItem[T any](key string, extraBytes int64) *Item[T] {
	item := &Item[T]{key: strings.Clone(key)} // The caller's string could be part of a whole request.
	item.weight = uint32(min(int64(unsafe.Sizeof(*item))+mapOverhead+int64(len(key))+extraBytes, math.MaxUint32))
	return item
}

// Get returns the item under key, or nil.
func (m *Memory[T]) Get(key string) *Item[T] {
	if m.closedFor.Load() > 0 {
		item, _ := m.items.GetIfPresent(key)
		return item
	}
	slot := m.slot(key)
	if item := slot.Load(); item != nil && item.key == key && !item.dropped.Load() {
		return item
	}
	return m.lookUp(key, slot, false)
}

// Sample is called for one in 32 of all reads, besides Get.
func (m *Memory[T]) Sample(key string) {
	if m.closedFor.Load() > 0 { // The policy has heard of this read already.
		m.closedFor.Add(-1)
		return
	}
	m.lookUp(key, m.slot(key), true)
}

// lookUp goes the long way, and gives a hot item its shortcut.
func (m *Memory[T]) lookUp(key string, slot *atomic.Pointer[Item[T]], sampled bool) *Item[T] {
	item, found := m.items.GetIfPresent(key)
	switch {
	case !found:
	case item.reads.Load() < hotReads:
		item.reads.Add(1)
	case sampled || slot.Load() == nil: // Two keys do not fight over a slot at every read.
		slot.Store(item)
		if item.dropped.Load() { // It left just now, and that removal may have missed this shortcut.
			m.removeShortcut(item)
		}
	}
	return item
}

// Set adds item, or replaces the one with its key.
func (m *Memory[T]) Set(item *Item[T]) { m.items.Set(item.key, item) }

// Delete removes the item under key.
func (m *Memory[T]) Delete(key string) { m.items.Invalidate(key) }

// DeleteAll removes every item.
func (m *Memory[T]) DeleteAll() { m.items.InvalidateAll() }

// Usage returns how many items there are, their bytes, and how many were evicted for room.
func (m *Memory[T]) Usage() (items, bytes, evictions int64) {
	return int64(m.items.EstimatedSize()), int64(m.items.WeightedSize()), m.evictions.Load()
}

func (m *Memory[T]) slot(key string) *atomic.Pointer[Item[T]] {
	i, _ := bits.Mul64(maphash.String(m.seed, key), uint64(len(m.shortcuts))) // This scales the hash without a division.
	return &m.shortcuts[i]
}

func (m *Memory[T]) removeShortcut(item *Item[T]) {
	item.dropped.Store(true)
	m.slot(item.key).CompareAndSwap(item, nil)
}
