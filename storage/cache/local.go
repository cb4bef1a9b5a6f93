package cache

import (
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/fence"
	"github.com/stampede/stampede/storage/cache/internal/heapsize"
	"github.com/stampede/stampede/storage/cache/internal/local"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
)

// localCopy is a decoded entry in this process's memory.
type localCopy[V any] struct {
	// plainUntil is the clock.Instant up to which a read has nothing to do but return the value.
	plainUntil atomic.Int64
	// checkedAt is the version of the tags against which Coherent last checked it.
	checkedAt atomic.Uint64
	entry[V]
	freshUntil clock.Instant

	// Coherent uses these.
	tags     []writelog.Tag
	loadedAt clock.Instant
	retryAt  atomic.Int64 // the clock.Instant before which a failed refresh is not tried again

	// Hybrid uses this: the version under which the value was loaded.
	version fence.Lease
}

// localMemory holds decoded values within Options.MaxMemory, together with the
// fetches that are about to add to them.
type localMemory[V any] struct {
	core    *core[V]
	copies  *local.Memory[localCopy[V]]
	flights flights[V]
	weigh   func(V) int64
}

// useLocalMemory gives the cache a local memory.
func (c *core[V]) useLocalMemory() {
	c.local = &localMemory[V]{core: c, copies: local.New[localCopy[V]](c.MaxMemory), flights: newFlights[V](c.tasks), weigh: heapsize.For[V]()}
	if c.Weigh != nil {
		c.local.weigh = func(value V) int64 { return int64(max(c.Weigh(value), 0)) }
	}
}

// get returns nil if there is no copy. The caller judges its age.
func (l *localMemory[V]) get(key string) *localCopy[V] {
	if item := l.copies.Get(key); item != nil {
		return &item.Value
	}
	return nil
}

// newItem prepares a copy of e that stays fresh for the given time.
func (l *localMemory[V]) newItem(key string, e *entry[V], freshFor time.Duration) *local.Item[localCopy[V]] {
	const tagsOrVersion = 48 // about as many bytes as either takes
	size := int64(tagsOrVersion)
	if !e.absent {
		size += l.weigh(e.value)
	}
	item := local.NewItem[localCopy[V]](key, size)
	item.Value.entry, item.Value.freshUntil = *e, clock.Now()+freshFor
	item.Value.plainUntil.Store(int64(item.Value.freshUntil))
	return item
}

// keep stores what f fetched, unless a write has overtaken f.
func (l *localMemory[V]) keep(f *fetch[V], key string, item *local.Item[localCopy[V]]) {
	f.UnlessForgotten(func() {
		if item.Value.cacheable() && !l.core.dirty.has(key) {
			l.copies.Set(item)
		} else {
			l.copies.Delete(key)
		}
	})
}

// Forget drops key. Its fetch goes first, so that it cannot put the key back.
func (l *localMemory[V]) Forget(key string) {
	l.flights.Forget(key)
	l.copies.Delete(key)
}

// ForgetAll drops every key.
func (l *localMemory[V]) ForgetAll() {
	l.flights.ForgetAll()
	l.copies.DeleteAll()
}

// forgetEach drops the keys. A nil memory has none.
func (l *localMemory[V]) forgetEach(keys []string) {
	if l != nil {
		for _, key := range keys {
			l.Forget(key)
		}
	}
}
