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
	key          string
	freshUntil   instant
	shortcutEnds atomic.Int64 // an instant
	refreshAt    atomic.Int64 // Coherent: the instant of the next early refresh
	dropped      atomic.Bool
	failing      atomic.Bool // Coherent: the last refresh failed
	entry[V]

	weight uint32
	token  string // Hybrid: the UUID under which it was loaded
}

// local holds decoded values within Options.MaxMemory, together with the
// fetches that are about to add to them.
type local[V any] struct {
	core      *core[V]
	copies    *otter.Cache[string, *localCopy[V]]
	shortcuts shortcuts[V]
	flights   *flights[V]
}

// copyOverhead is what a copy takes besides its key and value, in bytes.
const copyOverhead = 330

func newLocal[V any](c *core[V]) *local[V] {
	shortcuts := newShortcuts[V](c.MaxMemory)
	return &local[V]{
		core:      c,
		shortcuts: shortcuts,
		flights:   newFlights[V](c.tasks),
		copies: otter.Must(&otter.Options[string, *localCopy[V]]{
			MaximumWeight:    uint64(c.MaxMemory),
			Weigher:          func(_ string, held *localCopy[V]) uint32 { return held.weight },
			OnAtomicDeletion: func(e otter.DeletionEvent[string, *localCopy[V]]) { shortcuts.drop(e.Value) },
		}),
	}
}

// get returns nil if there is no copy. The caller judges its age.
func (l *local[V]) get(key string, now instant) *localCopy[V] {
	if held := l.shortcuts.find(key, now); held != nil {
		return held
	}
	held, found := l.copies.GetIfPresent(key)
	if found {
		l.shortcuts.add(held, now)
	}
	return held
}

// newCopy prepares e to stay fresh for the given time.
func (l *local[V]) newCopy(key string, e *entry[V], freshFor time.Duration) *localCopy[V] {
	weight := min(int64(copyOverhead+len(key)+l.weigh(e)), math.MaxUint32)
	key = strings.Clone(key) // or it could pin the request that it was cut from
	return &localCopy[V]{key: key, entry: *e, freshUntil: clock() + freshFor, weight: uint32(weight)}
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
func (l *local[V]) keep(f *flight[V], held *localCopy[V]) {
	f.unlessOvertaken(func() { l.copies.Set(held.key, held) })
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
