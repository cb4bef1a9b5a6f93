package cache

import (
	"errors"

	"github.com/stampede/stampede/storage/cache/internal/flight"
	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/loads"
)

// Outcome says how a read was answered.
type Outcome uint8

const (
	// Miss means that this read loaded the value.
	Miss Outcome = iota
	// Hit means that the value came from the cache.
	Hit
	// Waited means that this read waited for somebody else's load.
	Waited
	// Stale means that the value was past its TTL and served on purpose.
	Stale
	// Early means that the value was cached and this read set off a refresh.
	Early
	// Bypass means that this read loaded the value because Redis was unusable.
	Bypass
)

func (o Outcome) String() string {
	return [...]string{"miss", "hit", "waited", "stale", "early", "bypass"}[o]
}

var (
	// ErrNotFound is what a Source returns, and Get passes on, for a key that
	// the origin does not have.
	ErrNotFound = errors.New("not found")
	// ErrOverloaded means that the work was shed to protect the origin or Redis.
	ErrOverloaded = loads.ErrOverloaded
	// ErrWaitTimeout means that somebody else's load did not end in time.
	ErrWaitTimeout = errors.New("waited too long for another load")
	// ErrUnconfirmed means that a write reached the origin, but caches may
	// still hold the old value.
	ErrUnconfirmed = errors.New("committed, but the invalidation is not certain")
	// ErrRefused is what a Source wraps to tell WriteBehind that trying a write
	// again cannot help. Any other error counts as an outage, and is retried.
	ErrRefused = errors.New("the origin refuses this write for good")
	// ErrUnreadable means that a queued write comes from a build with another
	// type or codec, and that this build would alter it.
	ErrUnreadable = errors.New("the write was queued in a form that this build cannot read whole")
	// ErrClosed means that the cache was closed.
	ErrClosed = flight.ErrClosed
	// ErrCycle means that a load reads its own key from the cache, directly or
	// through other loads.
	ErrCycle = loads.ErrCycle
	// ErrUnsuitable means that Redis answers, but lacks or forbids something that
	// the strategy needs.
	ErrUnsuitable = link.ErrUnsuitable
)

// answer is a read's result inside the package. The entry is nil if err is set.
type answer[V any] struct {
	*entry[V]
	outcome Outcome
	err     error
	copy    *localCopy[V] // set by a fetch of Coherent
}

func (e *entry[V]) as(outcome Outcome) answer[V] {
	return answer[V]{entry: e, outcome: outcome}
}

func failed[V any](err error) answer[V] { return answer[V]{err: err} }

// joined is the answer as a reader who shared it sees it.
func (a answer[V]) joined() answer[V] {
	if a.outcome != Hit && a.outcome != Stale {
		a.outcome = Waited
	}
	return a
}

// from gives the reason for a load that this reader made itself.
func (a answer[V]) from(reason Outcome) answer[V] {
	if a.outcome == Miss {
		a.outcome = reason
	}
	return a
}
