package cache

import (
	"context"
	"time"
)

// Feed tells a cache what was committed in the origin, whoever wrote it. The
// pgwatch package has one for Postgres.
type Feed interface {
	// Read returns what was committed after follower.Position, up to a moment
	// no earlier than the start of the call. A change must be visible to
	// Source.Load by the time Read reports it.
	//
	// Read does not wait for changes, and is safe for concurrent use. It returns
	// an error for as long as it could be missing changes.
	Read(ctx context.Context, follower Follower) (Changes, error)
}

// Follower describes the fleet on whose behalf a Feed is read.
type Follower struct {
	// Name is the same on every instance of the fleet.
	Name string
	// Position comes from an earlier Read, perhaps on another instance, and is
	// empty if there was none.
	Position string
	// Heard, unless empty, is a position up to which every instance has heard of
	// all changes. It trails Position, so that a slow instance holds up no Read.
	Heard string
	// MaxLag is how long after a commit the fleet may still serve the older
	// value as fresh, if the Feed is never read again.
	MaxLag time.Duration
}

// Changes is what a Feed found.
type Changes struct {
	Keys []string
	Tags []string
	// Everything means that any key may have changed: there were too many to
	// list, or the Feed cannot go on from the follower's position.
	Everything bool
	// Position is where the next Read goes on. It must not be empty, and the
	// cache does not look into it.
	Position string
}
