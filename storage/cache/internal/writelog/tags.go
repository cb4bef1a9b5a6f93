package writelog

import (
	"hash/fnv"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
)

// Tags are invalidated without a list of their keys. Each value is stamped with
// the position that the log had reached before its load began, and each tag
// remembers the position of its last invalidation. A value counts only if its
// stamp covers all its tags. Comparing clocks instead would lose the race with
// a load, and a set of keys for each tag would grow without bound.

// Tag is a slot in a table of fixed size. Names that share a slot invalidate
// each other's values, which costs loads but is never wrong.
type Tag uint16

const (
	// Everything is the tag that every value has.
	Everything Tag = 0
	// Any is raised with every other tag. It is for values whose tags are unknown.
	Any Tag = 1

	tagSlots = 1 << 14
)

// TagOf finds the slot of a name. Every build must agree on it.
func TagOf(name string) Tag {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name)) // A hash takes every write.
	return Any + 1 + Tag(hash.Sum64()%(tagSlots-2))
}

// tagTable holds the last invalidation of each tag within one epoch.
type tagTable struct {
	epoch uint64
	slots atomic.Pointer[[tagSlots]atomic.Int64] // nil until a tag has been invalidated
}

// raise is called by one goroutine at a time.
func (t *tagTable) raise(tag Tag, number int64) {
	if t.last(tag) >= number {
		return
	}
	if t.slots.Load() == nil {
		t.slots.Store(new([tagSlots]atomic.Int64))
	}
	t.slots.Load()[tag].Store(number)
	t.slots.Load()[Any].Store(max(t.last(Any), number))
}

func (t *tagTable) last(tag Tag) int64 {
	if slots := t.slots.Load(); slots != nil {
		return slots[tag].Load()
	}
	return 0
}

// TagVersion changes whenever Outdated may begin to give another answer.
func (l *Log) TagVersion() uint64 { return l.tagVersion.Load() }

// Outdated reports whether a value with these tags, whose load began at the
// given position, may since have been invalidated by one of them.
func (l *Log) Outdated(loaded Position, tags []Tag) bool {
	table := l.tags.Load()
	later := func(tag Tag) bool { return table.last(tag) > loaded.Number }
	return table.epoch != loaded.Epoch || later(Everything) || slices.ContainsFunc(tags, later)
}

// Stamp says when a load began.
type Stamp struct {
	Position
	// Millis is a time by the log's clock that had already passed.
	Millis int64
}

// Position is how far this instance has heard.
func (l *Log) Position() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.position()
}

func (l *Log) position() Position {
	return Position{l.applied.Epoch, max(l.applied.Number, l.tags.Load().last(Any))}
}

// Stamp describes this moment. While the log's server is settling, a writer may
// still use the old log, and this instance would never hear of it. A load that
// begins then gets a stamp from before the epoch, and is outdated from the start.
func (l *Log) Stamp() Stamp {
	l.mu.Lock()
	defer l.mu.Unlock()
	stamp := Stamp{l.position(), l.reading.atLeast(clock.Now())}
	if l.lease.settling {
		stamp.Number = -1
	}
	return stamp
}

// Began converts a stamp, perhaps from another instance, to this one's clock.
// The result errs on the early side.
func (l *Log) Began(s Stamp) clock.Instant {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reading.noLaterThan(s.Millis)
}

// timeReading ties Redis's clock to this process's. Redis's showed millis at
// some moment between asked and answered.
type timeReading struct {
	millis          int64
	asked, answered clock.Instant
}

// atLeast is the least that Redis's clock can show at a later instant.
func (r timeReading) atLeast(now clock.Instant) int64 {
	return r.millis + lessDrift(now-r.answered).Milliseconds()
}

// noLaterThan is the earliest instant at which Redis's clock can have shown millis.
func (r timeReading) noLaterThan(millis int64) clock.Instant {
	since := time.Duration(millis-r.millis-1) * time.Millisecond
	return r.asked + since - since.Abs()/19
}
