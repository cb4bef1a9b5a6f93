package experiments

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage/cache"
)

var races = Experiment{
	Name:     "races",
	Question: "How can a cache end up holding an old value, although every write deletes or replaces it?",
	Takes:    time.Second, TakesQuick: time.Second,

	measure: func(ctx context.Context, t *trial) error {
		return steps(
			func() error {
				return t.race(ctx, "stale_fill", "A slow reader fills the cache (simple)", cache.Simple, slowReader)
			},
			func() error {
				return t.race(ctx, "lease", "The same race, with a lease (leased)", cache.Leased, slowReader)
			},
			func() error {
				return t.race(ctx, "reorder", "Two writers set the cache (write-through)", cache.WriteThrough, slowWriter)
			},
			func() error {
				return t.race(ctx, "delete_first", "The delete comes before the commit (simple)", cache.Simple, deleteFirst)
			},
		)
	},

	judge: func(r *results) finding.Finding {
		ends := func(c claim, words, race string, database float64, cached ...float64) finding.Claim {
			inCache, inDatabase := r.value(race+"_cache"), r.value(race+"_database")
			return c.judged(band{words, inDatabase == database && slices.Contains(cached, inCache)}, "cache %s, database %s", priceText(inCache), priceText(inDatabase))
		}
		return finding.Finding{
			Title: sprintf("A slow reader leaves price %s in the cache over %s in the database; with a lease the cache is %s",
				priceText(r.value("stale_fill_cache")), priceText(r.value("stale_fill_database")), priceText(r.value("lease_cache"))),
			Why: "The database and the cache change in two separate steps, and somebody else can act in between. " +
				"Each race is forced by holding one actor at a gate, so it comes out the same every time. " +
				"A lease closes the gap: the write revokes the reader's right to fill, and Redis refuses the old value.",
			Claims: []finding.Claim{
				ends(claim{id: "stale-fill", statement: "A slow reader stores the old value after the delete", article: "cache 100, database 120"}, "exact", "stale_fill", 120, 100),
				ends(claim{id: "lease-refuses-fill", statement: "A lease refuses that late fill", article: "refused"}, "cache 120 or empty", "lease", 120, 120, empty),
				ends(claim{id: "set-on-write-reorders", statement: "Two writers who set the cache can leave the older value", article: "the older value stays"}, "exact", "reorder", 130, 120),
				ends(claim{id: "delete-first-refills", statement: "Deleting before the commit lets a reader refill the old value", article: "the old value stays"}, "exact", "delete_first", 120, 100),
			},
		}
	},
}

func slowReader(ctx context.Context, s *stage) error {
	finishRead := s.holdAtGate(func() error { _, err := price(ctx, s.gated); return err })
	return errors.Join(
		s.step(ctx, "Reader", "misses, reads the row, and stalls", nil),
		s.step(ctx, "Writer", "commits 120 and deletes the key", s.put(ctx, s.free, 120)),
		s.step(ctx, "Reader", "wakes, and offers the row that it read to the cache", finishRead()),
	)
}

func slowWriter(ctx context.Context, s *stage) error {
	finishWrite := s.holdAtGate(func() error { return s.put(ctx, s.gated, 120) })
	return errors.Join(
		s.step(ctx, "Writer A", "commits 120, and stalls", nil),
		s.step(ctx, "Writer B", "commits 130 and sets the cache", s.put(ctx, s.free, 130)),
		s.step(ctx, "Writer A", "wakes, and sets the cache", finishWrite()),
	)
}

func deleteFirst(ctx context.Context, s *stage) error {
	read := func() error { _, err := price(ctx, s.free); return err }
	commit := func() error { _, err := s.database.Save(ctx, hotItem, priced(hotItem, 120)); return err }
	return errors.Join(
		s.step(ctx, "Reader", "reads, and fills the cache", read()),
		s.step(ctx, "Writer", "deletes the key first", s.free.Invalidate(ctx, hotItem)),
		s.step(ctx, "Reader", "misses, and fills the cache again", read()),
		s.step(ctx, "Writer", "commits 120", commit()),
	)
}
