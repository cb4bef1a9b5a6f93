package catalog

import (
	"context"
	"time"
)

// queuedChange says which fields of a queued item were really written, and when,
// in microseconds by the database's clock. Its other fields come from a cache.
type queuedChange struct {
	// Written is the time of the last PUT or DELETE.
	Written int64 `json:"written"`
	// Named is the time of the last one that set the name, or zero.
	Named int64 `json:"named"`
	// Emptied means that one of them was a DELETE, which takes an item's parts.
	Emptied bool `json:"emptied"`
}

// merge does in memory what saveSQL does in the database.
func (s Scope) merge(current *Item, _ bool, change *Item) *Item {
	if current == nil {
		current = s.blank(change.ID)
	}
	next := *current
	next.Version++
	next.PriceCents, next.queued.Written = change.PriceCents, s.catalog.now()
	if change.Name != "" {
		next.Name, next.queued.Named = change.Name, next.queued.Written
	}
	return &next
}

// tombstone does the same for deleteSQL.
func (s Scope) tombstone(key string, queued *Item) *Item {
	if queued == nil {
		id, _ := parseKey(key) // The flush refuses a bad key.
		queued = s.blank(id)
	}
	next, now := &Item{ID: queued.ID, Name: defaultName(queued.ID)}, s.catalog.now()
	next.queued = queuedChange{Written: now, Named: now, Emptied: true}
	if queued.Version > 0 { // Deleting what never was makes no version.
		next.Version = queued.Version + 1
	}
	return next
}

// versionPatience keeps writes flowing while the database is down.
const versionPatience = 500 * time.Millisecond

// blank is an item with nothing but its last version, which a deleted row keeps.
// If the database does not tell, the flush still raises the version above its last.
func (s Scope) blank(id int64) *Item {
	ctx, cancel := context.WithTimeout(context.Background(), versionPatience)
	defer cancel()
	version, _ := untilDone(ctx, func(ctx context.Context) (version int64, err error) {
		err = s.catalog.db.GetContext(ctx, &version, s.catalog.sql(
			`SELECT coalesce(max(version), 0) FROM stampede.items WHERE id = $1 AND (scope = '' OR scope = $2)`), id, s.name)
		return version, err
	})
	return &Item{ID: id, Version: version, Name: defaultName(id)}
}
