package pgwatch_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

// shop is three caches of prices that follow the products, each with a pool of its own.
type shop struct {
	*rig
	instances []*cache.Cache[int]

	loads, inFlight, peak atomic.Int64
	loadMillis            atomic.Int64 // how long a load keeps its connection
}

const shopPool = 8

func newShop(t *testing.T, schema string, maxLag time.Duration) *shop {
	url, redisURL := testbed.Postgres(t), "redis://"+testbed.Redis(t).Addr
	s := &shop{rig: &rig{t: t, url: url, db: testbed.SQL(t, url)}}
	s.exec(schema)
	testbed.Must(t, pgwatch.Install(t.Context(), s.db, products))
	for range 3 {
		db := testbed.SQL(t, url)
		db.SetMaxOpenConns(shopPool)
		db.SetMaxIdleConns(shopPool)
		client, err := cache.Connect(redisURL)
		testbed.Must(t, err)
		c, err := cache.New(cache.Coherent, cache.Config[int]{
			Name: "prices", TTL: time.Hour, Redis: client, Changes: pgwatch.Follow(db, products),
			Source:  cache.Source[int]{Load: func(ctx context.Context, key string) (int, error) { return s.load(ctx, db, key) }},
			Options: cache.Options{MaxLag: maxLag}, Logger: slog.New(slog.DiscardHandler),
		})
		testbed.Must(t, err)
		t.Cleanup(func() { testbed.Must(t, errors.Join(c.Close(context.Background()), client.Close())) })
		s.instances = append(s.instances, c)
	}
	testbed.Must(t, s.instances[0].Sync(t.Context()))
	return s
}

func (s *shop) load(ctx context.Context, db *sql.DB, key string) (price int, err error) {
	s.loads.Add(1)
	defer s.inFlight.Add(-1)
	now := s.inFlight.Add(1)
	for peak := s.peak.Load(); now > peak && !s.peak.CompareAndSwap(peak, now); {
		peak = s.peak.Load()
	}
	err = db.QueryRowContext(ctx, `SELECT price FROM products, pg_sleep($2 / 1000.0) WHERE id = $1`, key, s.loadMillis.Load()).Scan(&price)
	if errors.Is(err, sql.ErrNoRows) {
		err = cache.ErrNotFound
	}
	return price, err
}

const absent = -1

// want checks the next read on every instance, and then gives each a copy.
func (s *shop) want(key string, want int) {
	s.t.Helper()
	for _, c := range s.instances {
		testbed.Eventually(s.t, "the value is cached", func() bool {
			got, outcome, err := c.Get(s.t.Context(), key)
			if errors.Is(err, cache.ErrNotFound) {
				got, err = absent, nil
			}
			if outcome != cache.Stale && (err != nil || got != want) {
				s.t.Fatalf("got %d (%v, error %v), want %d", got, outcome, err, want)
			}
			return outcome == cache.Hit
		})
	}
}

func TestAfterASyncEveryInstanceHasHeard(t *testing.T) {
	t.Parallel()
	s := newShop(t, productsSQL, 8*time.Second)
	s.want("11", absent)
	for name, sync := range map[string]func(){
		"Go":  func() { testbed.Must(t, s.instances[1].Sync(t.Context())) },
		"SQL": func() { s.exec(`SET statement_timeout = '7s'; SELECT pgwatch_sync()`) }, // so it cannot just wait out the lag
	} {
		t.Log("from", name)
		after := func(statement string, price int) {
			s.exec(statement)
			sync()
			s.want("11", price)
		}
		after(`INSERT INTO products VALUES (11, 1)`, 1)
		after(`UPDATE products SET price = 2`, 2)
		after(`TRUNCATE products`, absent)
	}
}

func TestWithoutItsTriggersTheCacheStillKeepsTheBound(t *testing.T) {
	t.Parallel()
	const maxLag = 500 * time.Millisecond
	s := newShop(t, productsSQL, maxLag)
	s.want("1", 0)
	s.exec(`ALTER TABLE products DISABLE TRIGGER USER; UPDATE products SET price = 5`)
	wantError(t, s.instances[0].Sync(t.Context()), "missing or disabled")
	time.Sleep(maxLag)
	s.want("1", 5)
}
