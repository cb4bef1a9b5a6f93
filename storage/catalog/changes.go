package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

// followedTables name a changed row as scope:id. Every scope shares an item's parts.
var followedTables = []pgwatch.Table{
	{Name: "stampede.items", KeyExpr: "scope || ':' || id"},
	{Name: "stampede.variants", KeyExpr: "':' || item_id"},
	{Name: "stampede.reviews", KeyExpr: "':' || item_id"},
	{Name: "stampede.attributes", KeyExpr: "':' || item_id"},
	{Name: "stampede.discounts", KeyExpr: "':' || item_id"},
}

// Changes is the feed of the commits that the scope can see, whoever made them.
func (s Scope) Changes() cache.Feed {
	if s.catalog.isPostgres() {
		return scopedFeed{pgwatch.Follow(s.catalog.db.DB, followedTables...), s.name}
	}
	return scopedFeed{sqliteFeed{s.catalog.db}, s.name}
}

// scopedFeed turns scope:id into keys, and leaves out other scopes' rows.
type scopedFeed struct {
	all   cache.Feed
	scope string
}

func (f scopedFeed) Read(ctx context.Context, follower cache.Follower) (cache.Changes, error) {
	changes, err := f.all.Read(ctx, follower)
	var keys []string
	for _, row := range changes.Keys {
		if colon := strings.LastIndex(row, ":"); colon == 0 || colon > 0 && row[:colon] == f.scope {
			keys = append(keys, row[colon+1:])
		}
	}
	changes.Keys = keys
	return changes, err
}

// sqliteFeed reads the log of migration 2. SQLite has one writer at a time, so
// the rows are numbered in the order of their commits.
type sqliteFeed struct{ db *sqlx.DB }

// sqliteTriggers is how many triggers that migration made.
const sqliteTriggers = 16

func (f sqliteFeed) Read(ctx context.Context, follower cache.Follower) (cache.Changes, error) {
	// A position is the last row's number, after a count of changes to the
	// schema, which shows if a trigger was gone for a moment.
	var schema, last int64
	if _, err := fmt.Sscanf(follower.Position, "%d/%d", &schema, &last); err != nil {
		schema = -1
	}
	var now struct{ Schema, Triggers, Last int64 }
	err := f.db.GetContext(ctx, &now, `SELECT schema_version AS schema,
			(SELECT count(*) FROM sqlite_schema WHERE type = 'trigger' AND name NOT LIKE 'edits%') AS triggers,
			coalesce((SELECT max(n) FROM changes), 0) AS last
		FROM pragma_schema_version`)
	if err != nil {
		return cache.Changes{}, err
	}
	if now.Triggers < sqliteTriggers {
		return cache.Changes{}, fmt.Errorf("the catalogue has %d of its %d triggers, so changes may go unseen", now.Triggers, sqliteTriggers)
	}
	changes := cache.Changes{Position: fmt.Sprintf("%d/%d", now.Schema, now.Last)}
	if schema == now.Schema && last < now.Last {
		err = f.db.SelectContext(ctx, &changes.Keys, `SELECT changed FROM changes WHERE n > $1 AND n <= $2`, last, now.Last)
	}
	changes.Everything = schema != now.Schema || int64(len(changes.Keys)) != now.Last-last
	return changes, err
}
