package cache

import (
	"context"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
)

// A tag's invalidation removes nothing. It is only logged, and each reader
// checks what it is about to return: a local copy, a shared value, or the result
// of a load that it joined. internal/writelog/tags.go explains the check.

func (c *coherent[V]) invalidateTags(ctx context.Context, names []string) error {
	return c.log.Announce(ctx, writelog.Change{Tags: tagsNamed(names)})
}

func (c *coherent[V]) clear(ctx context.Context) error {
	return c.log.Announce(ctx, writelog.Change{Tags: []writelog.Tag{writelog.Everything}})
}

func tagsNamed(names []string) []writelog.Tag {
	tags := make([]writelog.Tag, len(names))
	for i, name := range names {
		tags[i] = writelog.TagOf(name)
	}
	return tags
}

// A row that does not exist has no value to take tags from, and a write to any tag may have created it.
var tagsOfAbsence = []writelog.Tag{writelog.Any}

func (c *coherent[V]) tagsOf(key string, e *entry[V]) []writelog.Tag {
	switch {
	case e.absent:
		return tagsOfAbsence
	case c.Tags == nil:
		return nil
	}
	return tagsNamed(c.Tags(key, e.value))
}

// arrival is what the instance knew when a reader arrived.
type arrival struct {
	at          clock.Instant
	position    writelog.Position
	feedCurrent bool
}

func (c *coherent[V]) arrival(now clock.Instant) arrival {
	feedCurrent := c.log.FeedCurrent(now) // This is read first, so the position has all that it vouches for.
	return arrival{at: now, position: c.log.Position(), feedCurrent: feedCurrent}
}

// tagsValid reports whether no tag has made a copy outdated for this reader. A tag
// that was invalidated after the reader arrived need not count. If it did, a tag
// that changes faster than its values load would starve their readers.
func (c *coherent[V]) tagsValid(cached *localCopy[V], reader arrival) bool {
	return cached.stamp.Covers(reader.position) || c.checkTags(cached)
}

// entryTagsValid makes the same check for an entry that is not in local memory yet.
func (c *coherent[V]) entryTagsValid(key string, e *entry[V], reader arrival) bool {
	return e.stamp.Covers(reader.position) || !c.log.Outdated(e.stamp.Position, c.tagsOf(key, e))
}

// checkTags reports whether no tag of the copy has been invalidated since its load
// began. It remembers a yes, so that hits need not ask again until some tag changes.
func (c *coherent[V]) checkTags(cached *localCopy[V]) bool {
	version := c.log.TagVersion()
	if c.log.Outdated(cached.stamp.Position, cached.tags) {
		return false
	}
	cached.checkedAt.Store(version)
	return true
}
