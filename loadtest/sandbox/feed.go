package sandbox

import (
	"context"

	"github.com/stampede/stampede/storage/cache"
)

// faultyFeed fails while the run's database does. A feed that went on would
// vouch for values in a way that it could not in a real outage.
type faultyFeed struct {
	cache.Feed
	origin *origin
}

func (f faultyFeed) Read(ctx context.Context, follower cache.Follower) (changes cache.Changes, err error) {
	err = f.origin.unlessDown(func() (err error) {
		changes, err = f.Feed.Read(ctx, follower)
		return err
	})
	return changes, err
}
