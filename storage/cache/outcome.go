package cache

import "errors"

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
	// ErrOverloaded means that the work was shed to protect the origin.
	ErrOverloaded = errors.New("overloaded")
	// ErrWaitTimeout means that somebody else's load did not end in time.
	ErrWaitTimeout = errors.New("waited too long for another load")
	// ErrUnconfirmed means that a write reached the origin, but caches may
	// still hold the old value.
	ErrUnconfirmed = errors.New("committed, but the invalidation is not certain")
	// ErrClosed means that the cache was closed.
	ErrClosed = errors.New("cache is closed")
)

// answer is a read's result inside the package. The entry is nil if err is set.
type answer[V any] struct {
	*entry[V]
	outcome Outcome
	err     error
}

func (e *entry[V]) as(outcome Outcome) answer[V] {
	return answer[V]{entry: e, outcome: outcome}
}

func failed[V any](err error) answer[V] { return answer[V]{err: err} }

// joined is the answer as a reader who shared it sees it.
func (a answer[V]) joined() answer[V] {
	if a.outcome != Hit {
		a.outcome = Waited
	}
	return a
}
