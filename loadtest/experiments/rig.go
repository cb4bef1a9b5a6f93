package experiments

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// rig builds the product's caches inside this process, for experiments that
// need exact steps or many instances. It has its own Redis keys and its own
// scope of the catalogue, and counts what reaches the database.
type rig struct {
	trial    *trial
	strategy cache.Strategy
	// config may be changed before each call of instances.
	config cache.Config[*catalog.Item]
	// database goes around the caches, and is not counted.
	database      cache.Source[*catalog.Item]
	loads, writes atomic.Int64
	checked       atomic.Bool
}

// hotItem is the key that single-item experiments use.
const hotItem = "1"

func (t *trial) rig(strategy cache.Strategy, ttl, loadTime time.Duration) *rig {
	strategy = cmp.Or(t.wrongStrategy, strategy)
	name, settings := catalog.NewScopeName(), run.DefaultSettings()
	settings.TTL, settings.LoadTime = ttl, loadTime
	scope := t.Backends.Catalog.Private(name)
	r := &rig{trial: t, strategy: strategy, config: caches.Config(t.Backends, strategy, settings, scope), database: scope.Source(0)}
	r.config.Name = t.Backends.RunName(name)
	t.watch.Attach(&r.config)

	source := r.config.Source
	r.config.Source.Load = func(ctx context.Context, key string) (*catalog.Item, error) {
		r.loads.Add(1)
		return source.Load(ctx, key)
	}
	r.config.Source.SaveBatch = func(ctx context.Context, writes []cache.Write[*catalog.Item]) error {
		r.writes.Add(int64(len(writes)))
		return source.SaveBatch(ctx, writes)
	}
	t.atEnd(func() { // Errors are ignored, because whatever is left expires.
		_ = scope.Drop(context.Background())
		_ = r.emptyRedis(context.Background())
	})
	return r
}

func (r *rig) emptyRedis(ctx context.Context) error {
	return storage.DeleteKeys(ctx, r.trial.Backends.Redis, r.config.Name)
}

// instances returns independent caches over the same Redis keys: a fleet in one process.
func (r *rig) instances(count int) (instances []*storage.ItemCache, err error) {
	for range count {
		c, err := r.instance()
		if err != nil {
			return nil, err
		}
		instances = append(instances, c)
	}
	return instances, nil
}

func (r *rig) instance() (*storage.ItemCache, error) {
	if profile, err := r.trial.wrongStrategy.Profile(); err == nil {
		r.config.AddOns, _ = r.config.For(profile) // A wrong strategy runs without the add-ons that it cannot use.
	}
	open := caches.New
	if r.checked.Swap(true) { // A check for each of many instances would be load of its own.
		open = cache.New
	}
	c, err := open(r.strategy, r.config)
	if err == nil {
		r.trial.atEnd(func() {
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			defer cancel()
			_ = c.Close(ctx) // its rows are about to be dropped
		})
	}
	return c, err
}

// priced is a write that sets a price.
func priced(key string, cents int64) *catalog.Item {
	id, _ := strconv.ParseInt(key, 10, 64) // the experiments' own keys
	return &catalog.Item{ID: id, PriceCents: cents}
}

// price reads the hot item's price through a cache.
func price(ctx context.Context, c *storage.ItemCache) (float64, error) {
	item, _, err := c.Get(ctx, hotItem)
	if err != nil {
		return 0, err
	}
	return float64(item.PriceCents), nil
}

// together starts count calls at the same moment, and waits for all.
func together(count int, call func(i int) error) error {
	var ready sync.WaitGroup
	var calls errgroup.Group
	ready.Add(count)
	for i := range count {
		calls.Go(func() error {
			ready.Done()
			ready.Wait()
			return call(i)
		})
	}
	return calls.Wait()
}

// forEach calls visit for every key, a few at a time.
func forEach(keys []string, visit func(key string) error) error {
	var visits errgroup.Group
	visits.SetLimit(8)
	for _, key := range keys {
		visits.Go(func() error { return visit(key) })
	}
	return visits.Wait()
}

// steps runs each step until one fails.
func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
