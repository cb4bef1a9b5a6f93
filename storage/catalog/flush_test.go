package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

func writeBehind(t *testing.T, backends *storage.Backends, source cache.Source[*catalog.Item], onRefused func(context.Context, cache.Refusal[*catalog.Item]) error) *storage.ItemCache {
	c, err := cache.New(cache.WriteBehind, cache.Config[*catalog.Item]{
		Name: catalog.NewScopeName(), TTL: time.Hour, Redis: backends.Redis, Source: source, Codec: catalog.Codecs["std"],
		OnRefused: onRefused, Options: cache.Options{FlushEvery: time.Hour},
	})
	testbed.Must(t, err)
	return c
}

// In a story, "queue" writes through write-behind, "save" as every other
// strategy does, and "sql" past them all. A write is a price and perhaps a name,
// or "delete". The item is cached before the story, and flushed after it.
func TestAFlushUndoesNoLaterWriteAndNoOtherField(t *testing.T) {
	stories := []struct{ story, want string }{
		{"queue 1", "v2 1 Item"},
		{"queue 1; save 2", "v2 2 Item"},
		{"save 2; queue 1", "v3 1 Item"},
		{"save 2 B; queue 1", "v3 1 B"},
		{"queue 1 A; save 2", "v3 2 A"},
		{"queue 1 A; save 2 B; queue 3", "v3 3 B"},
		{"queue 1; save delete", "absent"},
		{"save delete; queue 1", "v3 1 Item"},
		{"queue delete; save 2 B", "v2 2 B"},
		{"save 2 B; queue delete", "absent"},
		{"save 2 B; queue delete; queue 1", "v4 1 Item"},
		{"queue 1 A; queue 2; queue delete; queue 3", "v5 3 Item"},
		{"queue 1; flush; queue delete; flush; queue 3", "v4 3 Item"},
		{"queue 1; sql UPDATE stampede.items SET price_cents = 5, version = version + 1", "v2 5 Item"},
		{"queue 1; sql UPDATE stampede.items SET name = 'C'", "v2 1 C"},
		{"sql UPDATE stampede.items SET name = 'C'; queue 1", "v2 1 C"},
		{"queue 1; sql DELETE FROM stampede.items", "absent"},
		{"sql DELETE FROM stampede.items; queue 1", "v2 1 Item"},
	}
	onBothDatabases(t, func(t *testing.T, addresses storage.Addresses, exec func(string)) {
		backends, ctx := lab.Open(t, addresses), t.Context()
		for _, scope := range []catalog.Scope{backends.Catalog.Private(catalog.NewScopeName()), backends.Catalog.Shared()} {
			source := scope.Source(0)
			for i, s := range stories {
				if strings.Contains(s.story, "sql") && scope != backends.Catalog.Shared() {
					continue
				}
				id := int64(i + 1)
				key, c := catalog.Key(id), writeBehind(t, backends, source, nil)
				testbed.Must(t, c.Warm(ctx, key))
				for step := range strings.SplitSeq(s.story, "; ") {
					way, what, _ := strings.Cut(step, " ")
					change, put, remove := &catalog.Item{ID: id}, c.Put, c.Delete
					_, _ = fmt.Sscan(what, &change.PriceCents, &change.Name)
					if way == "save" {
						put, remove = source.Save, source.Delete
					}
					switch {
					case way == "flush":
						testbed.Must(t, c.Close(ctx))
						c = writeBehind(t, backends, source, nil)
					case way == "sql":
						exec(what + " WHERE scope = '' AND id = " + key)
					case what == "delete":
						testbed.Must(t, remove(ctx, key))
					default:
						_, err := put(ctx, key, change)
						testbed.Must(t, err)
					}
				}
				testbed.Must(t, c.Close(ctx))
				got := "absent"
				if item, err := source.Load(ctx, key); !errors.Is(err, cache.ErrNotFound) {
					testbed.Must(t, err)
					got = fmt.Sprintf("v%d %d %s", item.Version, item.PriceCents, strings.TrimSuffix(item.Name, " "+key))
				}
				testbed.Equal(t, s.story, got, s.want)
			}
		}
	})
}

func TestAFlushThatComesTwiceOrLateChangesNothing(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, addresses storage.Addresses, _ func(string)) {
		source, now := lab.Open(t, addresses).Catalog.Shared().Source(0), time.Now()
		// These are as the released version queued them, with no note of which fields were set.
		older := cache.Write[*catalog.Item]{Key: "1", Value: &catalog.Item{ID: 1, Version: 2, Name: "A", PriceCents: 1}, Accepted: now}
		newer := cache.Write[*catalog.Item]{Key: "1", Value: &catalog.Item{ID: 1, Version: 3, Name: "B", PriceCents: 2}, Accepted: now.Add(time.Microsecond)}
		for _, write := range []cache.Write[*catalog.Item]{newer, newer, older, {Key: "2", Deleted: true, Accepted: now}} {
			testbed.Must(t, source.SaveBatch(t.Context(), []cache.Write[*catalog.Item]{write}))
		}
		item, err := source.Load(t.Context(), "1")
		testbed.Must(t, err)
		testbed.Equal(t, "the item", fmt.Sprint(item.Version, item.Name, item.PriceCents), "3B2")
		_, err = source.Load(t.Context(), "2")
		testbed.Equal(t, "the deleted item's error", err, cache.ErrNotFound)
	})
}

func TestAWriteThatAConstraintForbidsIsHandedBack(t *testing.T) {
	t.Parallel()
	address := testbed.Postgres(t)
	backends := lab.Open(t, storage.Addresses{Postgres: address})
	_, err := testbed.SQL(t, address).ExecContext(t.Context(), `ALTER TABLE stampede.items ADD CHECK (price_cents <> 13)`)
	testbed.Must(t, err)
	source, refused := backends.Catalog.Shared().Source(0), ""
	c := writeBehind(t, backends, source, func(_ context.Context, r cache.Refusal[*catalog.Item]) error {
		refused += r.Key
		return nil
	})
	for id, price := range map[int64]int64{1: 13, 2: 14} {
		_, err := c.Put(t.Context(), catalog.Key(id), &catalog.Item{ID: id, PriceCents: price})
		testbed.Must(t, err)
	}
	testbed.Must(t, c.Close(t.Context()))
	item, err := source.Load(t.Context(), "2")
	testbed.Must(t, err)
	testbed.Equal(t, "the refused key and the other's price", fmt.Sprint(refused, " ", item.PriceCents), "1 14")
}
