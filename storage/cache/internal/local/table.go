package local

import (
	"hash/maphash"
	"math/bits"
	"sync/atomic"

	"github.com/maypok86/otter/v2"
)

// table is a bounded map with a table of shortcuts in front of it.
//
// A shortcut finds an item in a fraction of the time that the map and its
// eviction policy take, but the policy does not hear of that read. While items are
// being evicted that costs up to 3 points of hit ratio, so an eviction closes the
// shortcuts for the next thousand reads or so. They are open, then, only while
// everything fits or under one read in a thousand misses. Even so an item gets one
// only after hotReads, and a sample of its reads still goes the long way.
type table struct {
	seed      maphash.Seed
	shortcuts []atomic.Pointer[header] // one slot for each hash; a collision costs only speed
	// closedFor is how many more sampled reads must pass before the shortcuts open.
	closedFor atomic.Int32
	items     *otter.Cache[string, *header]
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

// newTable returns an empty table of at most maxBytes.
func newTable(maxBytes int64) *table {
	t := &table{seed: maphash.MakeSeed(), shortcuts: make([]atomic.Pointer[header], min(maxBytes/bytesPerShortcut+1, maxShortcuts))}
	t.items = otter.Must(&otter.Options[string, *header]{
		MaximumWeight: uint64(maxBytes),
		Weigher:       func(_ string, item *header) uint32 { return item.weight },
		// Evicting in the caller's goroutine keeps a burst of new items within the bound.
		Executor: func(work func()) { work() },
		OnAtomicDeletion: func(event otter.DeletionEvent[string, *header]) {
			if event.WasEvicted() {
				t.evictions.Add(1)
				t.closedFor.Store(closedSamples)
			}
			t.removeShortcut(event.Value)
		},
	})
	return t
}

// get returns the item under key, or nil.
func (t *table) get(key string) *header {
	if t.closedFor.Load() > 0 {
		item, _ := t.items.GetIfPresent(key)
		return item
	}
	slot := t.slot(key)
	if item := slot.Load(); item != nil && item.key == key && !item.dropped.Load() {
		return item
	}
	return t.lookUp(key, slot, false)
}

// Sample is called for one in 32 of all reads, besides Get.
func (t *table) Sample(key string) {
	if t.closedFor.Load() > 0 { // The policy has heard of this read already.
		t.closedFor.Add(-1)
		return
	}
	t.lookUp(key, t.slot(key), true)
}

// lookUp goes the long way, and gives a hot item its shortcut.
func (t *table) lookUp(key string, slot *atomic.Pointer[header], sampled bool) *header {
	item, found := t.items.GetIfPresent(key)
	switch {
	case !found:
	case item.reads.Load() < hotReads:
		item.reads.Add(1)
	case slot.Load() == item: // Writing the slot again would take its line from the other cores.
	case sampled || slot.Load() == nil: // Two keys do not fight over a slot at every read.
		slot.Store(item)
		if item.dropped.Load() { // It left just now, and that removal may have missed this shortcut.
			t.removeShortcut(item)
		}
	}
	return item
}

// Delete removes the item under key.
func (t *table) Delete(key string) { t.items.Invalidate(key) }

// DeleteAll removes every item.
func (t *table) DeleteAll() { t.items.InvalidateAll() }

// Usage returns how many items there are, their bytes, and how many were evicted for room.
func (t *table) Usage() (items, bytes, evictions int64) {
	return int64(t.items.EstimatedSize()), int64(t.items.WeightedSize()), t.evictions.Load()
}

func (t *table) slot(key string) *atomic.Pointer[header] {
	i, _ := bits.Mul64(t.hash(key), uint64(len(t.shortcuts))) // This scales the hash without a division.
	return &t.shortcuts[i]
}

// hash mixes a short key in line, which saves a tenth of a hit. Keys that are
// chosen to collide lose only their shortcuts.
func (t *table) hash(key string) uint64 {
	if len(key) > 8 {
		return maphash.String(t.seed, key)
	}
	var word uint64
	for i := range len(key) {
		word = word<<8 | uint64(key[i])
	}
	high, low := bits.Mul64(word^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return high ^ low
}

func (t *table) removeShortcut(item *header) {
	item.dropped.Store(true)
	t.slot(item.key).CompareAndSwap(item, nil)
}

// set is kept out of line, so that its callers do not depend on otter's generic code.
//
//go:noinline
func (t *table) set(item *header) { t.items.Set(item.key, item) }
