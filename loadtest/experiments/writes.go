package experiments

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage/cache"
)

var writes = Experiment{
	Name:     "writes",
	Question: "What does each way of writing cost, and what can it lose?",
	Takes:    3 * time.Second, TakesQuick: 3 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		return steps(
			func() error { return countReads(ctx, t, "cache_aside_reads", cache.Simple, 2) },
			func() error { return countReads(ctx, t, "write_through_reads", cache.WriteThrough, 0) },
			func() error { return writeAround(ctx, t) },
			func() error { return writeBehind(ctx, t, "flushed", false) },
			func() error { return writeBehind(ctx, t, "emptied", true) },
		)
	},

	judge: func(r *results) finding.Finding {
		aside, through := r.value("cache_aside_reads"), r.value("write_through_reads")
		before, after := r.value("around_before"), r.value("around_after")
		rows, lostAnyway, lost := r.value("flushed_rows"), r.value("flushed_lost"), r.value("emptied_lost")
		return finding.Finding{
			Title: sprintf("Write-behind turns 1,001 writes into %.0f, and loses %.0f if Redis is emptied first", rows, lost),
			Why: "Cache-aside deletes the key, so the next read loads it again. Write-through stores what it wrote and saves that read, " +
				"but only for writes that go through it. Write-behind keeps just the latest write to each key until it flushes; " +
				"until then Redis holds the only copy of writes that were already acknowledged.",
			Bars: []finding.Bars{bars("What became of 1,001 acknowledged writes", "writes",
				bar("rows written by the flush", rows), bar("lost, with the flush", lostAnyway), bar("lost, Redis emptied first", lost))},
			Claims: []finding.Claim{
				claim{id: "cache-aside-2-reads", statement: "Get, get, update, get reads the database twice", article: "2 reads"}.
					judged(exactly(aside, 2, "%v"), "%.0f reads", aside),
				claim{id: "write-through-0-reads", statement: "After a write-through the read is a hit", article: "0 reads"}.
					judged(exactly(through, 0, "%v"), "%.0f reads", through),
				claim{id: "write-around-diverges", statement: "A write past the cache is unseen until the TTL", article: "old, then new"}.
					judged(band{"old before the TTL, new after", before == 100 && after == 120}, "price %.0f before, %.0f after", before, after),
				claim{id: "write-behind-2-writes", statement: "1,001 writes to two keys become two", article: "2 writes"}.
					judged(exactly(rows, 2, "%v").provided(lostAnyway == 0), "%.0f writes", rows),
				claim{id: "write-behind-loses", statement: "Losing the cache loses unflushed writes", article: "all of them"}.
					judged(over(lost, 0, "over %v lost"), "%.0f of 1,001 lost", lost),
			},
		}
	},
}

// countReads records the loads that some reads, a write and one more read cause.
func countReads(ctx context.Context, t *trial, name string, strategy cache.Strategy, readsFirst int) error {
	r := t.rig(strategy, time.Minute, 0)
	c, err := r.instance()
	if err != nil {
		return err
	}
	read := func() error { _, err := price(ctx, c); return err }
	write := func() error { _, err := c.Put(ctx, hotItem, priced(hotItem, 120)); return err }
	err = steps(append(slices.Repeat([]func() error{read}, readsFirst), write, read)...)
	t.run.Values[name] = float64(r.loads.Load())
	return err
}

func writeAround(ctx context.Context, t *trial) error {
	const ttl = time.Second
	r := t.rig(cache.WriteThrough, ttl, 0)
	c, err := r.instance()
	if err != nil {
		return err
	}
	return steps(
		func() error { _, err := c.Put(ctx, hotItem, priced(hotItem, 100)); return err },
		func() error { _, err := r.database.Save(ctx, hotItem, priced(hotItem, 120)); return err },
		func() (err error) { t.run.Values["around_before"], err = price(ctx, c); return err },
		func() error { return attack.Sleep(ctx, ttl*5/4) },
		func() (err error) { t.run.Values["around_after"], err = price(ctx, c); return err },
	)
}

// writeBehind sends 1,000 writes to one item and one to another, then closes
// the cache, which flushes. A version that never arrived is a lost write.
func writeBehind(ctx context.Context, t *trial, name string, emptyRedis bool) error {
	r := t.rig(cache.WriteBehind, time.Minute, 0)
	r.config.FlushEvery = time.Hour
	c, err := r.instance()
	if err != nil {
		return err
	}
	acknowledged := map[string]int64{}
	for i, key := range append(slices.Repeat([]string{"42"}, 1000), "7") {
		item, err := c.Put(ctx, key, priced(key, int64(i+1)))
		if err != nil {
			return err
		}
		acknowledged[key] = item.Version
	}
	if emptyRedis {
		err = r.emptyRedis(ctx)
	}
	if err := errors.Join(err, c.Close(ctx)); err != nil {
		return err
	}
	var lost int64
	for key, version := range acknowledged {
		stored, err := r.database.Load(ctx, key)
		if err != nil {
			return err
		}
		lost += version - stored.Version
	}
	t.run.Values[name+"_rows"], t.run.Values[name+"_lost"] = float64(r.writes.Load()), float64(lost)
	return nil
}
