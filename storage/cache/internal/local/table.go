package local

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/stampede/stampede/storage/cache/eviction"
)

// table is a bounded map with a table of shortcuts in front of it. A shortcut
// finds an item in a fraction of the map's time. Either way the read is counted
// in the item itself, so the eviction policy hears of every one.
type table struct {
	seed      maphash.Seed
	shortcuts []atomic.Pointer[header] // one slot for each hash; a collision costs only speed
	items     *xsync.Map[string, *header]

	mu        sync.Mutex // Readers never take it. Every change to items does.
	policy    *eviction.Policy[string]
	evictions int64
}

const (
	// The shortcuts take under 1% of the bound, and at most 8 MiB.
	bytesPerShortcut = 1024
	maxShortcuts     = 1 << 20
	// mapOverhead is about what the map and the policy's ghosts need for each item, in bytes.
	mapOverhead = 120
)

// newTable returns an empty table of at most maxBytes.
func newTable(maxBytes int64) *table {
	t := &table{
		seed:      maphash.MakeSeed(),
		shortcuts: make([]atomic.Pointer[header], min(maxBytes/bytesPerShortcut+1, maxShortcuts)),
		items:     xsync.NewMap[string, *header](),
	}
	t.policy = eviction.New(maxBytes, func(e *eviction.Entry[string]) {
		t.evictions++
		item, _ := t.items.LoadAndDelete(e.Key)
		t.removeShortcut(item)
	})
	return t
}

// get returns the item under key, or nil.
func (t *table) get(key string) *header {
	slot := t.slot(key)
	if item := slot.Load(); item != nil && item.Key == key && !item.dropped.Load() {
		item.Read()
		return item
	}
	return t.lookUp(key, slot)
}

// lookUp goes the long way, and gives the item its shortcut.
func (t *table) lookUp(key string, slot *atomic.Pointer[header]) *header {
	item, found := t.items.Load(key)
	if !found {
		return nil
	}
	item.Read()
	// A slot that is taken changes hands only now and then, or two keys would fight over it at every read.
	if slot.Load() == nil || rand.Uint32N(64) == 0 {
		slot.Store(item)
		if item.dropped.Load() { // It left just now, and that removal may have missed this shortcut.
			t.removeShortcut(item)
		}
	}
	return item
}

func (t *table) set(item *header) {
	item.Hash = uint32(maphash.String(t.seed, item.Key))
	t.mu.Lock()
	defer t.mu.Unlock()
	if old, found := t.items.Load(item.Key); found {
		t.removeShortcut(old) // This comes first, so that nobody gets the old item after the new one.
		t.items.Store(item.Key, item)
		t.policy.Replace(&old.Entry, &item.Entry)
	} else {
		t.items.Store(item.Key, item)
		t.policy.Add(&item.Entry)
	}
}

// Delete removes the item under key.
func (t *table) Delete(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if item, found := t.items.LoadAndDelete(key); found {
		t.forget(item)
	}
}

// DeleteAll removes every item.
func (t *table) DeleteAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, item := range t.items.All() {
		t.forget(item)
	}
	t.items.Clear()
}

func (t *table) forget(item *header) {
	t.removeShortcut(item)
	t.policy.Remove(&item.Entry)
}

// Usage returns how many items there are, their bytes, and how many were evicted for room.
func (t *table) Usage() (items, bytes, evictions int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return int64(t.policy.Len()), t.policy.Weight(), t.evictions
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
	t.slot(item.Key).CompareAndSwap(item, nil)
}
