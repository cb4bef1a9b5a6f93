package cache

import (
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
)

// instant is a reading of this process's monotonic clock. Unlike time.Time it
// fits an atomic, and takes one clock read instead of two.
type instant = time.Duration

var processStart = time.Now()

func clock() instant { return time.Since(processStart) }

// localCopy is a decoded entry in this process's memory.
type localCopy[V any] struct {
	// What a hit reads comes first, and so shares a line of the CPU's cache.
	freshUntil instant
	countAt    atomic.Int64 // the instant from which a read counts against eviction
	refreshAt  atomic.Int64 // Coherent: the instant of the next early refresh
	entry[V]

	weight  uint32
	failing atomic.Bool // Coherent: the last refresh failed
	token   string      // Hybrid: the UUID under which it was loaded
}

// local holds decoded values within Options.MaxMemory, together with the
// fetches that are about to add to them.
type local[V any] struct {
	core    *core[V]
	copies  *otter.Cache[string, *localCopy[V]]
	flights *flights[V]
}

// copyOverhead is what a copy takes besides its key and value, in bytes.
const copyOverhead = 300

func newLocal[V any](c *core[V]) *local[V] {
	return &local[V]{
		core:    c,
		flights: newFlights[V](c.tasks),
		copies: otter.Must(&otter.Options[string, *localCopy[V]]{
			MaximumWeight: uint64(c.MaxMemory),
			Weigher:       func(_ string, held *localCopy[V]) uint32 { return held.weight },
		}),
	}
}

// countEvery spaces the reads of one copy that the eviction policy hears of.
// Telling it costs more than the lookup, and a key that is read this often is
// safe from eviction anyway.
const countEvery = 20 * time.Millisecond

// get returns nil if there is no copy. The caller judges its age.
func (l *local[V]) get(key string, now instant) *localCopy[V] {
	found, _ := l.copies.GetEntryQuietly(key)
	held := found.Value
	if held != nil && now >= instant(held.countAt.Load()) {
		held.countAt.Store(int64(now + countEvery))
		l.copies.GetIfPresent(key)
	}
	return held
}

// newCopy prepares e to stay fresh for the given time.
func (l *local[V]) newCopy(key string, e *entry[V], freshFor time.Duration) *localCopy[V] {
	weight := min(int64(copyOverhead+len(key)+l.weigh(e)), math.MaxUint32)
	return &localCopy[V]{entry: *e, freshUntil: clock() + freshFor, weight: uint32(weight)}
}

func (l *local[V]) weigh(e *entry[V]) int {
	switch {
	case e.absent:
		return 0
	case l.core.Weigh != nil:
		return max(l.core.Weigh(e.value), 0)
	}
	encoded, err := l.core.Codec.Encode(e.value)
	l.core.warn("a value could not be weighed: set Config.Weigh", err)
	return 2 * len(encoded)
}

// keep stores what f fetched, unless a write has overtaken f.
func (l *local[V]) keep(f *flight[V], key string, held *localCopy[V]) {
	key = strings.Clone(key) // or it could pin the request that it was cut from
	f.unlessOvertaken(func() { l.copies.Set(key, held) })
}

// forget drops key. The fetch goes first, so that it cannot put the key back.
func (l *local[V]) forget(key string) {
	l.flights.overtake(key)
	l.copies.Invalidate(key)
}

func (l *local[V]) forgetAll() {
	l.flights.overtakeAll()
	l.copies.InvalidateAll()
}
